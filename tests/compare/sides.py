"""Small comparisons, in which the old side picks OLD and the new side NEW."""

import csv

import polars as pl

from analytics.compare.comparison import Comparison
from analytics.compare.details import in_detail
from analytics.compare.gain import Judgement
from analytics.compare.pairing import PAIRS, conformed, pairing_of
from analytics.compare.queue import Review
from analytics.compare.results import Rules
from analytics.review.labels import Labels
from formats.labels import WORDS
from store.labels import StoredLabel

OLD, NEW, THIRD = "player.pause", "local.pause", "desk.mute"
NO_LABELS = Labels()


def rows(name, count, old=OLD, new=NEW, **fields):
    return [{"phrase": f"{name} {n}", "old": old, "new": new} | fields for n in range(count)]


def same(count, pick=OLD, **fields):
    return rows(f"same {pick}", count, pick, pick, **fields)


def comparison(*groups):
    pairs = pl.DataFrame([row for group in groups for row in group], infer_schema_length=None)
    return Comparison(pairing_of("old", "new", conformed(pairs.with_columns(text="phrase"), PAIRS)))


def labels(phrases, action, before=None, time=0, author="ann", **fields):
    """Of rows, or of phrases."""
    texts = (one["phrase"] if isinstance(one, dict) else one for one in phrases)
    kind = WORDS.get(action, "action")
    new = (StoredLabel(text, action, author, time, kind, **fields) for text in texts)
    return (before or Labels()).plus(new)


def judged(of, given, **rules):
    return Judgement(of, of.labelled(given), Rules(**rules))


def gain(of, given=NO_LABELS, **rules):
    return judged(of, given, **rules).gain


def result(of, given=NO_LABELS, **rules):
    return in_detail(judged(of, given, **rules), given)


def waiting(of, given=NO_LABELS, **rules):
    return Review([judged(of, given, **rules)], given).phrases()


def queue(of, given=NO_LABELS, **rules):
    return list(waiting(of, given, **rules))


def review(of, answer, given=None, time=0, **rules):
    """In the queue's order, until the reviewer can stop. `answer` gives a phrase's action."""
    given = given or Labels()
    while not gain(of, given, **rules).can_stop:
        phrase = next(waiting(of, given, **rules))
        given = labels([phrase], answer(phrase), given, time)
    return given


def write_csv(path, headings, cells, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows([headings.split(","), *cells])
    return path
