"""Restores a backup without bringing back what was forgotten, removed or revoked after it."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from store.backup import opened_backup, restore
from store.erasing.copies import FOLDER, catch_up, keep_copy, write_whole
from store.protocol import Store
from store.sqlite import SqliteStore
from tiebreak.access.tokens import Tokens, read_tokens, update_tokens
from tiebreak.settings import Settings

_TOKENS = Path(FOLDER, "tokens.json")


class _SeenTokens(Struct):
    tokens: Tokens
    saw_all: bool  # a shared store can be changed from another data folder


class Restored(NamedTuple):
    records: int
    erased: int  # of the backup's records
    unconfirmed: list[str]  # tokens, by name


def remember(store: Store, home: Path) -> None:
    """Keeps in the data folder what a later restore must not undo."""
    keep_copy(store, home)
    tokens, seen = read_tokens(store), _seen_tokens(home)
    if not tokens.are_needed:  # as in the empty store that waits for a restore
        return
    tokens.revoked = sorted({*tokens.revoked, *(seen.tokens.revoked if seen else ())})
    if (latest := _SeenTokens(tokens, isinstance(store, SqliteStore))) != seen:
        write_whole(home / _TOKENS, latest)


def _seen_tokens(home: Path) -> _SeenTokens | None:
    path = home / _TOKENS
    return msgspec.json.decode(path.read_bytes(), type=_SeenTokens) if path.exists() else None


def restore_backup(settings: Settings, store: Store, path: Path) -> Restored:
    """A copy of the backup is brought up to date first, so the store never holds the rest."""
    from queries.erasing import erase_covered

    home, erased = settings.home, 0
    with opened_backup(path, store, home) as backup:
        if catch_up(backup, home):
            scratch = Settings.model_construct(home=Path(backup.location).parent)
            workspace = scratch.open_workspace()
            with closing(workspace.store):
                erased = erase_covered(workspace)
        _settle_tokens(backup, _seen_tokens(home), read_tokens(store))
        records = restore(backup, store)
    remember(store, home)
    unconfirmed = sorted({token.name for token in read_tokens(store).unconfirmed})
    return Restored(records, erased, unconfirmed)


def _settle_tokens(backup: Store, seen: _SeenTokens | None, present: Tokens) -> None:
    """Those stay in force that the data folder saw in force after the backup."""
    then = read_tokens(backup)
    since = seen.tokens if seen else Tokens()
    is_same_store = bool(since.digests & then.digests) or not then.digests
    saw_all = seen is not None and seen.saw_all
    is_later = bool(since.digests - then.digests or set(since.revoked) - set(then.revoked))
    trusted = since.live if is_same_store and (saw_all or is_later) else []

    def settle(tokens: Tokens) -> None:
        revoked = {*then.revoked, *since.revoked, *present.revoked}
        live = {token.digest: token for token in (*trusted, *present.live)}
        restored = (*then.live, *then.unconfirmed)
        tokens.revoked = sorted(revoked)
        tokens.live = [token for token in live.values() if token.digest not in revoked]
        tokens.unconfirmed = [t for t in restored if t.digest not in revoked | live.keys()]

    if then.are_needed or since.are_needed or present.are_needed:
        update_tokens(backup, settle)
