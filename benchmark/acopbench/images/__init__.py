"""Decoding of scans and PDFs, and drawing of previews and overlays."""
