"""Keeps the public tables as Delta Lake, for other engines to read."""

from formats.errors import BadInput

try:
    import deltalake  # noqa: F401
    import obstore  # noqa: F401
except ImportError:
    raise BadInput("TIEBREAK_MIRROR needs the `mirror` extra: pip install '.[mirror]'") from None
