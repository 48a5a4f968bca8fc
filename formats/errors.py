"""The failures that users are meant to read. Anything else is a bug."""


class TiebreakError(Exception):
    """Its message names the place, the cause and the way out."""


class BadInput(TiebreakError):
    """A record, file or argument that cannot be used as it is."""


class TooLarge(BadInput):
    """Input past one of the stated limits."""


class NotFound(TiebreakError):
    """The thing asked for does not exist."""
