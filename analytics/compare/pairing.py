"""Sets each request's old pick beside its new pick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from analytics.compare.results import LeftOut
from analytics.compare.votes import count_votes, differs, is_of, repeat_number, silent_people
from formats.errors import BadInput
from formats.routing import NOTHING

MEASURES = ("elapsed_ms", "cost", "tokens")

# What one router did: a row for each request. A `pick` is an action, NOTHING, or null where it
# is not known. The other columns may be null throughout.
SIDE = pl.Schema(
    {
        "id": pl.String(),
        "text": pl.String(),
        "phrase": pl.String(),  # null without text
        "user": pl.String(),  # the request's own
        "tester": pl.String(),  # with `id` and `time`, it finds a stored request
        "time": pl.Int64(),
        "day": pl.Date(),
        "pick": pl.String(),
        "candidates": pl.List(pl.String),  # a reviewer's choices
        "trace_id": pl.String(),
        **dict.fromkeys(MEASURES, pl.Float64()),
    }
)
_OF_REQUEST = ("id", "text", "phrase", "user", "tester", "time", "day")
_NAMED_PEOPLE = 20

PAIRS = pl.Schema(
    {
        **{name: SIDE[name] for name in (*_OF_REQUEST, "candidates")},
        "old": pl.String(),
        "new": pl.String(),
        **dict.fromkeys(("old_trace_id", "new_trace_id"), pl.String()),
        "lacking": pl.Boolean(),  # the new side has no such request, so it did nothing
        **{f"{side}_{name}": pl.Float64() for side in ("old", "new") for name in MEASURES},
    }
)


@dataclass(frozen=True)
class Side:
    name: str
    requests: pl.DataFrame  # SIDE
    is_whole: bool = True  # a file is, and so did nothing where it lacks a request. Traffic is not
    key: Callable[[str], str] = str.casefold  # the same for two names of one action
    gaps: tuple[str, ...] = ()  # what its producer did not record, and how to record it


@dataclass(frozen=True)
class Pairing:
    old: str
    new: str
    votes: pl.DataFrame  # of `count_votes`
    read_pairs: Callable[[], pl.DataFrame]  # PAIRS, which only the details need
    left_out: LeftOut
    key: Callable[[str], str] = str.casefold
    only_collisions: bool = False  # picks are recorded nowhere else
    without_old_pick: tuple[int, int] = (0, 0)  # such routes, and all
    gaps: tuple[str, ...] = ()

    def without(self, silent: pl.Series) -> "Pairing":
        """These people never send text, so none of their requests can be reviewed."""
        if silent.is_empty():
            return self
        theirs = {
            "without_text": self.votes.filter(is_of(silent))["requests"].sum(),
            "differing_without_text": self.votes.filter(is_of(silent), differs())["requests"].sum(),
            "people_without_text": silent.head(_NAMED_PEOPLE).to_list(),
        }
        return replace(
            self,
            votes=self.votes.filter(~is_of(silent)),
            read_pairs=lambda: self.read_pairs().filter(~is_of(silent)),
            left_out=self.left_out.model_copy(update=theirs),
        )


def pairing_of(
    old: str,
    new: str,
    pairs: pl.DataFrame,
    left_out: LeftOut | None = None,
    key: Callable[[str], str] = str.casefold,
) -> Pairing:
    # Requests without a user are drawn alike from a file, which has no days, and from a store.
    votes = count_votes(pairs.with_columns(day=pl.when(pl.col("user").is_not_null()).then("day")))
    pairing = Pairing(old, new, votes, lambda: pairs, left_out or LeftOut(), key)
    return pairing.without(silent_people(pairing.votes, lambda: pairs.drop_nulls("phrase")["user"]))


def conformed(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """With nulls for the columns that it lacks."""
    return rows.select(
        (pl.col(name) if name in rows else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )


def pair(old: Side, new: Side) -> Pairing:
    """By id where the phrases agree, and the rest by phrase. The rows' order plays no part."""
    before, after = _with_text(old.requests, new.requests), _with_text(new.requests, old.requests)
    if old.is_whole:
        _refuse_second_runs(old.name, before, after)
    if new.is_whole:
        _refuse_second_runs(new.name, after, before)
    partners = _partners(before, after)
    # The phrases agree, so these need not be fetched.
    fetched = _filled_columns(after.drop("text", "phrase")).select(pl.all().gather(partners))
    pairs = side_by_side(before, fetched)
    is_lacking, paired = partners.is_null(), partners.count()
    if new.is_whole and paired:
        did_nothing = pl.when(is_lacking).then(pl.lit(NOTHING)).otherwise("new")
        pairs = pairs.with_columns(new=did_nothing, lacking=is_lacking)
    else:
        pairs = pairs.filter(~is_lacking)
    left_out = LeftOut(only_old=len(before) - len(pairs), only_new=len(after) - paired)
    if new.is_whole and left_out.only_new:
        left_out.second_picks = _second_picks(before, after, partners)
    key = old.key if old.key == new.key else str.casefold
    pairing = pairing_of(old.name, new.name, pairs, left_out, key)
    return replace(pairing, gaps=tuple(dict.fromkeys((*old.gaps, *new.gaps))))


def _refuse_second_runs(name: str, rows: pl.DataFrame, other: pl.DataFrame) -> None:
    """Equal picks pair first, so the request's other pick would go unseen."""
    request = ("id", "phrase")
    repeats = rows.drop_nulls("id").filter(pl.col("id").is_duplicated())
    if repeats.is_empty():
        return
    picks = pl.col("pick").str.to_lowercase().n_unique()
    own = repeats.group_by(request).agg(pl.min("text"), times=pl.len(), picks=picks)
    both = own.join(other.group_by(request).len("theirs"), on=request, nulls_equal=True)
    ambiguous = both.filter(pl.col("picks") > 1, pl.col("times") > pl.col("theirs"))
    if len(ambiguous):
        id_, text, times = ambiguous.sort(request).select("id", "text", "times").row(0)
        raise BadInput(
            f"{name} has the id {id_!r:.60} and the text {text or ''!r:.60} {times:,} times with "
            "different picks, and the other side has it less often. Keep one run in each file"
        )


def _second_picks(old: pl.DataFrame, new: pl.DataFrame, partners: pl.Series) -> int:
    """How many new rows are left over with a pick that no pair of their phrase shows.

    Where ids made the pairs, the rest are other requests. Elsewhere, they may be a second run.
    """
    rows = new.select("id", "phrase", pl.col("pick").str.to_lowercase())
    paired = rows[partners.drop_nulls()]
    old_ids = old["id"].filter(partners.is_not_null())
    guessed = paired.filter((paired["id"] != old_ids).fill_null(True))
    unseen = rows.join(paired, on=["phrase", "pick"], how="anti")
    return len(unseen.join(guessed, on="phrase", how="semi"))


def side_by_side(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """PAIRS of two sides that have the same requests in the same order."""
    old, new = _filled_columns(old), _filled_columns(new)
    rows = old.select(pl.all().name.prefix("old_")).hstack(new.select(pl.all().name.prefix("new_")))

    def present(*names: str) -> list[str]:
        return [name for name in names if name in rows]

    sources = {name: present(f"old_{name}", f"new_{name}") for name in _OF_REQUEST}
    # A pair leads to the new side's request, whose time tells when it could first be compared.
    of_new = ("id", "tester", "time", "day")
    sources |= {name: present(f"new_{name}", f"old_{name}") for name in of_new}
    either = {name: pl.coalesce(columns) for name, columns in sources.items() if columns}
    if lists := present("old_candidates", "new_candidates"):
        either["candidates"] = pl.concat_list(pl.col(name).fill_null([]) for name in lists)
    return conformed(rows.with_columns(old="old_pick", new="new_pick", **either), PAIRS)


def _filled_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Most files have few of a side's columns, and an empty one is free until it is worked on."""
    is_filled = rows.select(pl.all().count() > 0).row(0, named=True)
    return rows.select(name for name in rows.columns if is_filled[name] or name == "pick")


def _with_text(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """A row without text takes that of the other side's only row with its id."""
    if not rows["phrase"].null_count():
        return rows
    texts = other.filter(pl.col("id").is_unique()).select("id", "text", "phrase")
    found = rows.select("id").join(texts, on="id", how="left", maintain_order="left")
    return rows.with_columns(rows[name].fill_null(found[name]) for name in ("text", "phrase"))


def _partners(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """For each old row, the place of the new row that it pairs with, or null."""
    partners = pl.repeat(None, len(old), dtype=pl.UInt32, eager=True)
    before, after = old.with_row_index("row"), new.with_row_index("row")
    # Of rows that are alike, those with equal picks pair first. Having no text is no likeness.
    for keys in (["id", "phrase", "pick"], ["id", "phrase"], ["phrase", "pick"], ["phrase"]):
        able = [rows.drop_nulls(keys[0]) for rows in (before, after)]
        if any(rows.is_empty() for rows in able):
            continue
        found = _numbered(able[0], keys).join(_numbered(able[1], keys), on="key")
        partners.scatter(found["row"], found["row_right"])
        is_taken = pl.repeat(False, len(new), eager=True).scatter(found["row_right"], True)
        before = before.filter(partners.gather(before["row"]).is_null())
        after = after.filter(~is_taken.gather(after["row"]))
    return partners


def _numbered(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Each `row` with a `key` for these columns and for which of their repeats it is."""
    keyed = rows.select("row", key=rows.select(columns).hash_rows())
    if keyed["key"].n_unique() == len(keyed):
        return keyed
    order = _filled_columns(rows.select("pick", "time", "user"))
    ordered = keyed.hstack(order).sort("key", *order.columns)
    return ordered.select("row", key=pl.col("key") + repeat_number("key"))
