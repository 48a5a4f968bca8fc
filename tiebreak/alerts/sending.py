"""Sends each destination what it has not been told, from one node at a time."""

from collections.abc import Callable, Iterator, Sequence

from ingest.retrying import Backoff
from store.alerts import Sent, read_sent, write_sent
from store.leases import lease
from store.protocol import Store
from tiebreak.alerts.alert import Alert, Topics, first_few
from tiebreak.alerts.destinations import Destination, NotDelivered

Check = Callable[[Sent], Topics]

_MOST_AT_ONCE = 5  # of one topic; more than these go as one message
_LONGEST_PAUSE_SECONDS = 300


class Sender:
    def __init__(self, store: Store, destinations: Sequence[Destination], pause: float) -> None:
        self._store = store
        self._backoffs = {to: Backoff(pause, _LONGEST_PAUSE_SECONDS) for to in destinations}
        self._errors: dict[Destination, NotDelivered] = {}

    def send_news(self, look: Callable[[], Check], catch_up: Callable[[], object]) -> None:
        """`look` reads how things stand, as of the last `catch_up`."""
        due = [to for to, backoff in self._backoffs.items() if not backoff.is_waiting()]
        check = look()
        # The lease costs two writes, so it is taken only when something has changed.
        if not (due := [each for each in due if any(self._changes(each, check))]):
            return
        with lease(self._store, "alerts") as won:
            if won:
                catch_up()  # a node that lags must not take back what another has told
                check = look()
                for each in due:
                    self._tell(each, check)

    def raise_outages(self) -> None:
        """Those whose pause is over were tried again, or have nothing left to be told."""
        for destination, error in self._errors.items():
            if self._backoffs[destination].is_waiting():
                raise error

    def _changes(
        self, destination: Destination, check: Check
    ) -> Iterator[tuple[str, frozenset[str], frozenset[str], list[Alert]]]:
        """Each topic that changed: its causes as sent and as they stand, and the new alerts."""
        sent = read_sent(self._store, destination.id)
        for topic, alerts in check(sent).items():
            told = sent.get(topic, frozenset())
            current = frozenset().union(*(each.causes for each in alerts))
            if current != told:
                yield topic, told, current, [each for each in alerts if each.causes - told]

    def _tell(self, destination: Destination, check: Check) -> None:
        try:
            for topic, told, current, news in self._changes(destination, check):
                for alert in news if len(news) <= _MOST_AT_ONCE else [_combined(news)]:
                    destination.send(alert)
                    # Dying here tells it twice. Saving first could lose an abort.
                    told = (told & current) | alert.causes
                    write_sent(self._store, destination.id, topic, told)
                if not news:
                    write_sent(self._store, destination.id, topic, current)
        except NotDelivered as error:
            self._errors[destination] = error
            self._backoffs[destination].failed()
        else:
            self._backoffs[destination].succeeded()


def _combined(alerts: Sequence[Alert]) -> Alert:
    first = alerts[0]
    return Alert(
        f"{first.title}, and {len(alerts) - 1:,} more like it",
        first_few(each.title for each in alerts),
        first.page,
        first.level,
        frozenset().union(*(each.causes for each in alerts)),
    )
