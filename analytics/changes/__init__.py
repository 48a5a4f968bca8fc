"""Why a rate moved: one window against the one before it."""
