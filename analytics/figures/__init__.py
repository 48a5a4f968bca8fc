"""The figures that describe experiments: summaries, breakdowns, latency and single events."""
