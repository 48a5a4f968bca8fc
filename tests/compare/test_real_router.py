"""A real embedding router, on requests that people wrote and labelled."""

import json

import pytest

pytestmark = pytest.mark.interop


def test_the_counts_are_those_of_a_separate_reading_of_the_rules(cli, shared_data):
    folder = shared_data / "router"
    expected = json.loads((folder / "expected.json").read_text())["gain"]
    cli("import", folder / "routes.jsonl.gz")
    assert cli("label", "--file", folder / "labels.csv").code == 0
    asked = {(name,): gain for name, gain in expected["flips"].items()}
    for name, gain in expected["whatIfOnControl"].items():
        strategy, _, order = name.partition(" ")
        asked["control", "--strategy", strategy, "--priority", order] = gain
    for sides, wanted in asked.items():
        (found,) = cli("compare", *sides, "--json").json["comparisons"]
        # That reading compared only the routes that collided.
        assert found["divergence"]["of"] == wanted["requests"].pop("compared")
        assert found["gain"]["requests"].pop("compared") > found["divergence"]["of"]
        assert [found["gain"][key] for key in ("phrases", "requests")] == [
            wanted[key] for key in ("phrases", "requests")
        ]


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("smoke-test", "Undecided"),
        ("abstains", "Worse by"),
        ("declines", "Better by"),
    ],
)
def test_routers_that_were_once_misjudged(cli, shared_data, name, sentence):
    cli("import", next((shared_data / "faults/routes").glob(f"{name}.jsonl*")))
    assert cli("label", "--file", shared_data / f"faults/routes/{name}-labels.csv").code == 0
    assert cli("compare", "--json").json["comparisons"][0]["gain"]["sentence"].startswith(sentence)
