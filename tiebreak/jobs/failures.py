"""Why a job failed, in words that may be logged, shown and sent on."""

from typing import NamedTuple

from formats.cleaning import clean_text
from formats.errors import TiebreakError
from tiebreak.log_format import error_fields


class Failure(NamedTuple):
    cause: str
    details: dict[str, object]  # for the log

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, TiebreakError | OSError):
            cause = clean_text(str(error))
            return cls(cause, {"cause": cause})
        cause = type(error).__name__  # the text of an unexpected error could quote a request
        return cls(cause, {"cause": cause, **error_fields(error)})
