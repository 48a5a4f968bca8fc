"""Tells TIEBREAK_NOTIFY what needs attention, once."""
