"""What a token is for. Apart from the tokens, so that the command line starts without them."""

from enum import StrEnum


class Scope(StrEnum):
    INGEST = "ingest"
    READ = "read"
    REVIEW = "review"  # read, and label
    ADMIN = "admin"  # everything
