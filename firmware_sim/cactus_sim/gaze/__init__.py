"""The gaze tracker in floating point, and the check of its kernels against that."""
