"""The decisions round the arithmetic: where to look, and when a SEF starts, sleeps, gets an id and ends."""
