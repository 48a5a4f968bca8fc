"""TypeAgent Studio's replays: where two versions resolve an utterance differently, and why."""
