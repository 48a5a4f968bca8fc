"""The documents of what only TypeAgent has: scans, probes and similar actions."""
