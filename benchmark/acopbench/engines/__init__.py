"""Runs an OCR engine on pages and writes a predictions directory. Each engine has one module."""

RECORD_FILE_NAME = ".acopbench-run.jsonl"
"""The run record's file name. It is hidden so that it is not parsed as a prediction."""
