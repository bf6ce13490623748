"""Odd text: the fraction of predicted characters that are improbable in the language of a sample."""
