"""Detects predictions whose boxes are scaled or translated relative to their pages."""
