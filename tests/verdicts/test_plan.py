from pathlib import Path

import pytest

from analytics.plan_files import built_in_plan, read_plan
from tests.support.local import load
from tests.verdicts.traffic import built_in, traffic

OWN = """\
format = 1
min_testers = 1
min_days = 1
[criteria]
rare = { metric = "collision-rate", at_most = 0.5 }
[[experiments]]
id = "team/écoute"
point = "grammarMatch"
strategy = "first-match"
success = ["rare"]
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "plan.toml"


def test_init_writes_the_built_in_plan_and_never_overwrites(cli, file):
    assert cli("plan", "init", file).code == 0
    assert read_plan(file).parse() == built_in()
    assert "is valid: 10 experiments" in cli("plan", "check", file).out

    file.write_text("mine")
    assert (cli("plan", "init", file).code, file.read_text()) == (1, "mine")


def test_a_routers_plan_is_short_and_may_name_any_point_and_strategy(cli, file):
    text = cli("plan", "init", "--for", "router", "-").out
    assert "@config" not in text
    file.write_text(text.replace('"router"', '"intents"').replace("score-rank", "bandit"))
    run = cli("plan", "check", file)
    assert (run.code, run.err) == (0, "")
    assert "by-score: bandit on intents" in run.out


def test_a_released_plan_keeps_its_criteria():
    plan = read_plan(Path(__file__).with_name("plan-format-1.toml")).parse()
    assert [each.id for _, each in plan.find("E2.1").criteria] == [
        *("diverges", "misroutes-fell"),
        *("more-misroutes", "slow", "veto"),
    ]


def test_another_teams_plan_gives_its_own_verdicts(cli, workspace, file, monkeypatch):
    file.write_text(OWN, "utf-8")
    monkeypatch.setenv("TIEBREAK_PLAN", str(file))
    load(workspace, traffic({"n": 2}, {"n": 30, "collides": False}, experiment="team/écoute"))

    assert [each["verdict"] for each in cli("verdicts", "--json").json["verdicts"]] == ["promote"]
    # A veto counts although this plan lists none.
    assert "The verdict is abort" in cli("veto", "team/écoute", "--note", "no").out


def test_a_plan_saved_on_windows_is_the_same_plan(file):
    file.write_bytes(b"\xef\xbb\xbf" + built_in_plan().rstrip().replace("\n", "\r\n").encode())
    assert read_plan(file).parse() == built_in()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OWN.encode("utf-16"), "save it as UTF-8"),
        (b"", "key `format`: missing"),
        (b"format = 1\nexperiments = [", "not valid TOML"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 2**21, "at most 1 MiB"),
        (None, "cannot read the plan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_plan_names_the_cause(cli, file, content, cause):
    if content is not None:
        file.write_bytes(content)
    run = cli("plan", "check", file)
    assert run.code == 1
    assert cause in run.err


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("format = 1", "format = 2", "key `format`: this Tiebreak reads up to 1"),
        ('zone = "UTC"', 'zone = "../PST"', "key `time_zone`"),
        ("min_days = 3 ", "min_days = 0 ", "key `min_days`"),
        ('id = "E1.3"', 'id = "e1.2"', "experiment e1.2: key `id`: an earlier experiment has it"),
        ('id = "E2.6"', 'id = "E2.6-2026-05-11"', "key `id`: no tag can match it"),
        ('id = "E2.6"', "", "experiment number 10: key `id`: missing"),
        ('id = "E2.6"', "id = 2.6", "experiment 2.6: key `id`: Expected `str`"),
        ('risk = "low"', 'rsik = "low"', "E2.1: key `rsik`: unknown; did you mean `risk`?"),
        ('"blocked"', '"stuck"', "E1.4: key `status`: 'stuck' is not one of planned"),
        ('baseline = "E1.2"', 'baseline = "E9"', "E2.1: key `baseline`: 'E9' is not another"),
        ('baseline = "E1.2"', 'baseline = "E1.3"', "E2.1: key `baseline`: E1.3 measures llmSelect"),
        ('baseline = "E1.2"', "", "E2.1: key `baseline`: missing"),
        ('["resolves"]', '["resolve"]', "E2.5: key `success`: no criterion is named 'resolve'"),
        ('["resolves"]', "[]", "E2.5: key `success`"),
        ('["resolves"]', '["veto"]', "E2.5: key `success`: veto is a veto"),
        ('["no-regression"]', '["fast"]', "E1.1: key `success`: fast reads p99-ms, which static"),
        ("at_least = 0.8", "at_least = 80", "(of E2.5, E2.6): key `at_least`: resolved-rate is a"),
        ("at_least = 0.8", 'at_least = "80%"', "key `at_least`: '80%' is neither a number"),
        ("at_least = 0.8", "at_least = nan", "key `at_least`"),
        ("at_least = 0.8", "at_least = 0.8, over = 0.7", "a criterion has one limit"),
        ('"resolved-rate"', '"resolved"', "key `metric`: 'resolved' is not one of collision-rate"),
        ("over = 0.1, observed_on = 100", "over = 0.1", "key `observed_on`: missing"),
        ("over = 50", "over = 50, margin = 0.1", "key `margin`: only a criterion whose"),
        ('over = "baseline"', 'over = "baseline", margin = 5', "write 5% as 0.05"),
        ("over = 0.1,", 'over = "baseline",', "can be compared with the baseline"),
    ],
)
def test_check_names_the_experiment_and_key_at_fault(cli, file, old, new, fault):
    assert old in built_in_plan()
    file.write_text(built_in_plan().replace(old, new, 1))
    run = cli("plan", "check", file)
    assert run.code == 1
    assert fault in run.err


def test_check_names_every_experiment_at_fault(cli, file):
    file.write_text(built_in_plan().replace('risk = "high"', "risk = 3"))
    faults = cli("plan", "check", file).err
    assert "experiment E2.5" in faults
    assert "experiment E2.6" in faults


def test_checking_a_plan_warns_of_a_misspelt_strategy(cli, tmp_path):
    cli("plan", "init", path := tmp_path / "plan.toml")
    assert cli("plan", "check", path).err == ""
    path.write_text(path.read_text("utf-8").replace('= "priority"', '= "Priority"'), "utf-8")
    assert "E2.3: `strategy` is 'Priority'" in cli("plan", "check", path).err
