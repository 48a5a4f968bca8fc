"""Fills a data folder with the simulated experiments, through the same doors as real data."""

import json
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

from analytics.facts.workspace import Workspace
from analytics.plan_files import built_in_plan
from analytics.review.labelling import record_labels
from analytics.verdicts.decisions import record_decision
from formats.errors import BadInput
from formats.labels import LabelRow
from formats.times import DAY_MS, HOUR_MS, now_ms
from ingest.files import import_file
from queries.report.archive import publish_due
from store.plan import store_plan
from tiebreak.demo import router, scans, traces, traces_agents
from tiebreak.demo.rollout import DAYS, Rollout, file_line
from tiebreak.jobs.reports import report_sources
from tiebreak.settings import Settings

NOTICE = "Simulated data: no real tester, request or trace is shown."

_FILES = "simulated"
# Each with its day of the rollout. All fall in a finished week, whichever weekday it is today.
_STARTS = ((0, "E1.1"), (0, "E1.2"), (0, "E1.3"), (9, "E2.1"), (13, "E2.3"), (13, "E2.5"))
_SIGN_OFFS = (
    (3, "E1.1", "Simulated: the warnings at start-up bothered nobody."),
    (8, "E1.2", "Simulated: no tester noticed a change."),
    (14, "E2.1", "Simulated: wrong-agent feedback fell for every tester."),
)
# None is of a phrase in E2.1's queue, which is left for whoever runs the demo.
_LABELS = {
    "simulated-reviewer-1": {
        "pause the music": "player.pause",
        "add oat milk to my shopping list": "list.addItems",
        "zoom in": "browser.changeView",
    },
    "simulated-reviewer-2": {"close this tab": "unclear", "zoom in": "code.changeView"},
}


def demo_settings(home: Path, port: int) -> Settings:
    """Nothing else is taken from the environment, so the demo cannot touch a real store."""
    folder = home / "demo"
    return Settings.model_construct(
        home=folder, port=port, notice=NOTICE, retry_policy=folder / _FILES / "retry-policy.json"
    )


def start_afresh(home: Path) -> None:
    if home.exists() and not (home / _FILES).is_dir():
        raise BadInput(f"{home} was not made by the demo; move it, or set another TIEBREAK_HOME")
    shutil.rmtree(home, ignore_errors=True)
    (home / _FILES).mkdir(parents=True)


def load_demo(workspace: Workspace, settings: Settings, seed: int) -> None:
    """Three weeks that end yesterday."""
    start = (now_ms() // DAY_MS - DAYS) * DAY_MS
    folder = settings.home / _FILES
    plan = built_in_plan() + router.PLAN + traces_agents.PLAN
    store_plan(workspace.store, plan.encode(), None)
    (folder / "retry-policy.json").write_text(json.dumps(traces.RETRY_POLICY, indent=2))
    morning = start + (DAYS - 8) * DAY_MS + 9 * HOUR_MS
    others = scans.files(start) | traces.files(morning) | traces.long_runs(morning + 6 * HOUR_MS)
    others["bank-routes.jsonl"] = _router_file(start + (DAYS - router.DAYS) * DAY_MS, seed)
    files = _event_files(Rollout(start, seed=seed)) | {
        (name, None): others[name] for name in others
    }
    for (name, uploader), content in files.items():
        (folder / name).write_bytes(content)
        import_file(workspace.store, folder / name, uploader)
    _decide(workspace, start)
    _label(workspace, start)
    publish_due(report_sources(settings, workspace), now_ms())


def _decide(workspace: Workspace, start: int) -> None:
    record = partial(record_decision, workspace.store, workspace.plan, author="simulated-owner")
    for day, experiment in _STARTS:
        record(experiment, "status", status="running", at=start + day * DAY_MS + 9 * HOUR_MS)
    for day, experiment, note in _SIGN_OFFS:
        record(experiment, "sign-off", note=note, at=start + day * DAY_MS + 10 * HOUR_MS)


def _label(workspace: Workspace, start: int) -> None:
    workspace.refresh()
    for author, labels in _LABELS.items():
        rows = [LabelRow(*each) for each in labels.items()]
        record_labels(workspace, rows, author, at=start + 8 * DAY_MS + 11 * HOUR_MS)
    record_labels(workspace, router.labels(), "simulated-reviewer-3", at=start + DAYS * DAY_MS - 1)


def _router_file(start: int, seed: int) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in router.records(start, seed)).encode()


def _event_files(rollout: Rollout) -> dict[tuple[str, str | None], bytes]:
    """By name and uploader: the team's database export, and each tester's own file."""
    lines: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
    for tester, document in rollout.documents():
        lines["dispatcherlogs.jsonl", None].append(json.dumps(document))
        if line := file_line(document):
            lines[f"{tester}.collision-events.jsonl", tester].append(json.dumps(line))
    return {key: "\n".join(own).encode() + b"\n" for key, own in lines.items()}
