"""Track and recognise objects from a fixed camera."""
