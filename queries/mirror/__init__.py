"""Keeps the public tables as day-partitioned Parquet, for other engines to read."""
