"""Tails TypeAgent's files on the service's own machine, with the shipper's code."""

import logging

from formats.decoding import decode_block
from formats.framing import Block
from ingest.intake import Outcome, take
from ingest.shipper.destination import Batch
from ingest.shipper.shipper import POLL_SECONDS, Shipper
from store.protocol import Store
from tiebreak.jobs.job import Job, JobContext

log = logging.getLogger(__name__)


class OwnStore:
    """The shipper's destination where no network lies between."""

    def __init__(self, store: Store) -> None:
        self.name = store.location
        self._store = store

    def deliver(self, batch: Batch) -> Outcome:
        outcome = Outcome()
        for decoded in decode_block(Block(batch.first_line, batch.body())):
            outcome.add(take(self._store, decoded, None, batch.source))
        return outcome


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    if settings.watch is None:
        return []
    destination = OwnStore(context.workspace.store)
    shipper = Shipper(settings.watch, destination, settings.home)

    def poll() -> None:
        reported = shipper.unreadable
        for outcome in shipper.poll(context.stopping.is_set):
            context.records_arrived("watch", outcome)
        for path, why in shipper.unreadable.items() - reported.items():
            log.warning("a watched file was skipped", extra={"file": str(path), "cause": why})

    return [Job("watch", POLL_SECONDS, poll)]
