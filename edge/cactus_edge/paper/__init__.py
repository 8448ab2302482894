"""What the `paper` preset needs beyond the shared kernels. docs/equations.md sets the two presets side by side."""
