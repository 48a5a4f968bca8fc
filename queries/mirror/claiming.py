"""A mirror is one store's. Any other would replace its rows with its own, or with none."""

import re
from contextlib import suppress
from uuid import uuid4

import polars as pl
from obstore.exceptions import BaseError
from polars.exceptions import PolarsError

from analytics.facts.tables import Facts
from formats.errors import BadInput
from formats.times import to_datetime
from queries.mirror.bucket import Bucket, Manifest
from store.protocol import Store
from store.state import read_state, update_state

_ID = "mirror/store"  # in the store's state, so a backup has it too
_PARQUET_MIRROR = re.compile(r"(requests|collisions)/date=(?P<date>[0-9-]{10})/data.parquet")
_SAMPLES = 4


def claim(bucket: Bucket, store: Store, facts: Facts, *, force: bool) -> None:
    owner = bucket.manifest.store
    if owner and owner == read_state(store, _ID, str):
        return
    if not force and (owner or (bucket.sizes and not _came_from(facts, bucket))):
        raise BadInput(
            f"TIEBREAK_MIRROR holds tables from another store than {store.location}, and was "
            "left as it is. Check TIEBREAK_HOME and TIEBREAK_STORE. To replace those tables with "
            "this store's, run `tiebreak mirror --force`"
        )
    if not force and bucket.keeps_old_versions():
        raise BadInput(
            "TIEBREAK_MIRROR keeps old versions of files, which `forget` cannot reach. Turn "
            "versioning off, or have a rule expire them and run `tiebreak mirror --force`"
        )
    bucket.make_private()
    if bucket.sizes:
        with suppress(FileNotFoundError, BaseError):
            bucket.files.delete("_manifest.json")  # of a mirror in plain Parquet
    bucket.save(Manifest(update_state(store, _ID, str, lambda id_: id_ or uuid4().hex)))


def _came_from(facts: Facts, bucket: Bucket) -> bool:
    """A mirror in plain Parquet names no store, so its oldest rows must tell."""
    expired = str(to_datetime(facts.source.tables.catalog.expired_before).date())
    files = filter(None, map(_PARQUET_MIRROR.fullmatch, bucket.sizes))
    kept = sorted((file["date"], file.string) for file in files if file["date"] >= expired)
    for _, path in kept[:_SAMPLES]:
        with suppress(PolarsError):  # damaged, or somebody else's table of that name
            theirs = pl.scan_parquet(bucket.files.get(path).bytes().to_bytes())
            theirs = theirs.select("tester", time=pl.col("timestamp").dt.epoch("ms"))
            if len(facts.records.join(theirs, ["tester", "time"], "semi").head(1).collect()):
                return True
    return False
