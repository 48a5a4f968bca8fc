"""The manual keeps up with the product."""

import re
from pathlib import Path

import pytest
import typer

from tiebreak.cli import app
from tiebreak.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def test_every_command_is_documented():
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if not re.search(rf"(tiebreak |`){name}\b", MANUAL)] == []


def test_every_route_is_documented(api):
    paths = api.get("/openapi.json").json()["paths"]
    assert [path for path in paths if path.partition("/{")[0] not in MANUAL] == []


def test_the_settings_are_those_documented():
    documented = re.findall(r"TIEBREAK_(\w+)", (ROOT / "docs/configuration.md").read_text("utf-8"))
    assert {name.lower() for name in documented} == set(Settings.model_fields)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
