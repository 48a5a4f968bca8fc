"""Small comparisons, in which the old side picks OLD and the new side NEW."""

import csv

import polars as pl

from analytics.compare.comparison import Comparison
from analytics.compare.details import compare, judge
from analytics.compare.pairing import PAIRS, Pairing, conformed
from analytics.compare.queue import Review
from analytics.compare.results import Rules
from analytics.review.labels import Labels
from formats.labels import WORDS
from store.labels import StoredLabel

OLD, NEW, THIRD = "player.pause", "local.pause", "desk.mute"


def rows(name, count, old=OLD, new=NEW, **fields):
    return [{"phrase": f"{name} {n}", "old": old, "new": new} | fields for n in range(count)]


def same(count, pick=OLD, **fields):
    return rows(f"same {pick}", count, pick, pick, **fields)


def comparison(*groups):
    pairs = pl.DataFrame([row for group in groups for row in group], infer_schema_length=None)
    return Comparison(Pairing("old", "new", conformed(pairs.with_columns(text="phrase"), PAIRS)))


def labels(phrases, action, before=None, time=0, author="ann", **fields):
    """Of rows, or of phrases."""
    texts = (one["phrase"] if isinstance(one, dict) else one for one in phrases)
    kind = WORDS.get(action, "action")
    new = (StoredLabel(text, action, author, time, kind, **fields) for text in texts)
    return (before or Labels()).plus(new)


def gain(of, given=None, **rules):
    return judge([of], given or Labels(), Rules(**rules))[0].gain


def result(of, given=None, **rules):
    return compare([of], given or Labels(), Rules(**rules)).comparisons[0]


def queue(of, given=None, **rules):
    return list(Review([of], given or Labels(), Rules(**rules)).phrases())


def review(of, answer, given=None, time=0, **rules):
    """In the queue's order, until the reviewer can stop. `answer` gives a phrase's action."""
    given = given or Labels()
    while not gain(of, given, **rules).can_stop:
        phrase = next(Review([of], given, Rules(**rules)).phrases())
        given = labels([phrase], answer(phrase), given, time)
    return given


def write_csv(path, headings, cells, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows([headings.split(","), *cells])
    return path
