"""The SQLite event log: events, sums of crossings that outlive them, and the times at which each line was watched."""
