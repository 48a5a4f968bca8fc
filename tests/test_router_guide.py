"""The guide for routers, followed to the letter with the real semantic-router."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.processes import environment, need

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/routers.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_its_python_writes_records_that_are_accepted(cli, tmp_path):
    assert blocks("python")[0] == (ROOT / "examples/router/route_log.py").read_text("utf-8")
    subprocess.run([sys.executable, "-c", "\n".join(blocks("python"))], cwd=tmp_path, check=True)
    assert cli("import", tmp_path / "routes.jsonl", "--json").json["accepted"] == 2


def test_its_commands_lead_from_hold_to_promote(home, tmp_path):
    need((ROOT / ".tools/router").is_dir(), "the example's environment, from `make .tools/router`")
    for name in (".tools", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", blocks("sh")[-1]],
        cwd=tmp_path,
        env=environment(home) | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^(Hold|Promote|Abort) by-score", done.stdout, re.M) == ["Hold", "Promote"]
    assert "@config" not in done.stdout
