"""Prints the table of docs/benchmarks.md, and stops if any two answers disagree."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cluster, data, events, history, mirror, picks, review, routes, spans
from benchmarks.measuring import row

PARTS = ["events", "routes", "history", "review", "spans", "cluster", "scale"]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--events", type=int, default=1_000_000, help="about so many collisions")
parser.add_argument("--phoenix", type=Path, help="the phoenix program, for the spans")
parser.add_argument("--released", type=Path, help="the last release's tiebreak, for the routes")
parser.add_argument("--scratch", type=Path, help="a folder on a real disk with 25 GB free")
args = parser.parse_args()
if {"events", "routes", "cluster"} & set(args.only) and not shutil.which("mongod"):
    parser.error("this needs mongod and mongos on PATH; conda-forge has both in `mongodb`")
if "spans" in args.only and not args.phoenix:
    parser.error("the spans need --phoenix; `make bench` installs it")
if "routes" in args.only and not args.released:
    parser.error("the routes need --released; `make bench` installs it")

with TemporaryDirectory(prefix="tiebreak-bench-", dir=args.scratch) as scratch:
    folder = Path(scratch)
    row("Work", "Tiebreak", "Peer", "Ratio", "Target")
    row(*["---"] * 5)
    if "spans" in args.only:
        spans.compare(folder, args.phoenix)
    if "routes" in args.only:
        routes.compare(folder, args.events, args.released)
    if "history" in args.only:
        history.compare(folder, args.events)
    if "review" in args.only:
        picks.compare(folder, args.events)
        review.compare(folder, args.events)
    if "cluster" in args.only:
        cluster.compare(folder, args.events)
    if {"events", "scale"} & set(args.only):
        file = data.write(folder / "events.jsonl", args.events)
        if "events" in args.only:
            events.compare(folder, file)
        if "scale" in args.only:
            mirror.compare(folder, events.scale(folder, file))
