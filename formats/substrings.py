"""Looks for many substrings in one pass."""

import re
from collections.abc import Callable, Iterable


def any_of(words: Iterable[str], *, dfa: bool = False) -> Callable[[bytes], object]:
    """A test whose answer is true for a text that holds one of the words."""
    patterns = [word.encode() for word in words]
    try:
        from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind
    except ImportError:
        # It lacks wheels for some testers' machines. `re` is 20 times slower, which they can bear.
        return re.compile(b"|".join(map(re.escape, patterns))).search
    implementation = Implementation.DFA if dfa else None
    return BytesAhoCorasick(
        patterns, matchkind=MatchKind.LeftmostFirst, implementation=implementation
    ).find_matches_as_indexes
