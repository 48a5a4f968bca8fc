"""When two requests say the same."""

from unicodedata import normalize


def phrase_of(text: str) -> str:
    """The text whatever its letter case, spacing and closing punctuation. It may be empty."""
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip(".?! ")
