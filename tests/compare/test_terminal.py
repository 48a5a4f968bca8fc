"""A newcomer's first minute, through a real terminal."""

import csv
import os
import pty
import re
import subprocess
import termios
from pathlib import Path

from tests.compare.sides import write_csv
from tests.support.processes import command, environment

EXAMPLES = Path(__file__).parents[2] / "examples"


class Terminal:
    def __init__(self, home, *args):
        self._screen, theirs = pty.openpty()
        settings = environment(home) | {"NO_COLOR": "1", "TERM": "dumb", "COLUMNS": "120"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(command(*args), env=settings, **streams)
        os.close(theirs)

    def until(self, pattern=r"\0"):
        """What is printed until the pattern, or the end."""
        text = b""
        while not re.search(pattern.encode(), text):
            try:
                text += os.read(self._screen, 65536)
            except OSError:
                break
        return text.decode().replace("\r", "")

    def press(self, keys):
        """Once the program reads single keys: switching to that drops what was typed before."""
        while len(keys) == 1 and termios.tcgetattr(self._screen)[3] & termios.ICANON:
            os.sched_yield()
        os.write(self._screen, keys.encode())

    def end(self):
        text = self.until()
        os.close(self._screen)
        assert self.process.wait() == 0
        return text


def test_compare_offers_a_blind_review_and_ends_with_the_answer(home):
    with (EXAMPLES / "labels.csv").open() as file:
        right = dict(csv.reader(file))
    terminal = Terminal(home, "compare", EXAMPLES / "old.csv", EXAMPLES / "new.csv")
    assert terminal.until(r"\[Y/n\]").startswith("The picks differ on 43 of 110 requests. Review")
    terminal.press("y\n")
    while "You can stop" not in (screen := terminal.until("q quit|see the result|against")):
        if "against" in screen:
            break
        assert not re.search("fixed|broke\\b|Better|old.csv|new.csv", screen.rpartition("”")[2])
        action = right[re.findall("“(.*)”", screen)[-1]].replace("nothing", "Do nothing")
        if not (offered := re.search(rf"(\w)  {action}\n", screen)):
            terminal.press("/")
            terminal.until("name")
            terminal.press(f"{action[:-2]}\n")
            offered = re.search(rf"(\w)  {action}\n", terminal.until("q quit"))
        terminal.press(offered[1])
    else:
        screen += terminal.until("see the result") if "see the result" not in screen else ""
        terminal.press(" ")
    assert re.search(r"Better by .* but it breaks report_lost_card", screen + terminal.end())


def test_undo_takes_a_label_back_and_none_keeps_what_was_shown(home, cli, tmp_path):
    file = write_csv(tmp_path / "f.csv", "text,a,b", ((f"\x1b[2J{n}", "x", "y") for n in range(12)))
    sides = (file, "--old", "a", "--new", "b")
    terminal = Terminal(home, "review", *sides)
    for key in "uzsznq":
        assert "\x1b[2J" not in terminal.until("q quit")
        terminal.press(key)
    assert "Undecided" in terminal.end()
    (label,) = cli("labels", "--json").json["labels"]
    assert (label["kind"], label["options"]) == ("none", ["nothing", "x", "y"])
    assert "\x1b" not in Terminal(home, "review", *sides, "--csv").end()
