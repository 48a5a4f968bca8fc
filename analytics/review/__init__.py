"""Labels, the blind queue that asks for them, and the gain that they prove."""
