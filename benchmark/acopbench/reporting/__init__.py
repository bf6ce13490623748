"""Renders results as terminal text, JSON reports, HTML, tables and images."""
