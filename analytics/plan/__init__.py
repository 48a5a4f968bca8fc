"""The rollout plan: its experiments and their criteria."""
