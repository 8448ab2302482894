"""The one error that users are meant to read."""


class CactusError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause."""


def check_format(path: object, version: int, known: int) -> None:
    """Refuse a file that a later release wrote."""
    if version > known:
        raise CactusError(
            f"{path}: has format version {version}, and this release reads up to {known}; upgrade cactus-edge"
        )
