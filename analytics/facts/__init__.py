"""Stored events as Parquet tables, kept up to date a partition at a time."""
