"""The sides that `compare` and `review` are given: files, or stored experiments."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analytics.compare.comparison import Comparison
from analytics.compare.files import Files
from analytics.compare.label_files import answers_in, read_label_files
from analytics.compare.selection import Selection
from analytics.facts.workspace import Workspace
from analytics.plan.model import Plan
from analytics.producers import PRODUCERS
from analytics.review.labelling import Vocabulary, vocabulary_of
from analytics.strategies import parse_order
from formats.errors import BadInput
from formats.pick_files import Columns, refuse_rows
from ingest.intake import take
from ingest.picks import holds_records, records_in
from queries.sides import Overrides, Question, Sides, against_one, stored_sides, with_given
from store.opening import open_store
from tiebreak.cli.common import opened_workspace, window

_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".gz", ".pb", ".eval"}


@dataclass(frozen=True)
class Opened:
    sides: Sides
    refused: Sequence[str]  # a message for each row of labels that cannot be used
    of_files: Vocabulary | None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.of_files or self.sides.workspace.ask(vocabulary_of)


@contextmanager
def opened_sides(given: dict[str, Any]) -> Iterator[Opened]:
    """From the parameters that the two commands share."""
    names, paths = given["names"] or (), [Path(path) for path in given["labels"] or ()]
    flags = {name: given[name] for name in ("text", "pick", "label", "id", "old")}
    columns = Columns(**flags, new=tuple(given["new"] or ()))
    protect = tuple(given["protect"] or ())
    overrides = Overrides(given["margin"], given["goal"], protect, given["sampled"])
    with ExitStack() as scratch:
        workspace = scratch.enter_context(opened_workspace())
        selection = Selection(
            None,
            given["strategy"] or ("priority" if given["priority"] else None),
            parse_order(given["priority"] or ()),
            given["kind"],
            *window(workspace, given["since"], given["until"]),
        )
        files = Files(columns, partial(_stored_for_the_while, scratch))
        if are_files := _are_files(names):
            if selection.strategy == "preferences":
                raise BadInput("preferences are fitted to stored routes: `tiebreak import` them")
            pairings = files.pairings([Path(name) for name in names], selection)
            contenders = against_one(list(map(Comparison, pairings)), overrides)
            sides = Sides(workspace, contenders, files.stores)
        else:
            first, *others = names or [None]
            question = Question(replace(selection, experiment=first), tuple(others), overrides)
            sides = stored_sides(workspace, question, most=None)  # or a gate could miss one

        label_files = read_label_files(paths, files.tables, columns)
        actions = {name for one in sides.contenders for name in one.comparison.actions}
        if selection.strategy == "preferences":  # any candidate can become the pick
            actions |= workspace.ask(vocabulary_of).actions
        answers, refused = answers_in(label_files, Vocabulary(actions))
        if len(answers):
            sides = with_given(sides, answers)
            actions.update(answers.filter(kind="action")["label"].unique())
        yield Opened(sides, refused, Vocabulary(actions) if are_files else None)


def _are_files(names: Sequence[str]) -> bool:
    def is_file(path: Path) -> bool:
        return path.suffix.lower() in _SUFFIXES or (path.exists() and not path.is_dir())

    kinds = {name: is_file(Path(name)) for name in names}
    if len(set(kinds.values())) > 1:
        stored = next(name for name, is_one in kinds.items() if not is_one)
        raise BadInput(
            f"there is no file {stored}. To compare a file with a stored experiment, first run "
            "`tiebreak import FILE --experiment NAME`"
        )
    return any(kinds.values())


def _stored_for_the_while(scratch: ExitStack, content: bytes, path: Path) -> Workspace | None:
    """A file of records is read as `import` reads it. None where it is a table."""
    if not holds_records(content):
        return None
    home = Path(scratch.enter_context(TemporaryDirectory(prefix="tiebreak-")))
    store = scratch.enter_context(closing(open_store(None, home)))
    rejections = []
    try:
        for decoded in records_in(content):
            take(store, decoded, None, str(path))
            rejections += decoded.rejections
    except BadInput as error:
        raise BadInput(f"{path} {error}") from None
    refuse_rows(str(path), rejections)
    return Workspace(store, home, lambda: Plan(()), PRODUCERS)
