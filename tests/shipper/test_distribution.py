"""deploy/shipper/pyproject.toml. `.ci/package` builds and installs it."""

import subprocess
import sys
import tomllib
from pathlib import Path

from tests.ingest.test_masking import MASKED, SECRET
from tests.shipper.parts import COLLISIONS, append, proxy
from tests.support.events import collision, jsonl

ROOT = Path(__file__).parents[2]
FULL, SMALL = (
    tomllib.loads((folder / "pyproject.toml").read_text())
    for folder in (ROOT, ROOT / "deploy/shipper")
)


def test_it_is_the_same_release_with_fewer_dependencies():
    assert SMALL["project"]["version"] == FULL["project"]["version"]
    assert set(SMALL["project"]["dependencies"]) < set(FULL["project"]["dependencies"])


def test_its_files_alone_mask_and_ship_without_the_large_libraries(tmp_path, root, api):
    for pattern in SMALL["tool"]["hatch"]["build"]["hooks"]["custom"]["sources"]:
        for file in ROOT.glob(pattern):
            append(tmp_path / "site" / file.relative_to(ROOT), file.read_bytes())
    append(root / COLLISIONS, jsonl(collision(request=text) for text in MASKED))
    absent = [
        "ahocorasick_rs",
        "analytics",
        "backports",
        "polars",
        "rich",
        "store",
        "typer",
        "backports.zstd",
    ]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "from tiebreak.shipper.command import ship; ship(sys.argv[1:])"
    )
    with proxy(api) as server:
        command = [sys.executable, "-c", script, root, "--to", server.url, "--once"]
        printed = subprocess.check_output(command, cwd=tmp_path / "site", text=True)
    assert printed.startswith(f"{len(MASKED)} accepted")
    assert [SECRET.encode() in body for _, body in server.seen] == [False]
