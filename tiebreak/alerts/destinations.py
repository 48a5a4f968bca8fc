"""The Apprise URLs of TIEBREAK_NOTIFY. Each is a secret, so no error or log repeats one."""

import logging
import socket
from hashlib import sha256

import apprise
import msgspec
from apprise.utils.parse import parse_urls

from formats.cleaning import clean_text
from formats.errors import BadInput, TiebreakError
from formats.result import Result
from store.opening import unquoted
from tiebreak.alerts.alert import Alert
from tiebreak.settings import Settings

_TIMEOUT_SECONDS = 30

# Its warnings can quote a URL or a server's answer.
logging.getLogger("apprise").propagate = False


class NotDelivered(TiebreakError):
    def __init__(self, destination: str, detail: str) -> None:
        super().__init__(f"{destination} did not take the alert")
        self.detail = detail  # Apprise's own words, for the terminal of whoever set the URL


class Delivery(Result):
    destination: str
    failure: str | None


class Deliveries(Result):
    destinations: list[Delivery]


class Destination:
    def __init__(self, url: str, number: int, dashboard: str) -> None:
        asset = apprise.AppriseAsset(app_id="Tiebreak", app_desc="Tiebreak")
        service = apprise.Apprise.instantiate(url, asset)
        if service is None:
            raise BadInput(
                f"TIEBREAK_NOTIFY: URL {number} is not one that Apprise can use. Expected one such "
                "as slack://A/B/C, mailtos://user:password@example.com or json://host/path"
            )
        self.name = f"URL {number} ({service.service_name})"
        self.id = sha256(url.encode()).hexdigest()[:16]
        self._apprise = apprise.Apprise(service, asset)
        self._dashboard = dashboard

    def send(self, alert: Alert) -> None:
        body = "\n".join([*alert.lines, self._dashboard + alert.page])
        # Declared as text, it is escaped for each service's own markup.
        with self._apprise.notify(
            body, alert.title, alert.level, apprise.NotifyFormat.TEXT, timeout=_TIMEOUT_SECONDS
        ) as result:
            if not result:
                detail = " ".join(entry.message for entry in result.logs())
                raise NotDelivered(self.name, clean_text(detail))


def destinations(settings: Settings) -> list[Destination]:
    if settings.notify is None:
        return []
    urls = dict.fromkeys(_urls(unquoted(settings.notify.get_secret_value())))
    return [Destination(url, number, _dashboard(settings)) for number, url in enumerate(urls, 1)]


def send_test(settings: Settings) -> Deliveries:
    alert = Alert("A test from Tiebreak", ["Alerts will arrive here."], "/", "info")
    deliveries = []
    for each in destinations(settings):
        failure = None
        try:
            each.send(alert)
        except NotDelivered as error:
            failure = f"{error}. {error.detail}".strip()
        deliveries.append(Delivery(destination=each.name, failure=failure))
    return Deliveries(destinations=deliveries)


def _urls(text: str) -> list[str]:
    if not text.startswith("["):
        return list(parse_urls(text))  # type: ignore[no-untyped-call]
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        raise BadInput("TIEBREAK_NOTIFY: separate the URLs with spaces or commas") from None


def _dashboard(settings: Settings) -> str:
    if settings.public_url:
        return settings.public_url.rstrip("/")
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
