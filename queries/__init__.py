"""From results to people."""
