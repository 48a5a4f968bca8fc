from tests.support.events import collision, logged, request
from tests.support.local import load
from tests.support.processes import run_tiebreak

LABELS = [
    "x\x1by",
    "x\0y",
    "x\uffffy",
    "\u202e\u05d0b\u2029c\x85",
    "a" + "\U0001f600" * 60,
    "&<]]>",
]


def test_no_tag_or_tester_stops_the_charts_from_being_drawn(workspace, home, tmp_path):
    for n, label in enumerate(LABELS):
        own = [request(n, f"r{n}", label), logged(collision(n, f"r{n}"), label)]
        load(workspace, [*own, collision(n, f"s{n}", label)])
    # In a process of its own, since the renderer fails by aborting it.
    run = run_tiebreak(home, "report", "--week", "2026-W20", "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    assert "<svg" in (tmp_path / "2026-W20.html").read_text("utf-8")


def test_checking_a_plan_warns_of_a_misspelt_strategy(cli, tmp_path):
    cli("plan", "init", path := tmp_path / "plan.toml")
    assert cli("plan", "check", path).err == ""
    path.write_text(path.read_text("utf-8").replace('= "priority"', '= "Priority"'), "utf-8")
    assert "E2.3: `strategy` is 'Priority'" in cli("plan", "check", path).err
