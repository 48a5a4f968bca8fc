"""Stores what was decoded, quarantines what was not, and keeps the tally."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import Field

from formats.cleaning import clean_text
from formats.decoding import Decoded
from formats.quarantine import quarantine_entry
from formats.records import Collection, Entry, Record, Rejection
from formats.result import Result
from formats.times import now_ms
from store.protocol import Store

LISTED_ERRORS = 1000


class LineError(Result):
    source: str
    line: int
    reason: str


class Outcome(Result):
    accepted: int = Field(0, description="Records that were new, and are now on disk")
    duplicates: int = Field(0, description="Exact repeats, which changed nothing")
    rejected: int = Field(0, description="Records that were quarantined")
    errors: list[LineError] = Field([], description=f"The first {LISTED_ERRORS} rejections")

    def add(self, other: "Outcome") -> None:
        self.accepted += other.accepted
        self.duplicates += other.duplicates
        self.rejected += other.rejected
        self.errors += other.errors[: LISTED_ERRORS - len(self.errors)]


def take(store: Store, decoded: Decoded, uploader: str | None, source: str) -> Outcome:
    """When this returns, every record that it counts is on disk."""
    accepted = _insert(store, decoded.entries, uploader)
    _insert(store, (quarantine_entry(each, source) for each in decoded.rejections), uploader)
    return Outcome(
        accepted=accepted,
        duplicates=len(decoded.entries) - accepted,
        rejected=len(decoded.rejections),
        errors=[line_error(each, source) for each in decoded.rejections[:LISTED_ERRORS]],
    )


def uploader_name(text: str | None) -> str | None:
    """A tester's name as it was typed, made fit to store."""
    return clean_text(text or "").strip() or None


def line_error(rejection: Rejection, source: str) -> LineError:
    return LineError(
        source=clean_text(source), line=rejection.line, reason=clean_text(rejection.reason)
    )


def _insert(store: Store, entries: Iterable[Entry], uploader: str | None) -> int:
    received_at = now_ms()
    records: defaultdict[Collection, list[Record]] = defaultdict(list)
    for entry in entries:
        records[entry.collection].append(entry.to_record(uploader, received_at))
    return sum(store.insert(collection, batch) for collection, batch in records.items())
