"""Random writes, rotations, truncations, outages and restarts, against a model."""

import gzip
import shutil
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import hypothesis
import psutil
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from ingest.shipper.destination import Undelivered
from ingest.shipper.shipper import Shipper
from tests.shipper.parts import Recorder, append

sessions = st.sampled_from(["a", "b"])
sizes = st.integers(1, 5)


class Flaky(Recorder):
    batches_until_outage = None
    stores_before_failing = False

    def __init__(self):
        super().__init__()
        self.unacknowledged = Counter()

    def deliver(self, batch):
        if self.batches_until_outage == 0:
            if self.stores_before_failing:
                super().deliver(batch)
                self.unacknowledged.update(batch.lines)
            raise Undelivered("down", transient=True)
        if self.batches_until_outage:
            self.batches_until_outage -= 1
        return super().deliver(batch)


class Tailing(RuleBasedStateMachine):
    """The model is the files themselves: what is complete in them at a poll must have arrived."""

    def __init__(self, scratch):
        super().__init__()
        self.root, self.home = Path(mkdtemp(dir=scratch)), Path(mkdtemp(dir=scratch))
        self.destination, self.numbers = Flaky(), count()
        self.written, self.rewritten = set(), Counter()
        self.rest_of_line = {}
        self.restart()

    def file(self, session, suffix=""):
        (self.root / session).mkdir(exist_ok=True)
        path = self.root / session / f"collision-events.jsonl{suffix}"
        path.touch()
        return path

    def new_lines(self, size, ending=b"\n"):
        # All of one length, so that a size or an offset never tells two files apart.
        lines = [b'{"n":%06d}' % next(self.numbers) for _ in range(size)]
        self.written.update(lines)
        return b"".join(line + ending for line in lines)

    def emptied(self, session):
        self.rest_of_line.pop(session, None)
        return self.file(session)

    @rule(session=sessions, size=sizes, ending=st.sampled_from([b"\n", b"\r\n"]))
    def write(self, session, size, ending):
        rest = self.rest_of_line.pop(session, b"")
        append(self.file(session), rest + self.new_lines(size, ending))

    @rule(session=sessions, cut=st.integers(1, 12))
    def write_half_a_line(self, session, cut):
        rest, line = self.rest_of_line.pop(session, b""), self.new_lines(1)
        append(self.file(session), rest + line[:cut])
        self.rest_of_line[session] = line[cut:]

    @rule(session=sessions)
    def rotate_by_renaming(self, session):
        self.file(session, ".1").replace(self.file(session, ".2"))
        self.emptied(session).replace(self.file(session, ".1"))

    @rule(session=sessions)
    def rotate_by_copying(self, session):
        shutil.copy(self.file(session), self.file(session, ".1"))
        self.emptied(session).write_bytes(b"")

    @rule(session=sessions)
    def rotate_by_compressing(self, session):
        self.file(session, ".gz").write_bytes(gzip.compress(self.file(session).read_bytes()))
        self.emptied(session).unlink()

    @rule(session=sessions, kept=st.integers(0, 2), size=st.integers(0, 5))
    def truncate_and_write(self, session, kept, size):
        lines = self.file(session).read_bytes().split(b"\n")[:-1][:kept]
        self.rewritten.update(line.strip() for line in lines)
        start = b"".join(line + b"\n" for line in lines)
        self.emptied(session).write_bytes(start + self.new_lines(size))

    @rule(session=sessions, size=sizes)
    def replace(self, session, size):
        append(self.home / "draft", self.new_lines(size)).replace(self.emptied(session))

    @rule(session=sessions)
    def delete(self, session):
        shutil.rmtree(self.emptied(session).parent)

    @rule()
    def restart(self):
        self.shipper = Shipper(self.root, self.destination, self.home)

    @rule(batches=st.integers(0, 2), stores=st.booleans())
    def poll_into_an_outage(self, batches, stores):
        self.destination.batches_until_outage = batches
        self.destination.stores_before_failing = stores
        with suppress(Undelivered):
            list(self.shipper.poll())
        self.destination.batches_until_outage = None

    @rule()
    def poll(self):
        list(self.shipper.poll())
        for path in self.root.glob("*/*"):
            content = path.read_bytes()
            content = gzip.decompress(content) if path.suffix == ".gz" else content
            complete = {line.strip() for line in content.split(b"\n")[:-1]}
            assert complete <= set(self.destination.lines)

    @invariant()
    def only_whole_lines_arrive(self):
        assert set(self.destination.lines) <= self.written

    @invariant()
    def a_line_is_sent_again_only_for_a_reason(self):
        for line, times in Counter(self.destination.lines).items():
            assert times <= 1 + self.destination.unacknowledged[line] + self.rewritten[line]

    def teardown(self):
        self.poll()
        assert not [f for f in psutil.Process().open_files() if f.path.startswith(str(self.root))]


def test_every_complete_line_arrives_once(tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.shipper.reading.BATCH_LINES", 3)
    # However slow the machine, no rotated file goes quiet and has its half line sent.
    monkeypatch.setattr("ingest.shipper.finding._SETTLED_SECONDS", 3600)
    settings = hypothesis.settings(max_examples=40, stateful_step_count=30)
    run_state_machine_as_test(lambda: Tailing(tmp_path), settings=settings)
