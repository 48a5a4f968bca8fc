"""Brings the mirror up to date: writes the files that differ, commits them, and cleans up."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deltalake.exceptions import DeltaError
from obstore.exceptions import BaseError

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.public.columns import TABLES
from analytics.public.tables import scope_of
from formats.errors import TiebreakError
from queries.mirror.bucket import Bucket, Manifest
from queries.mirror.claiming import claim
from queries.mirror.delta import commit
from queries.mirror.writing import WHOLE, Writer, digest
from store.labels import removal_version

_GRACE_SECONDS = 3600  # for queries that began before a file was replaced


def update_mirror(
    workspace: Workspace,
    location: str,
    stopping: Callable[[], bool] = lambda: False,
    *,
    force: bool = False,
) -> None:
    """Hold the mirror's lease. It refreshes first, so as not to undo another node's newer files."""
    removals = removal_version(workspace.store)  # one that comes later is for the next update
    workspace.refresh()
    facts = workspace.ask(_facts)
    erasures = digest(removals, facts.source.tables.catalog.expired_before)
    with _failing_as("TIEBREAK_MIRROR cannot be written"):
        bucket = Bucket(location)
        claim(bucket, workspace.store, facts, force=force)
        writer, before, parts = Writer(bucket, facts), bucket.manifest, []
        for day in writer.days(workspace.derived / "mirror.json"):
            if stopping():
                return
            parts.append(day)
        parts.append(writer.write(WHOLE, scope_of(workspace, WHOLE)))
        tables = {
            name: commit(bucket.url, name, [part[name] for part in parts if name in part])
            for name in TABLES
        }
        versions = {name: table.version() for name, table in tables.items()}
        used = {f"{name}/{file.path}" for part in parts for name, file in part.items()}
        unused, now = sorted(bucket.sizes.keys() - used), time.time()
        not_empty = filter(bucket.sizes.get, unused)
        retired = {path: before.retired.get(path, now + _GRACE_SECONDS) for path in not_empty}
        if erasures != before.erasures:  # any replaced file may hold what was erased
            retired = dict.fromkeys(retired, 0)
        bucket.save(Manifest(before.store, versions, erasures, retired))
    with _failing_as("TIEBREAK_MIRROR is up to date, but its old files cannot be deleted"):
        bucket.delete([path for path in unused if retired.get(path, 0) <= now])
        for name, _ in versions.items() - before.versions.items():
            tables[name].cleanup_metadata()


def _facts(facts: Facts) -> Facts:
    return facts


@contextmanager
def _failing_as(failure: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, DeltaError, OSError) as error:
        cause = str(error).partition("\n\n")[0]  # what follows is for the library's developers
        raise TiebreakError(f"{failure}: {cause}") from None
