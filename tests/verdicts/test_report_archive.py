"""When reports are written, revised and left alone."""

import json
import zlib
from contextlib import closing
from datetime import datetime

import msgspec
import pytest

from analytics.facts.workspace import Workspace
from analytics.plan_files import PlanText, built_in_plan
from analytics.producers import PRODUCERS
from analytics.traces.inputs import load_policy
from analytics.verdicts.decisions import record_decision
from formats.errors import BadInput
from formats.times import DAY_MS, HOUR_MS, to_ms
from queries.erasing import apply_retention
from queries.report.archive import list_reports, publish_due, stored_report, withhold_forgotten
from queries.report.building import Sources, build_report
from queries.report.weeks import Week
from store.erasing import sweeping
from store.names import name_tester
from store.reports import StoredReport
from tests.support.events import T0, collision
from tests.support.local import forget, ingest, load, service
from tests.support.processes import eventually
from tests.support.routes import route
from tests.verdicts.traffic import traffic
from tiebreak.demo import traces
from tiebreak.settings import Settings


def publish(workspace, day):
    """Runs the job on that day after Monday of 2026-W20. Gives each week's revision."""
    publish_due(Sources(workspace, None, 24), T0 + day * DAY_MS)
    return {each.week: each.revision for each in list_reports(workspace.store).reports}


def baseline_in(workspace, week):
    return stored_report(workspace.store, Week.parse(week, "UTC")).verdicts[1]


def stored_text(workspace):
    """Of every revision."""
    states = sorted(workspace.store.list_state("report").items())
    reports = [msgspec.json.decode(state.value, type=StoredReport) for _, state in states]
    return "".join(f"{zlib.decompress(each.content)} {each.trace_ids}" for each in reports)


def test_a_week_follows_the_plans_time_zone():
    moment = to_ms(datetime.fromisoformat("2026-11-02T07:30Z"))
    week = Week.containing(moment, "America/Los_Angeles")
    assert (str(week), str(week.monday)) == ("2026-W44", "2026-10-26")
    assert week.end - week.start == 169 * HOUR_MS
    assert str(Week.parse("2026-W53", "UTC") + 1) == "2027-W01"


@pytest.mark.parametrize("text", ["2025-W53", "2026-W00", "2026-20", "0001-W01", "../2026-W20"])
def test_what_is_no_week_is_refused(text):
    with pytest.raises(BadInput):
        Week.parse(text, "UTC")


def test_it_catches_up_with_verdicts_as_of_each_weeks_end(workspace):
    load(workspace, traffic({"n": 6}, {"n": 2, "days": [14]}))
    veto = {"author": "owner", "note": "no", "at": T0 + 15 * DAY_MS}
    record_decision(workspace.store, workspace.plan, "E1.2", "veto", **veto)

    assert publish(workspace, day=6) == {}
    assert publish(workspace, day=21) == {"2026-W22": 1, "2026-W21": 1, "2026-W20": 1}

    first, last = baseline_in(workspace, "2026-W20"), baseline_in(workspace, "2026-W22")
    assert (first.verdict, first.collisions) == ("hold", 6)
    assert (last.verdict, last.collisions) == ("abort", 8)


def test_only_a_late_event_revises_a_report(workspace):
    load(workspace, traffic({"n": 6}))
    publish(workspace, day=7)
    untouched = stored_text(workspace)

    load(workspace, traffic({"n": 6}) + traffic({"n": 1, "days": [7]}), uploader="collector")
    ingest(workspace.store, b'{"kind": 1}\n')
    publish(workspace, day=8)
    assert stored_text(workspace) == untouched

    load(workspace, traffic({"n": 1, "days": [4]}))
    assert publish(workspace, day=8) == {"2026-W20": 2}
    assert baseline_in(workspace, "2026-W20").collisions == 7


def test_earlier_revisions_stay_readable(workspace, cli, api):
    for day in range(3):
        load(workspace, traffic({"n": 1, "days": [day]}))
        publish(workspace, day=7)

    def events(**revision):
        report = api.get("/v1/reports/2026-W20", params=revision).json()
        return report["revision"], report["verdicts"][1]["collisions"]

    assert [events(revision=n) for n in (1, 2, 3)] == [(1, 1), (2, 2), (3, 3)]
    assert events() == (3, 3)
    assert api.get("/v1/reports/2026-W20.md?revision=4").status_code == 404
    assert "/report?week=2026-W20&amp;revision=2" in api.get("/reports").text
    assert cli("report", "--week", "2026-W20", "--revision", 1, "--json").json["revision"] == 1


def test_no_plan_name_or_missing_policy_rewrites_it(workspace, tmp_path, cli):
    (file := tmp_path / "policy.json").write_text(json.dumps(traces.RETRY_POLICY))
    load(workspace, traffic({"n": 6}))
    publish_due(with_policy := Sources(workspace, load_policy(file), 24), T0 + 7 * DAY_MS)
    for name, content in traces.files(T0).items():
        (tmp_path / name).write_bytes(content)
        cli("import", tmp_path / name)
    publish_due(with_policy, T0 + 7 * DAY_MS)  # the traces came late
    untouched = stored_text(workspace)

    name_tester(workspace.store, "ada", "Ada")
    other_plan = msgspec.structs.replace(workspace.plan, time_zone="Pacific/Kiritimati")
    restarted = Workspace(workspace.store, tmp_path / "other", lambda: other_plan, PRODUCERS)
    assert publish(restarted, day=8) == {"2026-W20": 2}
    assert stored_text(workspace) == untouched
    assert cli("report", "--week", "2026-W20", "--json").json["repeatedWrites"]["high"] == 1

    load(workspace, traffic({"n": 1, "days": [4]}))
    assert publish(workspace, day=8) == {"2026-W20": 3}
    assert stored_report(workspace.store, Week.parse("2026-W20", "UTC")).repeated_writes.high == 1


def test_a_report_that_judged_nothing_is_revised_once_there_is_a_plan(workspace, tmp_path):
    def under(text):
        plan = PlanText(text.encode(), "the plan").parse()
        return publish(Workspace(workspace.store, tmp_path / "node", lambda: plan, PRODUCERS), 8)

    load(workspace, [route(experiment="control")])
    assert publish(workspace, day=7) == {"2026-W20": 1}
    plan = built_in_plan("router")
    assert under(plan.replace("control", "unused")) == {"2026-W20": 1}
    assert under(plan) == {"2026-W20": 2}
    assert list_reports(workspace.store).reports[0].headline == "Hold control."
    assert under(plan.replace("observed_on = 100", "observed_on = 1")) == {"2026-W20": 2}


def test_a_plan_applied_while_a_report_is_written_revises_it_too(workspace, monkeypatch):
    def build_then_apply(*arguments):
        report = build_report(*arguments)
        workspace.plan_source = PlanText(built_in_plan("router").encode(), "the plan").parse
        workspace.refresh()
        return report

    load(workspace, [route(experiment="control")])
    monkeypatch.setattr("queries.report.archive.build_report", build_then_apply)
    assert publish(workspace, day=7) == {"2026-W20": 1}
    assert publish(workspace, day=8) == {"2026-W20": 2}


def test_retention_makes_no_quiet_tester_a_former_one(workspace):
    load(workspace, traffic({"n": 4, "testers": ["zelda"]}, {"n": 4, "days": [7]}))
    publish(workspace, day=14)
    untouched = stored_text(workspace)
    assert apply_retention(workspace, days=7, now=T0 + 14 * DAY_MS)
    publish(workspace, day=14)
    withhold_forgotten(workspace)
    assert stored_text(workspace) == untouched


def test_a_tester_is_forgotten_under_an_earlier_name_too(workspace, cli, monkeypatch):
    monkeypatch.setattr(sweeping, "SETTLE_SECONDS", 0)
    load(workspace, traffic({"n": 6, "testers": ["ada", "trace-7"]}))
    name_tester(workspace.store, "trace-7", "Zelda")
    publish(workspace, day=7)
    name_tester(workspace.store, "trace-7", "Sheik")
    cli("forget", "Sheik")
    publish(workspace, day=7)
    assert not any(name in stored_text(workspace) for name in ("Zelda", "Sheik", "trace-7"))


def test_absurd_times_and_long_pauses_get_no_reports(workspace):
    absurd = [collision(timestamp=f"{year}-06-01T00:00:00Z") for year in (1975, 2999)]
    load(workspace, traffic({"n": 2}) + absurd)
    assert publish(workspace, day=200) == {"2026-W20": 1}


def test_a_forgotten_tester_leaves_the_figures_and_the_notes(workspace, monkeypatch):
    monkeypatch.setattr(sweeping, "SETTLE_SECONDS", 0)
    load(workspace, traffic({"n": 6, "testers": ["ada", "zelda"]}))
    note = {"author": "zelda", "note": "Ask zelda.", "at": T0}
    record_decision(workspace.store, workspace.plan, "E1.2", "sign-off", **note)
    publish(workspace, day=7)
    assert "zelda" in stored_text(workspace)

    forget(workspace, "zelda")

    assert publish(workspace, day=8) == {"2026-W20": 2}
    assert "zelda" not in stored_text(workspace)
    assert baseline_in(workspace, "2026-W20").collisions == 3


def test_retention_blanks_no_report_yet_names_can_still_be_forgotten(workspace, monkeypatch):
    monkeypatch.setattr(sweeping, "SETTLE_SECONDS", 0)
    load(workspace, traffic({"n": 8, "testers": ["ada", "zelda"], "days": [0, 7]}))
    publish(workspace, day=14)

    assert apply_retention(workspace, days=7, now=T0 + 14 * DAY_MS)
    assert publish(workspace, day=14) == {"2026-W21": 1, "2026-W20": 1}
    assert baseline_in(workspace, "2026-W21").collisions == 8

    forget(workspace, "zelda")
    withhold_forgotten(workspace)
    assert "zelda" not in stored_text(workspace)

    assert publish(workspace, day=14) == {"2026-W21": 2, "2026-W20": 1}
    expired = baseline_in(workspace, "2026-W20")
    assert expired.collisions == 4
    assert [each.tester for each in expired.by_tester] == ["ada", "a former tester"]


def test_nodes_that_wake_together_write_one_report(tmp_path, mongo_url, monkeypatch):
    monkeypatch.setattr("queries.report.inputs.WEEKS_BACK", 5000)  # T0 will not stay recent
    with closing((workspace := Settings(store=mongo_url).open_workspace()).store):
        load(workspace, traffic({"n": 6, "days": [-70]}))
    with (
        service(tmp_path / "a", store=mongo_url) as a,
        service(tmp_path / "b", store=mongo_url) as b,
    ):
        (head,) = eventually(lambda: a.get("/v1/reports").json()["reports"])
        assert (head["week"], head["revision"]) == ("2026-W10", 1)
        assert b.get("/v1/reports").json() == {"reports": [head]}
        assert b.get("/v1/reports/2026-W10.md").text == a.get("/v1/reports/2026-W10.md").text
        assert b.get("/v1/reports/2026-W10.html").headers["content-type"].startswith("text/html")
        assert b.get("/v1/reports/2026-W11").status_code == 404
        assert b.get("/v1/reports/soon.md").status_code == 400
