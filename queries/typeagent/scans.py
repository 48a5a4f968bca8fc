"""The stored scans and runs."""

from analytics.typeagent.collisions.stored import KINDS, ScanInfo, StoredScans
from formats.text_format import counted
from queries.document.model import Block, Sentence, Span, Table, shortened
from queries.figures import moment


def scans_blocks(result: StoredScans) -> list[Block]:
    rows = [
        (kind.name, scan.id, scan.name, moment(scan.scanned_at), counted(scan.rows, kind.unit))
        for field, kind in KINDS.items()
        for scan in getattr(result, field)
    ]
    if not rows:
        return [Sentence("No scan or probe run is stored. `tiebreak import FILE` stores one.")]
    return [Table(["Kind", "Id", "Name", "Made", ">Size"], rows)]


def scan_name(scan: ScanInfo) -> str:
    return f"{scan.id[:8]} of {moment(scan.scanned_at)}"


def action(name: str, description: str | None = None) -> Span:
    return Span(shortened(name, 160), "code", tip=description and shortened(description, 300))


def quoted(*phrases: str) -> str:
    return " ".join(f"“{shortened(phrase, 120)}”" for phrase in phrases)
