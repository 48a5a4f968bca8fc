"""Actions that look alike, set against those that were really confused."""
