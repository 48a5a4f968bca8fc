"""Removing records on purpose, so that they stay gone: a person's, a single one, or the old ones.

A tombstone is written first, and ingest refuses what it covers. A sweep then deletes the same.
"""
