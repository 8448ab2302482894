"""The integer arithmetic of each stage. Kernels allocate nothing and hold no lock."""
