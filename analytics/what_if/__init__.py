"""Other picks than first-match's: those that were made, and those that would be."""
