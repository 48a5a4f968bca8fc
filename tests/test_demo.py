from itertools import islice

from tests.support.events import T0
from tiebreak.demo.rollout import Rollout


def test_the_demo_keeps_to_its_own_folder_and_shows_every_verdict(cli, home, monkeypatch):
    monkeypatch.setenv("TIEBREAK_STORE", "the demo must not try to open this")
    run = cli("demo", "--no-serve")
    assert (run.code, run.out.startswith("Simulated data")) == (0, True)
    assert [path.name for path in home.iterdir()] == ["demo"]

    monkeypatch.delenv("TIEBREAK_STORE")
    monkeypatch.setenv("TIEBREAK_HOME", str(home / "demo"))
    verdicts = {each["id"]: each["verdict"] for each in cli("verdicts", "--json").json["verdicts"]}
    assert [verdicts[id_] for id_ in ("E1.2", "E2.1", "E2.5")] == ["promote", "hold", "abort"]
    (bank,) = cli("compare", "bank-v2", "--json").json["comparisons"]
    assert (bank["gain"]["verdict"], verdicts["bank-v2"]) == ("better", "hold")
    assert "but it breaks report_lost_card:" in cli("compare", "bank-v2").out
    assert cli("quarantine", "--json").json["total"] == 0
    assert cli("reports", "--json").json["reports"]


def test_the_demo_empties_no_folder_that_it_did_not_make(cli, home):
    (home / "demo").mkdir(parents=True)
    (home / "demo" / "notes.txt").touch()
    assert cli("demo", "--no-serve").code == 1
    assert (home / "demo" / "notes.txt").exists()


def test_the_seed_decides_the_simulation():
    def start(seed):
        return list(islice(Rollout(T0, seed=seed).documents(), 200))

    assert start(1) == start(1) != start(2)
