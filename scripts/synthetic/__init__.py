"""Synthetic Armenian pages with exact truth, for the embedded sample and the speed benchmark."""
