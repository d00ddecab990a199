"""The one error that users are meant to see."""


class LungTextureQuantError(Exception):
    """The work cannot be done. The message names the cause and the way out."""


class Cancelled(LungTextureQuantError):
    """Raised by a progress callback to stop the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
