"""The speed benchmark: workload generation, timing and comparisons. The entry point is `benchmark_speed.py`."""
