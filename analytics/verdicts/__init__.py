"""Promote, hold or abort, and why. `current.current_verdicts` is the way in."""
