"""The edit behind a regression: a cause's file, compared between a run's two versions by git."""

import subprocess
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath

from analytics.typeagent.replays.divergence import PinnedVersion
from analytics.typeagent.replays.runs import CauseGroup, Run
from formats.cleaning import clean_text
from formats.errors import BadInput


def add_file_diffs(run: Run, repo: Path) -> None:
    """Sets `file_diff` on each group whose file the repository has. Empty means no edit."""
    top = Path(_git(repo, "rev-parse", "--show-toplevel").rstrip("\n"))
    a, b = _commit(top, run.a), _commit(top, run.b)
    commits = [commit for commit in (a, b) if commit]
    known = _git(top, "ls-files", "-z").split("\0")
    for commit in commits:
        known += _git(top, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")
    # git compares one commit with the working tree, in that order.
    versions = commits if a else ["-R", *commits]
    for group in run.groups:
        if paths := _paths_in_repo(group, known):
            options = ("--no-color", "--no-ext-diff", "--no-textconv")
            diff = _git(top, "diff", *options, *versions, "--", *paths) if commits else ""
            group.file_diff = clean_text(diff)


def _commit(repo: Path, version: PinnedVersion) -> str | None:
    """None for the working tree."""
    if version.working_tree:
        return None
    if version.revision is None:
        raise BadInput(
            "the run does not say which versions it compared, so --repo cannot show them"
        )
    try:
        name = f"{version.revision}^{{commit}}"
        return _git(repo, "rev-parse", "--verify", "--end-of-options", name).strip()
    except BadInput:
        raise BadInput(f"{repo}: has no commit {version.revision!r}; fetch it first") from None


def _paths_in_repo(group: CauseGroup, known: Sequence[str]) -> list[str]:
    """A run's paths are another machine's. Ours are those that share the longest ending."""
    namesakes = {path for path in known if path.rpartition("/")[2] == group.file_name}
    found: set[str] = set()
    for recorded in group.file_paths:
        ending = PureWindowsPath(recorded).parts[::-1]
        shared = {p: sum(takewhile(bool, map(eq, ending, p.split("/")[::-1]))) for p in namesakes}
        found |= {path for path, parts in shared.items() if parts == max(shared.values())}
    return sorted(found)


def _git(repo: Path, *arguments: str) -> str:
    command = ["git", "--literal-pathspecs", "-C", str(repo), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    except (OSError, ValueError) as error:
        raise BadInput(f"--repo needs git, which could not be run: {error}") from None
    if done.returncode:
        raise BadInput(f"{repo}: {done.stderr.strip().removeprefix('fatal: ')}")
    return done.stdout
