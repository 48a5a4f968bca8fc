"""Who may do what: tokens, the gate in front of every route, and signing in."""
