"""What `compare` and `review` are told to set side by side."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from analytics.compare import files
from analytics.compare.comparison import Comparison
from analytics.compare.details import compare, label_notes
from analytics.compare.queue import Review
from analytics.compare.results import Comparisons, Rules
from analytics.review.labelling import Vocabulary
from analytics.review.labels import Labels, read_labels
from formats.pick_files import Columns
from store.protocol import Store
from store.sqlite import SqliteStore
from tiebreak.cli.common import opened_store


@dataclass(frozen=True)
class Sides:
    comparisons: Sequence[Comparison]
    rules: Rules
    store: Store
    vocabulary: Vocabulary
    refused: Sequence[str]  # a message for each row of labels that cannot be used

    def labels(self) -> Labels:
        # Comparing files leaves no store behind.
        is_new = isinstance(self.store, SqliteStore) and not Path(self.store.location).exists()
        return Labels() if is_new else read_labels(self.store)

    def review(self) -> Review:
        return Review(self.comparisons, self.labels(), self.rules)

    def compared(self) -> Comparisons:
        result = compare(self.comparisons, self.labels(), self.rules)
        result.comparisons[0].notes += label_notes(self.comparisons, self.labels())
        return result


@contextmanager
def opened_sides(
    names: Sequence[str], columns: Columns, label_paths: Sequence[Path], rules: Rules
) -> Iterator[Sides]:
    pairings, tables = files.pair_files([Path(name) for name in names], columns)
    label_files = files.read_label_files(label_paths, tables, columns)
    picked = {
        name for one in pairings for side in ("old", "new") for name in one.pairs[side].unique()
    }
    given, refused = files.answers_in(label_files, Vocabulary(filter(None, picked)))
    labelled = given.filter(kind="action")["label"].unique()
    vocabulary = Vocabulary(filter(None, {*picked, *labelled}))
    with opened_store() as store:
        yield Sides([Comparison(one, given) for one in pairings], rules, store, vocabulary, refused)
