"""Whole jobs: read, score page by page, write."""
