"""Audits of the benchmark itself: likely mistakes in the truth, and our scores compared with the upstream kit's."""
