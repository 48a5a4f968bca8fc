"""Complete linkage, as TypeAgent does it, so that its clusters and ours are the same."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analytics.typeagent.similarity.scores import Floats, Scores


def flagged_rows(scores: Scores, score: Floats, threshold: float) -> NDArray[np.intp]:
    """The pairs at or above the threshold: the highest first, and ties by their two names."""
    rows = np.flatnonzero(score >= threshold)
    by_a, by_b = (_ranks([name + end for name in scores.names]) for end in "|\0")
    return rows[np.lexsort((by_b[scores.b[rows]], by_a[scores.a[rows]], -score[rows]))]


def _ranks(names: list[str]) -> NDArray[np.intp]:
    """As JavaScript's `localeCompare` orders names: marks, digits, then letters of either case."""
    marks = str.maketrans("_-.|", "\1\2\3\4")
    keys = [(name.lower().translate(marks), name.swapcase()) for name in names]
    return np.argsort(sorted(range(len(names)), key=keys.__getitem__))


def complete_linkage(pairs: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Going down the pairs, two clusters merge when every pair between them is listed.

    They come in the order of their last merge.
    """
    # Sets of actions are the bits of an integer, so that a merge is judged in one step.
    linked_to_all: defaultdict[int, int] = defaultdict(int)  # by cluster
    for a, b in pairs:
        linked_to_all[a] |= 1 << b
        linked_to_all[b] |= 1 << a
    members = {each: [each] for each in linked_to_all}
    bits = {each: 1 << each for each in members}
    cluster_of = {each: each for each in members}
    for a, b in pairs:
        kept, merged = cluster_of[a], cluster_of[b]
        if kept == merged or bits[merged] & ~linked_to_all[kept]:
            continue
        cluster_of |= dict.fromkeys(members[merged], kept)
        members[kept] = members.pop(kept) + members.pop(merged)
        bits[kept] |= bits[merged]
        linked_to_all[kept] &= linked_to_all[merged]
    return [each for each in members.values() if len(each) > 1]
