"""The one error that users are meant to read."""


class CactusError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause."""
