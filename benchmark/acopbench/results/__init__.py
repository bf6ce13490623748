"""A finished result: its files, its signature, its statistics, and how it compares and ranks."""
