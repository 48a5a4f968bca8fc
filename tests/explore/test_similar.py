import gzip
import json
import struct
from base64 import b64encode
from hashlib import sha256
from io import BytesIO
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.review.labelling import record_labels
from analytics.typeagent.similarity.clusters import complete_linkage
from formats.framing import HEAD_BYTES, is_json_lines
from formats.labels import LabelRow
from tests.explore.shapes import (
    neighborhoods,
    phrase,
    probe_run,
    saved,
    similarity_scan,
    tie,
    translated,
    translation_run,
)
from tests.support.local import ingest, load

SCAN = similarity_scan(
    {
        "a.x|b.x": {"desc": 0.9, "nameShape": 0.95},
        "a.x|c.x": {"params": 0.85, "nameShape": 0.3},
        "b.x|c.x": {"desc": 0.2, "agentContext": 0.88, "nameShape": 0.6},
        "c.x|d.x": {"desc": 0.86, "combined": 0.99},
        "a.y|d.x": {"desc": 0.849999, "nameShape": 0.9},
    },
    entries=["e.x"],
)


def scores(pairs):
    return {f"{each['a']}|{each['b']}": each["score"] for each in pairs}


def cache(**vectors):
    """Of the `desc` texts, by action name with `_` for the dot."""
    texts = {f"desc\nabout {name.replace('_', '.')}": each for name, each in vectors.items()}
    return [
        [
            f"desc:{sha256(text.encode()).hexdigest()[:16]}",
            b64encode(struct.pack(f"<{len(each)}f", *each)).decode(),
        ]
        for text, each in texts.items()
    ]


def test_pairs_and_clusters_of_a_strategy(cli, tmp_path):
    path = saved(tmp_path, "scan.json", SCAN)
    result = cli("similar", path, "--json").json
    assert list(scores(result["pairs"]).items()) == [
        *(("a.x|b.x", 0.9), ("b.x|c.x", 0.88), ("c.x|d.x", 0.86), ("a.x|c.x", 0.85)),
    ]
    assert [each["members"] for each in result["clusters"]] == [["a.x", "b.x", "c.x"]]
    assert (result["counts"]["harmless"], result["counts"]["untested"]) == (0, 4)
    by_name = cli("similar", path, "--strategy", "name-shape", "--threshold", "0.9", "--json").json
    assert scores(by_name["pairs"]) == {"a.x|b.x": 0.95, "a.y|d.x": 0.9}
    assert cli("similar", path, "--threshold", "85").code == 2


@given(st.lists(st.sampled_from(list(combinations(range(7), 2))), unique=True))
def test_clusters_follow_the_definition(pairs):
    clusters = [{each} for each in range(7)]
    for pair in pairs:
        a, b = (next(own for own in clusters if each in own) for each in pair)
        if a is not b and all((min(x, y), max(x, y)) in pairs for x in a for y in b):
            a |= b
            clusters.remove(b)
    expected = sorted(sorted(each) for each in clusters if len(each) > 1)
    assert sorted(map(sorted, complete_linkage(pairs))) == expected


def test_each_pair_says_where_it_was_confused(api, cli):
    events = [tie(0, "b.XAction", "a.x", request="go"), tie(1, "a.x", "c.x", kind="static")]
    probed = probe_run(phrase("one", "a.x", "b.XAction", 0.1), phrase("two", "c.x", "c.x", 0.1))
    by_model = translation_run(translated("three", "d.x", "a.y", "MISROUTE"))
    known = neighborhoods("e.x>a.x", "e.x>a.x", "a.x>a.y", "a.x>gone.x")
    load(api.workspace, [SCAN, *events, probed, by_model, known])
    result = cli("similar", "--json").json
    assert result == api.get("/v1/similar").json()
    assert result["counts"] == {
        "flagged": 4,
        "confused": 1,
        "harmless": 2,
        "untested": 1,
        "unforeseen": 2,
    }
    first = result["pairs"][0]
    assert (first["runtime"], first["probe"], first["samples"]) == (1, 1, ["go", "one"])
    assert [
        (it["score"], it["languageModel"], it["bestStrategy"]) for it in result["unforeseen"]
    ] == [
        (None, 2, None),
        (0.849999, 1, "name-shape"),
    ]
    assert result["leftOut"] == {"notScanned": 1, "withinSchema": 1}
    assert "0.849" in cli("similar").out


def test_calibration(api, cli, tmp_path):
    load(api.workspace, [SCAN])
    assert cli("calibrate", "--json").json["best"] is None
    known = neighborhoods("b.x>a.x", "a.x>b.x", "d.x>a.y", "e.x>a.x", kind="misrouteEdges")
    result = cli("calibrate", "--against", saved(tmp_path, "n.json", known), "--json").json
    curves = {each["strategy"]: each for each in result["curves"]}
    assert (result["confused"], len(curves)) == (3, 6)
    assert [
        (it["threshold"], it["flagged"], it["hits"]) for it in curves["balanced"]["points"][6:]
    ] == [
        *((0.8, 5, 2), (0.85, 4, 1), (0.9, 1, 1), (0.95, 0, 0)),
    ]
    assert curves["balanced"]["averagePrecision"] == pytest.approx((1 / 1 + 2 / 5 + 0) / 3)
    assert [result["best"][key] for key in ("strategy", "threshold", "f1")] == [
        "name-shape",
        0.9,
        0.8,
    ]
    load(api.workspace, [known])
    assert result == api.get("/v1/calibration").json()
    assert result == api.get("/v1/calibration?against=newest").json()
    assert "it flags 2 pairs to find 2 of the 3 confused" in cli("calibrate").out


def test_a_label_shows_a_wrong_pick(workspace, cli):
    said = {"louder": "b.x", "softer": "a.x", "hm": "unclear"}
    load(workspace, [SCAN, *(tie(n, "a.x", "b.x", request=text) for n, text in enumerate(said))])
    record_labels(workspace, [LabelRow(*label) for label in said.items()], "ada")
    first = cli("similar", "--json").json["pairs"][0]
    assert (first["runtime"], first["review"]) == (3, 1)


def test_calibration_against_a_spreadsheet(workspace, cli, tmp_path):
    load(workspace, [SCAN])
    rows = (
        "Pairs\r\nConfused;A;B\r\nTRUE; b.x ;a.x\r\n\r\nno;a.x;c.x\r\n1;a.x;gone.x\r\n;c.x;d.x\r\n"
    )
    (path := tmp_path / "pairs.csv").write_bytes(rows.encode("utf-8-sig"))
    result = cli("calibrate", "--against", path, "--json").json
    assert (result["confused"], result["default"]["hits"], result["leftOut"]["notScanned"]) == (
        1,
        1,
        1,
    )
    path.write_text("a,b,confused\na.x,b.x,maybe\n")
    assert "pairs.csv:2: confused is 'maybe'" in cli("calibrate", "--against", path).err


def test_siblings_are_scored_from_the_cache(api, cli, tmp_path):
    scan = similarity_scan({"a.x|b.x": {"desc": 0.6}}, entries=["a.y", "a.z"])
    load(api.workspace, [scan, neighborhoods("a.x>a.y")])
    assert cli("similar", "--within-schema").code == 2
    path = saved(tmp_path, "e.json", cache(a_x=(1, 0), b_x=(0.6, 0.8), a_y=(0.96, -0.28)))
    run = cli("similar", "--within-schema", "--embeddings", path, "--threshold", "0.3", "--json")
    expected = {"a.y|a.x": 0.96, "a.x|b.x": 0.6, "a.y|b.x": 0.352}
    assert scores(run.json["pairs"]) == pytest.approx(expected)
    assert run.json["pairs"][0]["confused"]
    assert "lacks vectors of 1 action, such as a.z" in run.json["warnings"][0]
    assert cli("import", path, "--json").json["accepted"] == 3
    assert (
        api.get("/v1/similar?withinSchema=true&threshold=0.3").json()["pairs"] == run.json["pairs"]
    )


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (cache(a_x=(1, 0), b_x=(0.6, 0.8, 0, 0)), "differ in length: [1] has 4 numbers"),
        (cache(a_x=(1, 0), b_x=(float("nan"), 0)), "[1] has the length nan, not 1"),
        ([*cache(a_x=(1, 0)), ["desc:0123456789abcdef", "?"]], "[1]: expected"),
        (cache(a_x=(1, 0), b_x=(0, 1)), "another embedding model"),
        (cache(z_z=(1, 0)), "no vector of the scan's actions"),
    ],
)
def test_a_cache_that_cannot_be_trusted_is_refused(cli, tmp_path, vectors, cause):
    scan = saved(tmp_path, "scan.json", similarity_scan({"a.x|b.x": {"desc": 0.6}}))
    run = cli(
        "similar", scan, "--within-schema", "--embeddings", saved(tmp_path, "e.json", vectors)
    )
    assert (run.code, run.out) == (1, "")
    assert cause in run.err


def test_a_scan_is_stored_once_however_it_is_saved(cli, tmp_path):
    pretty = json.dumps(SCAN, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig")
    (tmp_path / "scan.json.gz").write_bytes(gzip.compress(pretty))
    (tmp_path / "line.json").write_text(json.dumps(SCAN) + "\n")
    outcome = cli("import", tmp_path / "scan.json.gz", tmp_path / "line.json", "--json").json
    assert (outcome["accepted"], outcome["duplicates"]) == (6, 6)
    (listed,) = cli("scans", "--json").json["similarityScans"]
    assert (listed["name"], listed["rows"]) == ("scan.json.gz", 6)


def test_a_long_scan_on_one_line_is_never_taken_for_json_lines():
    start = b'{"scan": {"note": "'.ljust(HEAD_BYTES - 1, b"x")
    assert not is_json_lines(BytesIO(start + b'}"}}'))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("old", "new", "stored", "reason"),
    [
        ("0.86", '"high"', 6, "scan.pairs[3]: scores.desc: expected float"),
        ("0.86", "NaN", 6, "scan.pairs[3]: scores.desc: expected float"),
        ("0.86", "86", 6, "scan.pairs[3]: scores.desc: expected float <= 1.001"),
        ('"y"', '"z"', 6, "scan.pairs[4]: keyA is a.y, which is not in scan.entries"),
        ('"pairs"', '"pears"', 0, "scan.pairs is missing"),
        ("0.86", "0..86", 0, "is not valid JSON"),
    ],
)
def test_a_fault_is_named_with_its_place(workspace, indent, old, new, stored, reason):
    outcome = ingest(workspace.store, json.dumps(SCAN, indent=indent).replace(old, new, 1).encode())
    assert outcome.accepted == stored
    assert reason in outcome.errors[0].reason


@pytest.mark.interop
@pytest.mark.parametrize("name", ["similar.json.gz", "similar-small.json.gz"])
def test_typeagents_own_pairs_and_clusters(cli, shared_data, name):
    def full(key):
        return f"{key['schemaName']}.{key['actionName']}"

    path = shared_data / "typeagent" / name
    theirs = json.loads(gzip.decompress(path.read_bytes()))["applied"][0]
    ours = cli("similar", path, "--json").json
    assert list(scores(ours["pairs"]).items()) == [
        (f"{full(it['keyA'])}|{full(it['keyB'])}", it["aggregateScore"]) for it in theirs["pairs"]
    ]
    assert [it["members"] for it in ours["clusters"]] == [
        list(map(full, it["members"])) for it in theirs["clusters"]
    ]


@pytest.mark.interop
def test_the_real_cache_and_neighbourhoods(cli, shared_data):
    folder = shared_data / "typeagent"
    small = (folder / "similar-small.json.gz", "--embeddings", folder / "embeddings-small.json.gz")
    used = cli("similar", *small, "--within-schema", "--json").json["embeddings"]
    pairs = json.loads(gzip.decompress(small[0].read_bytes()))["scan"]["pairs"]
    assert (used["checked"], used["lacking"]) == (sum(len(it["scores"]) for it in pairs), [])
    assert used["largestDifference"] < 1e-9
    assert cli("import", folder / "similar.json.gz", folder / "neighborhoods.json.gz").code == 0
    result = cli("calibrate", "--json").json
    found = {it["strategy"]: (it["flagged"], it["hits"]) for it in result["atDefaultThreshold"]}
    assert (result["confused"], found["balanced"], found["name-shape"]) == (93, (250, 18), (15, 11))
