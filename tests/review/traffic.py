"""Collisions between two actions, of which first-match takes OLD and the strategy NEW."""

from analytics.compare.selection import Selection
from analytics.review.labelling import record_labels
from formats.labels import LabelRow
from formats.times import DAY_MS
from queries.sides import Question, stored_sides
from tests.explore.shapes import counted, tie

OLD, NEW, THIRD = "player.pause", "local.pause", "desk.mute"
CANDIDATES = (counted(OLD, rank=1), counted(NEW, matched=2, rank=2), counted(THIRD, rank=3))


def flip(at, text, day=0, **fields):
    own = {"request": text, "chosen": CANDIDATES[1], "strategy": "score-rank", "tag": "E2.1"}
    return tie(day * DAY_MS + at, *CANDIDATES, **own | fields)


def flips(count):
    return [flip(n, f"phrase {n}") for n in range(count)]


def label(workspace, texts, action, author="ann"):
    texts = [texts] if isinstance(texts, str) else texts
    result = record_labels(workspace, [LabelRow(text, action) for text in texts], author)
    assert result.errors == []
    return result


def compared(workspace, *selection, **more):
    question = Question(Selection(*selection, **more))
    return stored_sides(workspace, question).compared().comparisons[0]


def gain(workspace, *selection):
    return compared(workspace, *selection).gain
