"""Learning a team's positioning, tactics, restarts and values from matches, and playing by them."""
