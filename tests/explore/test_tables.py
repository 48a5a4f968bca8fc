import csv
import json
from datetime import UTC, datetime
from io import BytesIO, StringIO

import polars as pl
import pytest

from analytics.public.columns import TABLES, TYPES
from queries.export import csv_text
from queries.sql.runner import list_queries
from tests.explore.shapes import action, phrase, probe_run, scan, tie
from tests.support.events import envelope, logged, request
from tests.support.local import load

NOON = datetime(2026, 5, 11, 12, tzinfo=UTC)
RECORDS = [
    logged(tie(0, "a.x", action("b.x", score=-0.02), request="=1+1", elapsedMs=1)),
    logged(tie(1, "b.y", "a.y", "a.z", chosen=action("a.y"), elapsedMs=3)),
    logged(tie(2, "a.x", "c.x", tag="x/'y", kind="llmSelect", classifier=None), tester="bob"),
    request(0, "r0"),
    envelope("userFeedback", 9, requestId="r1", rating="down", category="wrong-agent"),
    scan({"a|b": "go"}),
    probe_run(phrase("go", "a.x", "b.x", 0.1), phrase("stop", "a.y", None, None, error="down")),
]
FIRST, SECOND = "2026-05-11T12:00:00.000Z", "2026-05-11T12:00:00.001Z"
ANSWERS = {
    "classifiers": [["E1.2", "grammarMatch", "distinctActions", 2, 2]],
    "collision-rate": [
        ["E1.2", "fuzzy", 1, 0, 0],
        ["E1.2", "grammarMatch", 1, 1, 1],
        ["E1.2", "llmSelect", 1, 0, 0],
    ],
    "divergence": [["E1.2", "grammarMatch", "first-match", 2, 1, 0.5]],
    "events-by-point": [["E1.2", "grammarMatch", "first-match", 2, 2]],
    "experiments": [["E1.2", 2, 1, 1]],
    "latency-by-point": [["E1.2", "grammarMatch", 2, 1, 3, 3]],
    "misroutes": [["E1.2", "pause", "a", "y", 1]],
    "schema-pairs": [["grammarMatch", "a", "b", False, 2, FIRST, SECOND]],
    "testers-by-experiment": [["ada", "E1.2", 1, 2, FIRST, SECOND]],
}


@pytest.fixture
def loaded(workspace):
    load(workspace, RECORDS)


def test_each_named_query_gives_the_same_rows_on_the_cli_and_the_api(api, cli):
    assert [each.name for each in list_queries().queries] == list(ANSWERS)
    assert [api.get(f"/v1/queries/{name}").json()["rows"] for name in ANSWERS] == [[]] * 9
    load(api.workspace, RECORDS)
    for name, rows in ANSWERS.items():
        printed = cli("query", name, "--experiment", "E1.2", "--json").json
        assert printed["rows"] == rows
        assert printed == api.get(f"/v1/queries/{name}?experiment=E1.2").json()
    assert cli("query", "--json").json == api.get("/v1/queries").json()
    assert cli("tables", "--json").json == api.get("/v1/tables").json()


def test_over_http_a_users_text_is_only_ever_a_value(api):
    load(api.workspace, RECORDS)
    found = api.get("/v1/queries/classifiers", params={"experiment": "x/'y"}).json()
    assert found["rows"] == [["x/'y", "llmSelect", None, 1, 1]]
    for path in ("queries/select 1", "queries/..%2Frunner.py", "tables/copies/export", "sql"):
        assert api.get(f"/v1/{path}").status_code == 404
    assert api.get("/v1/queries/classifiers?limit=1").json()["truncated"]


def test_every_table_exports_its_documented_columns_in_every_format(api):
    def download(name, format):
        return api.get(f"/v1/tables/{name}/export", params={"format": format}).content

    schemas = {name: {c.name: TYPES[c.type] for c in TABLES[name].columns} for name in TABLES}
    for name, schema in schemas.items():
        assert pl.read_parquet(BytesIO(download(name, "parquet"))).schema == schema
    load(api.workspace, RECORDS)
    sizes = (3, 3, 7, 5, 1, 3, 0, 4, 0, 10, 1, 2)
    for (name, schema), size in zip(schemas.items(), sizes, strict=True):
        frame = pl.read_parquet(BytesIO(download(name, "parquet")))
        assert (frame.schema, len(frame)) == (schema, size)
        assert not size or "timestamp" not in schema or frame["timestamp"].min() == NOON
        heading, *rows = csv.reader(StringIO(download(name, "csv").decode()))
        assert (heading, len(rows)) == (list(schema), size)
        lines = download(name, "jsonl").splitlines()
        assert [list(json.loads(line)) for line in lines] == [list(schema)] * size
    ids = pl.read_parquet(BytesIO(download("collisions", "parquet")))["event_id"]
    assert set(ids) == {each["id"] for each in api.get("/v1/events").json()["events"]}
    assert api.get("/v1/queries/misroutes/export").text.endswith("E1.2,pause,a,y,1\r\n")


def test_the_commands_that_the_manual_points_to_list_every_column_and_query(cli):
    words = iter(cli("tables").out.replace(":", " ").split())
    for table in TABLES.values():  # each search goes on from the last, so the order counts too
        names = [table.name, *(each.name for each in table.columns)]
        assert [name for name in names if name not in words] == []
    queries = cli("query").out.split()
    assert [name for name in ANSWERS if name not in queries] == []


def test_csv_is_safe_for_spreadsheets_and_other_formats_are_untouched(loaded, cli, tmp_path):
    sql = """SELECT request AS "@r", score FROM collisions JOIN candidates USING (event_id)
        WHERE score < 0"""
    assert cli("sql", sql, "--format", "csv").out == "'@r,score\r\n'=1+1,-0.02\r\n"
    cli("sql", sql, "--out", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"@r": "=1+1", "score": -0.02}


def test_the_writer_of_small_tables_is_as_safe():
    cells = ["=1+1", -0.02, "-0.02", " +x", "\tx", "a,\n=b", None, NOON]
    _, row = csv.reader(StringIO(csv_text(["h"] * 8, [cells]), newline=""))
    assert row == ["'=1+1", "-0.02", "'-0.02", "' +x", "'\tx", "a,\n=b", "", FIRST]


def test_sql_from_a_file_as_windows_saves_it(loaded, cli, tmp_path):
    path = tmp_path / "own.sql"
    path.write_bytes(b"\xef\xbb\xbf-- mine\r\nSELECT ARRAY_AGG(tier) AS t FROM scan_pairs;\r\n")
    assert cli("sql", "--file", path, "--json").json["rows"] == [[[1]]]
    assert cli("sql", "--file", path, "--format", "csv").out == "t\r\n[1]\r\n"
    path.write_text("SELECT 1", encoding="utf-16")
    assert "save the file as UTF-8" in cli("sql", "--file", path).err


@pytest.mark.parametrize(
    "sql", ["SELEC", "SELECT CAST(request AS INT) FROM collisions", "DROP TABLE pairs"]
)
def test_bad_sql_is_explained_and_leaves_an_earlier_export(loaded, cli, tmp_path, sql):
    out = tmp_path / "kept.csv"
    out.write_text("earlier")
    run = cli("sql", sql, "--out", out)
    assert (run.code, out.read_text()) == (1, "earlier")
    assert run.err.startswith("error: the SQL")
    assert list(tmp_path.glob(".*")) == []


def test_export_takes_its_format_from_the_file_name(loaded, cli, tmp_path):
    cli("export", "collisions", "--since", SECOND, "--out", tmp_path / "out.parquet")
    assert sorted(pl.read_parquet(tmp_path / "out.parquet")["request_id"]) == ["r1", "r2"]
    assert cli("export", "requests").out.startswith("timestamp,experiment,")
    assert cli("export", "requests", "--out", tmp_path / "out.xlsx").code == 2
    assert "the tables are routes" in cli("export", "events").err
