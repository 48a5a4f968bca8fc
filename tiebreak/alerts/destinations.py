"""The Apprise URLs of TIEBREAK_NOTIFY. Each is a secret, so no error or log repeats one."""

import logging
import re
import socket
from hashlib import sha256

import apprise
from apprise import NotifyFormat
from apprise.conversion import text_to_markdown

from formats.cleaning import clean_text
from formats.errors import BadInput, TiebreakError
from formats.result import Result
from store.opening import unquoted
from tiebreak.alerts.alert import Alert
from tiebreak.settings import Settings
from tiebreak.terminal import printable

_TIMEOUT_SECONDS = 30
# Apprise splits only before a well-formed URL, and would send a mistyped one to the host of its
# neighbour. Here a comma stays only in a list of recipients or a password, which have no path.
_BETWEEN_URLS = re.compile(r"[,;]*\s[\s,;]*|[,;]+(?=[^,;&?@\s]*/|$)")
_ONE_URL = re.compile(r"[a-z0-9]+://(?![^?]*:/).*(?<![\"'`\u2019\u201d])", re.IGNORECASE)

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
        service = apprise.Apprise.instantiate(url, asset) if _ONE_URL.fullmatch(url) else None
        if service is None:
            raise BadInput(
                f"TIEBREAK_NOTIFY: URL {number} cannot be used. Expected Apprise URLs such as "
                "slack://A/B/C or json://host/path, with spaces or commas between them and no "
                "quotes around each. Inside a URL, write a space as %20 and a comma as %2C"
            )
        self.name = f"URL {number} ({service.service_name})"
        self.id = sha256(url.encode()).hexdigest()[:16]
        self._apprise = apprise.Apprise(service, asset)
        self._dashboard = dashboard
        self._takes_only_markdown = service.notify_format == NotifyFormat.MARKDOWN

    def send(self, alert: Alert) -> None:
        title, *lines = map(printable, (alert.title, *alert.lines))
        link = self._dashboard + alert.page
        if self._takes_only_markdown:  # as Teams does, which runs single lines together
            title, *lines = map(text_to_markdown, (title, *lines))
            body = "\n\n".join([*lines, f"[Open in Tiebreak]({link})"])
            markup = NotifyFormat.MARKDOWN
        else:  # Apprise escapes text for each service's own markup
            body, markup = "\n".join([*lines, link]), NotifyFormat.TEXT
        with self._apprise.notify(
            body, title, alert.level, markup, timeout=_TIMEOUT_SECONDS
        ) as result:
            if not result:
                detail = " ".join(entry.message for entry in result.logs())
                raise NotDelivered(self.name, clean_text(detail))


def destinations(settings: Settings) -> list[Destination]:
    if settings.notify is None:
        return []
    urls = filter(None, _BETWEEN_URLS.split(unquoted(settings.notify.get_secret_value())))
    dashboard = _dashboard(settings)
    found = [Destination(url, number, dashboard) for number, url in enumerate(urls, 1)]
    return list({destination.id: destination for destination in found}.values())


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


def _dashboard(settings: Settings) -> str:
    if settings.public_url:
        return settings.public_url.rstrip("/")
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
