"""What only TypeAgent needs."""
