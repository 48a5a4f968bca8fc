"""Stores what was decoded, quarantines what was not, and keeps the tally."""

from collections import defaultdict
from collections.abc import Iterable

from formats.cleaning import clean_text
from formats.quarantine import quarantine_entry
from formats.records import Collection, Decoded, Entry, Record, Rejection
from formats.times import now_ms
from ingest.outcome import LISTED_ERRORS, LineError
from ingest.outcome import Outcome as Outcome
from store.erasing.sweeping import admitted
from store.erasing.tombstones import read_tombstones
from store.protocol import Store
from store.scan_names import name_scans

_SCANS = Collection.SCANS


def take(store: Store, decoded: Decoded, uploader: str | None, source: str) -> Outcome:
    """When this returns, every record that it counts, but for the erased, is on disk."""
    entries, tombstones = admitted(store, decoded.entries, uploader), read_tombstones(store)
    bad = [(each, quarantine_entry(each, source)) for each in decoded.rejections]
    bad = [(each, entry) for each, entry in bad if not tombstones.refuses(entry, uploader)]
    counted = [each for each in entries if each.counted]
    if len(counted) < len(entries):
        _insert(store, (each for each in entries if not each.counted), uploader)
    accepted = _insert(store, counted, uploader)
    if scans := [each for each in entries if each.collection is _SCANS]:
        name_scans(store, scans, source)
    _insert(store, (entry for _, entry in bad), uploader)
    return Outcome(
        accepted=accepted,
        duplicates=len(counted) - accepted,
        rejected=len(bad),
        erased=len(decoded.entries) - len(entries) + len(decoded.rejections) - len(bad),
        errors=[line_error(each, source) for each, _ in bad[:LISTED_ERRORS]],
    )


def uploader_name(text: str | None) -> str | None:
    """A tester's name as it was typed, made fit to store."""
    return clean_text(text or "", "user").strip() or None


def line_error(rejection: Rejection, source: str) -> LineError:
    return LineError(
        source=clean_text(source), line=rejection.line, reason=clean_text(rejection.reason)
    )


def _insert(store: Store, entries: Iterable[Entry], uploader: str | None) -> int:
    received_at = now_ms()
    batch: defaultdict[Collection, list[Record]] = defaultdict(list)
    for entry in entries:
        batch[entry.collection].append(entry.to_record(uploader, received_at))
    return sum(store.insert(collection, records) for collection, records in batch.items())
