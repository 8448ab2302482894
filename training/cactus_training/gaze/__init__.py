"""The gaze tracker's classifiers, and the reproduction of its paper."""
