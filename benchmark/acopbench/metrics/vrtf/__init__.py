"""VRTF: a pure function of a scan's pixels and predicted blocks."""
