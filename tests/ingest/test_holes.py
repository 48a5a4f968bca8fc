"""Runs of NULs, as a copy-and-truncate rotation or a power cut leaves them."""

import pytest

from tests.shipper.parts import events, stored

MIB = 1024 * 1024


@pytest.mark.parametrize("size", [1, 3, 4, 4096, MIB - 1, MIB + 3, 5 * MIB, 40 * MIB])
def test_every_event_behind_leading_nuls_is_imported(cli, workspace, tmp_path, size):
    (file := tmp_path / "events.jsonl").write_bytes(bytes(size) + events(1, 2) + b"]\n")
    assert [error["line"] for error in cli("import", file, "--json").json["errors"]] == [3]
    assert stored(workspace.store) == ["r1", "r2"]


@pytest.mark.parametrize("size", [512, 40 * MIB])
def test_a_hole_in_a_line_costs_only_the_half_before_it(cli, workspace, tmp_path, size):
    content = events(1) + events(2)[:50] + bytes(size) + events(3) + bytes(512)
    (file := tmp_path / "events.jsonl").write_bytes(content)
    [error] = cli("import", file, "--json").json["errors"]
    assert (error["line"], error["reason"]) == (2, "is not complete JSON: it is cut short")
    assert stored(workspace.store) == ["r1", "r3"]
