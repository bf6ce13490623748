"""The presentation of page CER."""
