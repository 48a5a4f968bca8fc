"""Where collisions are, and what another strategy would make of them."""
