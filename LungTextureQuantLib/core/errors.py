"""The one error that users are meant to see."""


class LungTextureQuantError(Exception):
    """The work cannot be done. The message names the cause and the way out.

    Args:
        message: May be written to a file, so it holds no UID, description, name, id or date from a header.
        private: What does hold those, such as a list of series. ``str`` puts it on lines below the message, for the
            screen. An error that wraps another takes over its ``message`` and ``private`` apart.
    """

    def __init__(self, message: str = "", private: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.private = private

    def __str__(self) -> str:
        return f"{self.message}\n{self.private}" if self.private else self.message


class Cancelled(LungTextureQuantError):
    """Raised by a progress callback to stop the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
