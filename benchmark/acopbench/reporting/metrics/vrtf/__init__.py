"""The presentation of VRTF."""
