"""Live frames. Each source is read by a process of its own, because a decoder that hangs can only be killed."""
