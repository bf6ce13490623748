"""Page-independent text processing: normalization, markup removal and alignment."""
