"""The names of the files that scans and probe runs came from. Their content holds none."""

from collections.abc import Iterable
from pathlib import PureWindowsPath

from formats.cleaning import clean_text
from formats.records import Entry
from store.protocol import Store
from store.state import read_states, update_state

_PREFIX = "scan-names/"
_FILE_SUFFIXES = (".json", ".gz")


def scan_names(store: Store) -> dict[str, str]:
    """By the scan's id."""
    return read_states(store, _PREFIX, str)


def name_scans(store: Store, entries: Iterable[Entry], source: str) -> None:
    """A scan keeps its first name. A source that is no file, such as a plain post, gives none."""
    name = clean_text(PureWindowsPath(source).name)[:200]  # a Windows path takes either separator
    if not name.lower().endswith(_FILE_SUFFIXES):
        return
    # A record's identity is its scan's id, a slash, and its place in the scan.
    for scan in {(each.identity or b"").decode().partition("/")[0] for each in entries}:
        update_state(store, _PREFIX + scan, str, lambda known: None if known else name)
