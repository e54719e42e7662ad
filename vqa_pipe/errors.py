"""Errors that a user can act on. The command line prints them without a traceback."""


class VqaPipeError(Exception):
    """The message names the file or setting, the cause and, where there is one, the way out."""


class UsageError(VqaPipeError):
    """The request itself is wrong, whatever the data holds. The command line exits with 2."""


class DamagedStoreError(VqaPipeError):
    """Committed data is missing, or is not what was written."""


class VideoError(VqaPipeError):
    """One video cannot be extracted. `cause` is the short phrase that `status` groups failures by."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


class MissingStreamError(VqaPipeError):
    """A video lacks the stream that was asked for. The message names the command that adds it."""
