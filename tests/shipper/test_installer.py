"""deploy/shipper/install.sh, with stand-ins for the service managers."""

import configparser
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from formats.records import Collection
from tests.shipper.parts import COLLISIONS, append, events, stored
from tests.support.processes import environment, eventually, running

INSTALLER = Path(__file__).parents[2] / "deploy/shipper/install.sh"
TESTER = "O'Neil $HOME \\n"


def systemd_command(user):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(user / ".config/systemd/user/tiebreak-shipper.service")
    return shlex.split(unit["Service"]["ExecStart"].replace("%h", str(user)))


def launchd_command(user):
    agent = user / "Library/LaunchAgents/tiebreak-shipper.plist"
    return plistlib.loads(agent.read_bytes())["ProgramArguments"]


@pytest.mark.parametrize(
    ("system", "installed_command", "started"),
    [("Linux", systemd_command, "enable --now"), ("Darwin", launchd_command, "bootstrap")],
)
def test_what_it_installs_ships(tmp_path, home, api, system, installed_command, started):
    user, programs = tmp_path / "a user", tmp_path / "bin"
    (user / "Library/Logs").mkdir(parents=True)
    for name, script in {
        "uname": f"echo {system}",
        "systemctl": 'echo "$@"',
        "launchctl": 'echo "$@"',
        "tiebreak": f'exec {shlex.quote(sys.executable)} -m tiebreak "$@"',
    }.items():
        append(programs / name, f"#!/bin/sh\n{script}\n".encode()).chmod(0o755)
    env = environment(home) | {"HOME": str(user), "XDG_CONFIG_HOME": ""}
    env |= {"XDG_DATA_HOME": "", "NO_PROXY": "127.0.0.1"}
    env["PATH"] = f"{programs}:{env['PATH']}"

    def install(*args):
        return subprocess.check_output(["sh", INSTALLER, *args], env=env, text=True)

    assert started in install("--to", str(api.base_url), "--tester", TESTER)
    launcher = user / ".config/tiebreak/ship"
    assert launcher.stat().st_mode & 0o077 == 0
    assert "NO_PROXY='127.0.0.1'" in launcher.read_text()
    append(user / ".typeagent" / COLLISIONS, events(1))
    with running(installed_command(user), env={"HOME": str(user)}):
        eventually(lambda: stored(api.workspace.store))
    assert [record.uploader for record in api.workspace.store.scan(Collection.EVENTS)] == [TESTER]
    checked = subprocess.run(["sh", INSTALLER, "--check"], env=env, capture_output=True, text=True)
    assert f"as {TESTER}" in checked.stdout
    install("--remove")
    assert not launcher.exists()
