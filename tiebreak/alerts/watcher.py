"""One node's round of checks."""

import socket
from contextlib import suppress

from analytics.traces.inputs import load_policy
from formats.times import now_ms
from store.alerts import failing_jobs
from store.protocol import StoreUnavailable
from tiebreak.alerts.alert import Alert
from tiebreak.alerts.checks import check_jobs, check_retries, check_rollout
from tiebreak.alerts.destinations import Destination, NotDelivered, destinations
from tiebreak.alerts.sending import Check, Sender
from tiebreak.jobs.job import JobContext

JOB = "alerts"
STORE_DOWN_MS = 60_000  # longer than a failover


class Watcher:
    def __init__(self, context: JobContext) -> None:
        settings, self._context, self._workspace = context.settings, context, context.workspace
        self._destinations = destinations(settings)
        self._sender = Sender(self._workspace.store, self._destinations, settings.refresh_seconds)
        self._policy = load_policy(settings.retry_policy) if settings.retry_policy else None
        self._node = f"{socket.gethostname()}:{settings.port}:{settings.home}"
        self._down_since: int | None = None
        self._told_of_outage: set[Destination] = set()

    def run(self) -> None:
        """Failing jobs come first, and need no refresh, since that may be what fails."""
        workspace, settings = self._workspace, self._context.settings
        try:
            workspace.store.ping()
        except StoreUnavailable:
            self._tell_of_outage()
            raise
        if self._down_since is not None:  # the other jobs get a turn to recover
            self._down_since, self._told_of_outage = None, set()
            return
        self._sender.send_news(self._jobs, lambda: None)
        workspace.refresh()
        self._sender.send_news(lambda: check_rollout(workspace, now_ms()), workspace.refresh)
        if policy := self._policy:
            hours = settings.retry_window_hours
            self._sender.send_news(
                lambda: check_retries(workspace, policy, hours), workspace.refresh
            )
        self._sender.raise_outages()

    def _jobs(self) -> Check:
        own = {job: cause for job, cause in self._context.failures.copy().items() if job != JOB}
        return check_jobs(failing_jobs(self._workspace.store, self._node, own, now_ms()))

    def _tell_of_outage(self) -> None:
        """Without the store, nodes cannot agree on who tells. Each does, once."""
        self._down_since = self._down_since or now_ms()
        if now_ms() - self._down_since < STORE_DOWN_MS:
            return
        title = f"Tiebreak on {socket.gethostname()} cannot reach its store"
        lines = ["It takes no events, and sends no other alert, until the store is back."]
        for each in set(self._destinations) - self._told_of_outage:
            with suppress(NotDelivered):
                each.send(Alert(title, lines, "/readyz", "failure"))
                self._told_of_outage.add(each)
