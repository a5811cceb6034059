"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, frame or option cannot be used. The message is one line: where, and why."""
