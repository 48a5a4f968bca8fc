"""Two files of picks, from the command to its answer, against DuckDB joining and counting them."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

import polars as pl

from benchmarks.measuring import note, slower, stopwatch
from tests.support.processes import command, environment

RUNS = 5

_SENTENCE = "Please set an alarm for my next meeting, and play what's on in Paris tomorrow"
_ACTIONS = [f"agent{agent}.action{action}" for agent in range(30) for action in range(5)]
_DUCKDB = """
import duckdb, sys
duckdb.sql('SET enable_progress_bar = false')
print(list(duckdb.sql(f'''
    SELECT count(*), count(*) FILTER (old.pick IS DISTINCT FROM new.pick)
    FROM '{sys.argv[1]}' AS old JOIN '{sys.argv[2]}' AS new USING (id, text)
''').fetchall()[0]))
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    mb: float
    output: str


def write_files(folder: Path, rows: int) -> list[Path]:
    """Simulated. Every text is another, a tenth of the picks differ, and the rows are shuffled."""
    random, words = Random(1), _SENTENCE.split()
    texts = [f"{' '.join(random.choices(words, k=6))} {number}?" for number in range(rows)]
    old = random.choices(_ACTIONS, k=rows)
    new = [pick if random.random() < 0.9 else random.choice([None, *_ACTIONS]) for pick in old]
    paths = [folder / "old.csv", folder / "new.csv"]
    for seed, (path, picks) in enumerate(zip(paths, (old, new), strict=True)):
        table = pl.DataFrame({"id": range(rows), "text": texts, "pick": picks})
        table.sample(fraction=1, shuffle=True, seed=seed).write_csv(path)
    return paths


def compare(folder: Path, rows: int) -> None:
    paths = write_files(folder, rows)
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(_run(command("compare", *paths, "--json"), folder))
        theirs.append(_run([sys.executable, "-c", _DUCKDB, *paths], folder))
    requests = json.loads(ours[0].output)["comparisons"][0]["gain"]["requests"]
    if [requests["compared"], requests["differing"]] != json.loads(theirs[0].output):
        raise SystemExit(f"DuckDB counts {theirs[0].output}, and Tiebreak {requests}")
    work = f"Comparing two files of {rows:,} picks"
    for name, measure in ((work, "seconds"), ("The same, in CPU time", "cpu_seconds")):
        own, peer = (
            statistics.median(getattr(run, measure) for run in runs) for runs in (ours, theirs)
        )
        slower(name, own, "DuckDB", peer, 5)
    most = max(run.mb for run in ours)
    note("Its memory", f"{most:,.0f} MB", verdict=f"1 GB: {'met' if most <= 1000 else 'MISSED'}")


def _run(arguments: list[str | Path], home: Path) -> Run:
    with stopwatch() as seconds:
        process = subprocess.Popen(arguments, env=environment(home), stdout=subprocess.PIPE)
        output = process.stdout.read().decode()
        _, _, usage = os.wait4(process.pid, 0)
    return Run(seconds.value, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output)
