"""The gaze tracker's arithmetic. `layout` declares every array that the others touch."""
