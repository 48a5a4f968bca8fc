"""Tiebreak beside the alternatives, on the same simulated data in the same run."""
