"""Data health: reasons to doubt the figures. No warning changes a verdict."""
