"""A simulated similarity scan of 100 MB: `python -m benchmarks.similarity`. Needs Linux."""

import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.measuring import duration, row, stopwatch
from formats.typeagent.similarity import VECTOR_KEYS

_ACTIONS, _SCHEMAS = 565, 61  # as many as TypeAgent has
_MOST_MB = 1000


def write_scan(path: Path) -> int:
    """As with a model whose cosines all run high, which keeps every pair. Gives their number."""
    random = Random(1)
    keys = [
        {"schemaName": f"schema{n % _SCHEMAS}", "actionName": f"action{n}"} for n in range(_ACTIONS)
    ]
    # One emoji makes Python hold a whole text at four bytes a character.
    texts = [f"\N{MUSICAL NOTE} Does the thing numbered {n}, when asked" for n in range(_ACTIONS)]
    entries = [
        key | {"description": text, "vectorTexts": dict.fromkeys(VECTOR_KEYS, text * 4)}
        for key, text in zip(keys, texts, strict=True)
    ]
    pairs = [
        {
            "keyA": keys[a],
            "keyB": keys[b],
            "scores": {key: random.triangular(0.65, 0.9, 0.72) for key in VECTOR_KEYS},
            "descriptionA": texts[a],
            "descriptionB": texts[b],
        }
        for a, b in combinations(range(_ACTIONS), 2)
        if (a - b) % _SCHEMAS
    ]
    scan = {"scannedAt": "2026-05-11T08:00:00Z", "entries": entries, "pairs": pairs}
    with path.open("w", encoding="utf-8") as file:
        json.dump({"scan": scan, "applied": []}, file, indent=2, ensure_ascii=False)
    return len(pairs)


def measure(home: Path, *arguments: str) -> None:
    """The kernel's own count of the peak, which sampling could miss."""
    command = [sys.executable, "-m", "tiebreak", *arguments, "--json"]
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "TIEBREAK_HOME": str(home)}
    with stopwatch() as seconds:
        process = subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak = usage.ru_maxrss * 1024 / 1e6
    verdict = f"{_MOST_MB:,} MB: {'met' if peak <= _MOST_MB else 'MISSED'}"
    row(f"`{' '.join(arguments)}`", duration(seconds.value), f"{peak:,.0f} MB", verdict)


def main() -> None:
    with TemporaryDirectory(prefix="tiebreak-bench-") as scratch, ProcessPoolExecutor(1) as writer:
        home = Path(scratch)
        # In a process of its own, since a child's peak starts from its parent's.
        pairs = writer.submit(write_scan, home / "scan.json").result()
        row("Command", "Time", "Peak memory", "Target")
        row(*["---"] * 4)
        measure(home, "import", "scan.json")
        stored = sum(path.stat().st_size for path in home.glob("*.sqlite3*"))
        measure(home, "similar")
        measure(home, "similar", "--threshold", "0.5")
        measure(home, "calibrate")
        size = (home / "scan.json").stat().st_size
        print(f"\n{pairs:,} pairs in {size / 1e6:,.0f} MB are stored in {stored / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
