"""A label holds a request's text, so it goes when the last request with that phrase does."""

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats.phrases import phrase_of
from formats.records import Collection
from store.labels import label_in, remove_labels


def erase_labels(workspace: Workspace, leaving: pl.Expr, given_before: int = 0) -> int:
    """Of the phrases whose collisions are all `leaving`. Call it before those are deleted.

    A phrase that no collision has loses the labels that were `given_before` that time.
    """
    if not workspace.store.count(Collection.LABELS):
        return 0
    phrases = workspace.ask(_collisions).drop_nulls("phrase").group_by("phrase")
    leaves = dict(phrases.agg(leaves=leaving.fill_null(False).all()).collect().iter_rows())
    ids = [
        record.id
        for record in workspace.store.scan(Collection.LABELS)
        if leaves.get(phrase_of(label_in(record).text), record.time < given_before)
    ]
    return remove_labels(workspace.store, ids) if ids else 0


def _collisions(facts: Facts) -> pl.LazyFrame:
    return facts.collisions
