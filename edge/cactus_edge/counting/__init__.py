"""From tracks to answers: track events, line crossings, visits to zones, and speeds. For the daemon and for files."""
