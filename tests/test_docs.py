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
    documented = re.findall(r"TIEBREAK_(\w+)", (ROOT / "docs/reference.md").read_text("utf-8"))
    assert {name.lower() for name in documented} == set(Settings.model_fields)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_page_and_image_is_linked_to():
    files = [*(ROOT / "docs").glob("*.md"), *(ROOT / "docs/images").iterdir()]
    assert [file.name for file in files if f"/{file.name})" not in MANUAL] == []


def test_the_pages_that_other_files_name_exist():
    folders = ("analytics", "deploy", "examples", "formats", "ingest", "queries", "tiebreak")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    written = (file for file in files if file.suffix in (".py", ".html", ".yml", ".yaml", ".toml"))
    text = "\n".join(file.read_text("utf-8") for file in [*written, ROOT / "docker-compose.yml"])
    named = re.findall(r"docs/[a-z-]+\.md", text)
    assert {path for path in named if not (ROOT / path).exists()} == set()


def test_the_readme_shows_what_its_first_command_prints(cli, monkeypatch):
    console = re.search(r"```console\n\$ tiebreak (.*?)\n(.*?)```", MANUAL, re.DOTALL)
    command, shown = console.groups()
    monkeypatch.chdir(ROOT)
    printed = " ".join(cli(*command.split()).out.split())
    parts = (re.escape(" ".join(part.split())) for part in shown.split("…"))
    assert re.fullmatch(".*".join(parts), printed)


def test_the_example_plan_is_accepted(cli, tmp_path):
    (plan,) = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    (tmp_path / "plan.toml").write_text(plan, "utf-8")
    assert cli("plan", "apply", tmp_path / "plan.toml").code == 0
