"""A store that an earlier release wrote opens whole. Its content is simulated."""

import gzip
from pathlib import Path

import pytest

from tests.support.events import collision, jsonl, request


@pytest.fixture(
    autouse=True,
    params=sorted(Path(__file__).parent.glob("format-*.sqlite3.gz")),
    ids=lambda path: path.name,
)
def released(request, home):
    home.mkdir()
    (home / "tiebreak.sqlite3").write_bytes(gzip.decompress(request.param.read_bytes()))


def test_its_records_are_all_there(cli):
    baseline, other, traced = cli("summary", "--json").json["experiments"]
    rate = baseline["points"][0]["collisionRate"]
    assert (rate["hits"], rate["of"], other["events"]) == (30, 40, 1)
    assert traced["id"] == "simulated-model"
    assert cli("quarantine", "--json").json["lines"][0]["text"] == "cut short"
    assert cli("traces", "--json").json["traces"][0]["spans"] == 14
    assert cli("runs", "--json").json["total"] == 1
    assert cli("pairs", "--json").json["inBaseline"] == 1


def test_its_state_is_all_there(cli):
    testers = [each["tester"] for each in cli("testers", "--json").json["testers"]]
    assert testers == ["Ada", "cy", "session unknown"]  # the last is its trace's
    assert cli("verdicts", "E1.2", "--json").json["verdicts"][0]["verdict"] == "abort"
    assert [each["name"] for each in cli("token", "list", "--json").json["tokens"]] == ["owner"]
    assert [each["week"] for each in cli("reports", "--json").json["reports"]] == ["2026-W20"]


def test_it_still_knows_repeats_and_forgotten_testers(cli, tmp_path):
    (file := tmp_path / "again.jsonl").write_bytes(
        jsonl([collision(500, "x", "E2.1"), request(600, "gone", "bo")])
    )
    outcome = cli("import", file, "--tester", "cy", "--json").json
    assert (outcome["accepted"], outcome["duplicates"], outcome["erased"]) == (0, 1, 1)
