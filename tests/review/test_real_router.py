"""A real embedding router, on requests that people wrote and labelled."""

import json

import pytest

from analytics.review.labelling import record_labels, rows_of_file
from analytics.review.picks import Selection
from analytics.what_if.analysis import what_if
from analytics.what_if.flips import flips_and_gain
from ingest.files import import_file

pytestmark = pytest.mark.interop


def test_the_gains_are_those_of_a_separate_reading_of_the_rules(workspace, shared_data):
    folder = shared_data / "router"
    expected = json.loads((folder / "expected.json").read_text())["gain"]
    import_file(workspace.store, folder / "routes.jsonl.gz", None)
    rows = rows_of_file((folder / "labels.csv").read_bytes(), "labels.csv")
    stored = record_labels(workspace, rows, "ann")
    assert (stored.accepted, stored.rejected) == (len(rows), 0)

    def gain(result):
        return result.gain.model_dump(include={"verdict", "phrases", "requests"})

    for experiment, wanted in expected["flips"].items():
        assert gain(flips_and_gain(workspace, Selection(experiment))) == wanted
    for name, wanted in expected["whatIfOnControl"].items():
        strategy, *order = name.split()
        assert gain(what_if(workspace, Selection("control", strategy, tuple(order)))) == wanted
