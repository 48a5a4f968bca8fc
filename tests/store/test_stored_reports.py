"""The reports that each release stored are migrated once, and say what they said."""

import gzip
import json
import re
import sqlite3
import zlib
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest

from store.erasing import sweeping
from store.reports import StoredReport, read_report, write_report
from tests.dashboard.reading import read

HERE, WEEK = Path(__file__).parent, "2026-W20"


def stored_in(database):
    """By key: the format and the content."""
    with closing(sqlite3.connect(database)) as db:
        rows = db.execute("SELECT key, value FROM state WHERE key LIKE 'report%'").fetchall()
    reports = {key: json.loads(value) for key, value in rows}
    return {
        key: (report["format"], json.loads(zlib.decompress(b64decode(report["content"]))))
        for key, report in reports.items()
    }


@pytest.fixture(params=["released", "released-2"])
def release(request):
    return HERE / request.param


@pytest.fixture(params=["store", "backup"])
def originals(request, release, home, tmp_path, cli):
    name = "tiebreak.sqlite3.gz" if request.param == "store" else "backup.gz"
    (file := tmp_path / "old").write_bytes(gzip.decompress((release / name).read_bytes()))
    found = [content for _, content in stored_in(file).values()]
    if request.param == "store":
        home.mkdir()
        file.rename(home / "tiebreak.sqlite3")
    else:
        assert cli("restore", file).code == 0
    return found


def assert_says_the_same(new, old):
    assert new["headline"] == old["headline"]
    for now, then in zip(new["verdicts"], old["verdicts"], strict=True):
        figures = then["figures"]
        assert (now["verdict"], now["reason"]) == (then["verdict"], then["reason"])
        assert (now["requests"], now["collisions"]) == (figures["requests"], figures["events"])
        assert now["rates"][0]["withRepeats"] == figures["collisionRate"]["value"]
        assert now["amounts"][1]["value"] == figures["requestLatencyMs"]["p99"]
        for criterion, earlier in zip(now["criteria"], then["criteria"], strict=True):
            assert (criterion["state"], criterion["detail"]) == (
                earlier["state"],
                earlier["detail"],
            )
            assert criterion["guardrail"] == earlier.get("guardrail", criterion["guardrail"])
        for missing, earlier in zip(now["missing"], then["missing"], strict=True):
            assert earlier["message"][1:] in missing["message"]
        assert len(now["byTester"]) == len(then["byTester"])


def test_each_revision_opens_whole_and_still_forgets(originals, cli, home, tmp_path, monkeypatch):
    for old in originals:
        flags = ("--week", WEEK, "--revision", old["revision"], "--out", tmp_path, "--json")
        assert_says_the_same(cli("report", *flags).json, old)
        assert old["headline"] in (tmp_path / f"{WEEK}.html").read_text("utf-8")
    migrated = stored_in(home / "tiebreak.sqlite3")
    assert [version for version, _ in migrated.values()] == [2] * len(originals)

    monkeypatch.setattr(sweeping, "SETTLE_SECONDS", 0)
    name = re.search(r'"tester": "(ada)"', json.dumps(migrated), re.IGNORECASE)[1]
    assert cli("forget", name).code == 0
    assert not re.search(r"\bada\b", str(stored_in(home / "tiebreak.sqlite3")), re.IGNORECASE)


def test_one_that_an_old_node_writes_later_is_migrated_too(api):
    content = (HERE.parent / "verdicts/report-format-1.json").read_bytes()
    write_report(api.workspace.store, WEEK, StoredReport(zlib.compress(content), format=1), None)
    assert "Abort E2.5." in read(api, "/report", week=WEEK).text
    assert "clarify requests looped" in read(api, "/report", week=WEEK, tab="evidence").text
    assert read_report(api.workspace.store, WEEK)[0].format == 2
