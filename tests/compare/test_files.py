"""`compare` on files, as people save them."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.compare.files import phrases_of
from formats.phrases import phrase_of
from tests.compare.sides import write_csv
from tests.support.processes import environment

ROOT = Path(__file__).parents[2]

TEXTS = ['say "hi", then; go', "two\nlines", "Zoë's café", "=1+1", "plain", "same"]
OLD = ["a", "a", "a", "", "b", "c"]
NEW = ["b", "b", "", "b", "a", "c"]
RIGHT = ["b", "a", "nothing", "b", "c", "c"]
COUNTS = {"compared": 6, "differing": 5, "unlabelled": 0, "fixed": 3, "broken": 1}


@pytest.fixture
def files(tmp_path):
    return [
        write_csv(tmp_path / f"{name}.csv", f"text,{column}", zip(TEXTS, cells, strict=True))
        for name, column, cells in (("old", "pick", OLD), ("new", "pick", NEW), ("l", "x", RIGHT))
    ]


def first(run):
    assert run.code == 0, run.err
    return run.json["comparisons"][0]


def saved_as(form, path, texts, picks):
    table = pl.DataFrame({"Utterance": texts, "PREDICTED": [pick or None for pick in picks]})
    if form == "excel":
        text = "\ufeffRun 7;\r\n;\r\n" + table.write_csv(separator=";", line_terminator="\r\n")
        path.write_bytes(f"{text};\r\n".encode())
    elif form == "gzip":
        path.write_bytes(gzip.compress(table.write_csv(separator="\t").encode()))
    elif form == "pretty":
        path.write_text(json.dumps(table.to_dicts(), indent=2))
    else:
        getattr(table, f"write_{form}")(path)
    return path


@pytest.mark.parametrize("form", ["excel", "gzip", "pretty", "json", "ndjson", "parquet"])
def test_every_form_gives_the_same_result_and_stores_nothing(cli, files, tmp_path, home, form):
    texts = [f" {text.upper()}?" for text in TEXTS]
    new = saved_as(form, tmp_path / "saved", texts[::-1], NEW[::-1])
    found = first(cli("compare", files[0], new, "--labels", files[2], "--json"))
    assert found["gain"]["requests"] == COUNTS
    assert found["accuracy"] == {"old": 0.333333, "new": 0.666667}
    assert [(one["label"], one["example"]) for one in found["bothWrong"]] == [("c", "plain")]
    assert not home.exists()


def test_one_file_may_hold_both_sides_and_the_labels(cli, tmp_path):
    cells = zip(TEXTS, OLD, NEW, RIGHT, strict=True)
    file = write_csv(tmp_path / "all.csv", "said,v1,v2,Expected", cells)
    run = cli("compare", file, "--old", "v1", "--new", "v2", "--text", "said", "--json")
    assert first(run)["gain"]["requests"] == COUNTS


def test_every_character_has_the_same_phrase_in_a_column():
    texts = [f"a{chr(code) * 2}" for code in (*range(0xD800), *range(0xE000, 0x10000))]
    assert phrases_of(pl.Series(texts)).to_list() == list(map(phrase_of, texts))


@given(st.lists(st.text(" \t.?!aZßİ\u2003\uff1f\x1c")))
def test_a_column_has_the_same_phrases_as_its_texts(texts):
    found = phrases_of(pl.Series(texts, dtype=pl.String)).to_list()
    assert found == [phrase_of(text) or None for text in texts]


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("1,hi,a 2,hi,b", "1,hi,b 2,hi,a", {("a", "b"), ("b", "a")}),
        (",hi,a ,hi,b ,hi,c", ",hi,d ,hi,c ,hi,a", {("b", "d")}),
        ("1,hi,a 2,bye,b", "2,hi,a 1,bye,c", {("b", "c")}),
        ("1,hi,a 2,bye,b", "2,,c 1,,a", {("b", "c")}),
        ("1,hi,a 2,bye,b", "1,hi,a 3,new,c", {("b", "nothing")}),
    ],
    ids=["by id", "equal picks first", "renumbered", "text on one side", "lacking"],
)
def test_how_rows_pair(cli, tmp_path, old, new, moves):
    paths = [
        write_csv(tmp_path / name, "id,text,pick", (row.split(",") for row in cells.split()))
        for name, cells in (("old", old), ("new", new))
    ]
    found = first(cli("compare", *paths, "--json"))
    assert {(move["old"], move["new"]) for move in found["moves"]} == moves


def test_a_router_that_crashed_does_not_win(cli, tmp_path):
    old = write_csv(tmp_path / "old", "text,pick", ((n, "a") for n in range(100)))
    new = write_csv(tmp_path / "new", "text,pick", ((n, "a") for n in [*range(60), "extra"]))
    for label, reason in (("a", "it is worse"), ("nothing", "lacks too many requests")):
        labels = write_csv(tmp_path / "l", "text,label", ((n, label) for n in range(100)))
        run = cli("compare", old, new, "--labels", labels, "--fail-on", "worse")
        assert (run.code, reason in run.err) == (3, True)
        assert "new lacks 40 requests" in run.out
        assert "Left out: 1 request that only new has" in run.out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,pick\nplain,a\nsame", "new:3: the row has fewer columns"),
        ("text,pick\nplain, please,a\n", "new:2: the row has more columns"),
        ('text,pick\n"plain,a\nsame,c\n', "new:2: the row is not valid CSV"),
        ('{"text":"plain","pick":"a"}\n{"text":"same","pi', "new:2: the row is not complete JSON"),
        ('{"text":"plain","pick":"a"}\n{"text":"same","error":500}', "new:2: `pick` is missing"),
        ('{"text":"plain","pick":{"name":"a"}}', "new:1: `pick` is missing, or is not a name"),
        ("text,pick,tool\nplain,a,b", "`pick` and `tool`, and only one can be used. Name it with"),
        ("text,intent\nplain,a", "Name it with --pick. Its columns are: text, intent"),
        ("text,pick\nother,a", "no request of old.csv is in new"),
        ("text,pick\n", "new holds no requests"),
        ("", "new is empty"),
        ("text,pick\né,a".encode("utf-16"), "save the file as UTF-8"),
        ("text,pick\né,a".encode("cp1252"), "save the file as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_whole_is_refused(cli, files, tmp_path, content, cause):
    (new := tmp_path / "new").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    run = cli("compare", files[0], new, "--fail-on", "worse")
    assert (run.code, run.out) == (1, "")
    assert cause in run.err


def test_a_mistyped_flag_leaves_no_other_column_in_use(cli, files):
    assert "has no column `pik`" in cli("compare", *files[:2], "--pick", "pik").err


def test_labels_that_contradict_each_other_need_their_authors(cli, files, tmp_path):
    cells = [("plain", "a", "kim"), ("plain", "a", "lee"), ("Plain!", "b", "max")]
    labels = write_csv(tmp_path / "l", "text,label,annotator", cells)
    run = cli("compare", *files[:2], "--labels", labels, "--json")
    assert first(run)["gain"]["requests"]["fixed"] == 1
    run = cli("compare", *files[:2], "--labels", write_csv(labels, "text,label,x", cells), "--json")
    assert (run.code, run.json["comparisons"][0]["gain"]["requests"]["unlabelled"]) == (1, 5)
    assert "l:4: the labels of 'plain' contradict each other: a on line 2," in run.err


def test_labels_that_name_the_actions_in_another_way_pass_no_gate(cli, files):
    write_csv(files[2], "text,label", zip(TEXTS, range(6), strict=True))
    run = cli("compare", *files[:2], "--labels", files[2], "--fail-on", "worse")
    assert (run.code, "The labels have 0, 1, 2, and the picks have a, b, c" in run.err) == (1, True)


def test_a_word_that_names_a_known_action_means_that_action(cli, tmp_path):
    file = write_csv(tmp_path / "f", "text,a,b,label", [("x", "", "none", "None")])
    run = cli("compare", file, "--old", "a", "--new", "b", "--json")
    assert first(run)["gain"]["requests"]["fixed"] == 1


@pytest.mark.parametrize("secret", ["sk-Abcdefgh12345678", "4111 1111 1111 1111"])
def test_a_secret_is_masked_and_finds_its_stored_label(cli, tmp_path, secret):
    said = f"pay with {secret}"
    file = write_csv(tmp_path / "f", "text,a,b", [(said, "x", "y")])
    cli("label", said, "y")
    run = cli("compare", file, "--old", "a", "--new", "b")
    assert "fixed 1 request" in run.out
    assert secret not in run.out


def test_several_routers_are_ranked_with_their_time_and_cost(cli, tmp_path):
    def file(name, right, ms):
        cells = ((n, "b" if n < right else "a", "b", ms + n, 0.002) for n in range(100))
        return write_csv(tmp_path / name, "text,pick,label,elapsedMs,costUsd", cells)

    run = cli("compare", file("old", 50, 1), file("bad", 10, 2), file("good", 70, 901), "--json")
    good, bad = run.json["comparisons"]
    assert [(one["new"], one["gain"]["verdict"]) for one in (good, bad)] == [
        ("good", "better"),
        ("bad", "worse"),
    ]
    assert [(one["old"], one["new"]) for one in good["expenses"]] == [
        (50, 950),
        (99, 999),
        pytest.approx((0.002, 0.002)),
    ]


def test_the_gate_and_its_summary(cli):
    old, new, labels = (ROOT / "examples" / f"{name}.csv" for name in ("old", "new", "labels"))
    run = cli("compare", old, new, "--labels", labels, "--markdown", "--fail-on", "worse")
    assert (run.code, run.err) == (3, "Gate tripped for new.csv: it breaks report_lost_card.\n")
    assert "but it breaks report_lost_card: 7 of its 7 reviewed requests.**" in run.out
    assert len(run.out.splitlines()) < 40
    codes = [cli("compare", old, old, "--fail-on", on).code for on in ("worse", "undecided")]
    assert codes == [0, 3]
    assert cli("compare", old, new, "--fail-on", "worse").code == 3


def test_the_workflows_last_step_writes_the_summary_and_fails_the_job(home, tmp_path):
    workflow = (ROOT / "examples/github-actions.yml").read_text()
    step = " ".join(workflow.rpartition("run: >-")[2].split())
    assert step in (ROOT / "docs/comparing.md").read_text("utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = environment(home) | {"PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    assert (
        subprocess.run(["bash", "-ec", step], cwd=ROOT / "examples", env=settings).returncode == 3
    )
    assert "**Better by 23.6 points (6.8 to 34.8), but" in (tmp_path / "summary").read_text("utf-8")


@pytest.mark.interop
@pytest.mark.parametrize("name", ["new", "small-gain", "reshuffled", "lost-card", "shy"])
def test_real_routers_get_the_expected_results(cli, shared_data, name):
    old, new, labels = (shared_data / f"compare/{one}.csv.gz" for one in ("old", name, "labels"))
    expected = json.loads((shared_data / "compare/expected.json").read_text())[name]
    found = first(cli("compare", old, new, "--labels", labels, "--json"))
    assert found["accuracy"] == expected["accuracy"]
    assert {key: found["gain"][key] for key in expected["gain"]} == expected["gain"]


def gated(cli, tmp_path, old, new, right, *flags):
    """Each cell stands for a dozen requests. Without `right`, only stored labels count."""

    def saved(name, column, cells):
        rows = ((f"phrase {n}", cell) for n, cell in enumerate(cells * 12))
        return write_csv(tmp_path / name, f"text,{column}", rows)

    labels = ("--labels", saved("l.csv", "label", right)) if right else ()
    sides = saved("old.csv", "pick", old), saved("new.csv", "pick", new)
    return cli("compare", *sides, *labels, "--fail-on", "worse", *(flags or ["--json"]))


@pytest.mark.parametrize(
    ("right", "said"), [(["1", "0"], "no label is the name"), (["lost card", "pay"], "'lost_card'")]
)
def test_labels_in_other_words_than_the_picks_pass_no_gate(cli, tmp_path, right, said):
    run = gated(cli, tmp_path, ["lost_card", "pay"], ["pay", "pay"], right)
    assert (run.code, said in run.err) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "right", "counts"),
    [
        (["a", "b"], ["b", "b"], ["NA", "b"], (12, 0, 0)),
        (["NA", "b"], ["b", "b"], ["NA", "b"], (0, 0, 12)),
        (["NA", "NA"], ["b", ""], ["nothing", "nothing"], (0, 0, 12)),
        (["1.0", "2.0"], ["1", "1"], ["1", "2"], (0, 0, 12)),
    ],
    ids=["R's empty label", "an action of that name", "R's empty pick", "pandas' classes"],
)
def test_the_way_that_a_tool_writes_cells_hides_no_harm(cli, tmp_path, old, new, right, counts):
    run = gated(cli, tmp_path, old, new, right)
    found = run.json["comparisons"][0]["gain"]["requests"]
    assert (run.code, found["unlabelled"], found["fixed"], found["broken"]) == (3, *counts)
    assert gated(cli, tmp_path, old, new, right, "--csv").out.count(",broken") == counts[2]


def test_a_slip_in_the_queues_spreadsheet_is_refused_or_named(cli, tmp_path):
    typed = ["lost card", "N/A", "lost_crad", "Lost_Card"]
    rows = [(f"phrase {n}", word, "lost_card | pay | nothing") for n, word in enumerate(typed)]
    queue = write_csv(tmp_path / "queue.csv", "text,action,options", rows)
    stored = cli("label", "--file", queue, "--json").json
    assert [error["line"] for error in stored["errors"]] == [2, 3]
    (found,) = gated(cli, tmp_path, ["lost_card"], ["pay"], None).json["comparisons"]
    assert "the action of 1 label, such as lost_crad" in found["notes"][0]
    assert found["gain"]["requests"]["unlabelled"] == 11


@pytest.mark.parametrize(
    ("old", "right", "is_slip"),
    [
        *(("lost_card", typed, True) for typed in ("lost_crad", "lost_crd", "Lost_cart")),
        ("", "nothign", True),
        ("time", "timer", False),
        ("action1", "action2", False),
        ("alarm.get", "alarm.set", False),
        ("lock_front_door", "unlock_front_door", False),
        ("oil_change_how", "oil_change_when", False),
    ],
)
def test_a_misspelt_label_hides_no_broken_request(cli, tmp_path, old, right, is_slip):
    run = gated(cli, tmp_path, [old, "pay"], ["pay", "pay"], [right, "pay"])
    (found,) = run.json["comparisons"]
    assert (run.code, found["gain"]["requests"]["unlabelled"]) == ((3, 12) if is_slip else (0, 0))
    assert any(f"{right} may be a slip" in note for note in found["notes"]) == is_slip


def test_a_label_that_a_side_picks_is_no_slip(cli, tmp_path):
    run = gated(cli, tmp_path, ["order", "orders"], ["pay", "orders"], ["orders", "orders"])
    assert (run.code, run.json["comparisons"][0]["gain"]["requests"]["unlabelled"]) == (0, 0)


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ("1,hi,a", "1,hi,a 1,hi,b", 1, "new.csv has the id '1' and the text 'hi' 2 times"),
        ("1,hi,b 1,hi,a", "1,hi,b", 1, "old.csv has the id '1' and the text 'hi' 2 times"),
        (",hi,a", ",hi,a ,hi,b", 3, "Keep one run in each file"),
        ("1,hi,a", "2,hi,a 3,hi,b", 3, "Keep one run in each file"),
        ("1,hi,a 1,hi,b", "1,hi,b 1,hi,a", 0, ""),
        ("1,hi,a", "1,hi,a 1,hi,a", 0, ""),
        ("1,hi,a", "1,hi,a 2,hi,b", 0, ""),
        (",hi,a ,hi,b", ",hi,a ,hi,b ,hi,b ,bye,c", 0, ""),
        (",hi,b", ",hi,a ,hi,a", 0, ""),
    ],
)
def test_a_second_run_in_one_file_hides_no_other_pick(cli, tmp_path, old, new, code, said):
    paths = [
        write_csv(tmp_path / name, "id,text,pick", (row.split(",") for row in cells.split()))
        for name, cells in (("old.csv", old), ("new.csv", new))
    ]
    labels = write_csv(tmp_path / "l.csv", "text,label", [("hi", "a")])
    run = cli("compare", *paths, "--labels", labels, "--fail-on", "worse")
    assert (run.code, said in run.out + run.err) == (code, True)


@pytest.mark.parametrize("id_", ["", "1"])
def test_nor_does_it_once_it_is_imported(cli, tmp_path, id_):
    for name, picks in (("old", "a"), ("new", "ab")):
        file = write_csv(tmp_path / f"{name}.csv", "id,text,pick", ((id_, "hi", p) for p in picks))
        cli("import", file, "--experiment", name)
    run = cli("compare", "old", "new", "--fail-on", "worse")
    assert (run.code != 0, "Keep one run in each file" in run.out + run.err) == (True, True)
