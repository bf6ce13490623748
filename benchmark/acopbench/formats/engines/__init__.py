"""Readers for OCR engine output, one module per format."""
