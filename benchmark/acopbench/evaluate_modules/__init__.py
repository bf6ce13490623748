"""Support for the Hugging Face `evaluate` modules."""
