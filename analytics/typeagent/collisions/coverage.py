"""Which schemas a static scan looked at, by the names that they have at runtime."""

from collections import defaultdict
from collections.abc import Iterable

from analytics.typeagent.collisions.names import file_name
from analytics.typeagent.collisions.stored import StaticScan


class Coverage:
    def __init__(self, scan: StaticScan | None, runtime_schemas: set[str]) -> None:
        self._absent = "not in the scan" if scan else "no scan was imported"
        skipped = {each.schema_name: each.reason for each in scan.head.skipped} if scan else {}
        scanned = schemas_of(scan) if scan else set()
        self._renamed = _runtime_names(scanned | skipped.keys(), runtime_schemas)
        self._scanned = set(map(self.runtime_name, scanned))
        self._skipped = {self.runtime_name(name): reason for name, reason in skipped.items()}

    def runtime_name(self, name: str) -> str:
        return self._renamed.get(name, name)

    def gaps(self, schemas: Iterable[str]) -> dict[str, str]:
        """Those of the schemas that were not scanned, each with why."""
        return {each: self._why(each) for each in schemas if each not in self._scanned}

    def _why(self, schema: str) -> str:
        if schema not in self._skipped:
            return self._absent
        return f"skipped ({reason})" if (reason := self._skipped[schema]) else "skipped"


def schemas_of(scan: StaticScan) -> set[str]:
    paired = (name for row in scan.rows for name in (row.schema_a, row.schema_b))
    return {*scan.head.schemas, *paired}


def _runtime_names(scan_names: set[str], runtime_schemas: set[str]) -> dict[str, str]:
    """For each of a scan's file names, the one runtime schema that it can stand for."""
    claims = defaultdict(list)
    for schema in runtime_schemas - scan_names:
        if file_name(schema) != schema:
            claims[file_name(schema).casefold()].append(schema)
    return {
        name: claims[name.casefold()][0]
        for name in scan_names - runtime_schemas
        if len(claims[name.casefold()]) == 1
    }
