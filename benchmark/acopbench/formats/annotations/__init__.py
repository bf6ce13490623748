"""Readers for annotation tool exports. ALTO and PAGE-XML are also prediction formats."""
