"""Tells TIEBREAK_WEBHOOK_URL when a verdict changes."""

import html
import re
from contextlib import suppress
from urllib.parse import quote

import httpx

from analytics.facts.workspace import Workspace
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Verdict
from formats.errors import BadInput, TiebreakError
from formats.times import now_ms, to_iso
from ingest.retrying import retry_after_seconds
from store.announcements import announced, pause_until, paused_until, record_announced
from store.leases import lease
from store.protocol import Store
from tiebreak.jobs.job import ANNOUNCING, Job, JobContext
from tiebreak.terminal import printable

_TIMEOUT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 3600  # whatever Retry-After says, since an abort may be waiting


def jobs(context: JobContext) -> list[Job]:
    settings = context.settings
    if settings.webhook_url is None:
        return []
    url = _checked(settings.webhook_url.get_secret_value())

    def run() -> None:
        context.workspace.refresh()
        announce_changes(context.workspace, url, settings.public_url)

    return [Job("webhook", settings.refresh_seconds, run, worker=ANNOUNCING)]


def _checked(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text := text.strip())
        # A second URL, with its secret, would go to the first one's host as part of the path.
        is_one = not re.search(r"\s|[,;]\w+:/", text)
        if url.scheme in ("http", "https") and url.host and is_one:
            return url
    raise BadInput("TIEBREAK_WEBHOOK_URL: expected one URL that starts with https:// or http://")


def announce_changes(workspace: Workspace, url: httpx.URL, public_url: str | None) -> None:
    if not _changes(workspace):
        return
    _check_not_paused(workspace.store)
    with lease(workspace.store, "webhook") as won:
        if not won:
            return
        _check_not_paused(workspace.store)  # by the node that has just had the lease
        workspace.refresh()  # a node that lags must not take back what another has told
        for before, verdict in _changes(workspace):
            _post(workspace.store, url, _message(before, verdict, public_url))
            # Dying here tells it twice. Recording it first could lose an abort.
            record_announced(workspace.store, verdict.id, verdict.verdict)


def _changes(workspace: Workspace) -> list[tuple[str, Verdict]]:
    told = announced(workspace.store)
    pairs = ((told.get(each.id, "no-data"), each) for each in current_verdicts(workspace).verdicts)
    return [(before, verdict) for before, verdict in pairs if before != verdict.verdict]


def _message(before: str, verdict: Verdict, public_url: str | None) -> dict[str, object]:
    rollback = verdict.card.rollback if verdict.verdict == "abort" else []
    link = public_url and f"{public_url.rstrip('/')}/experiment?id={quote(verdict.id, safe='')}"
    lines = [f"*{verdict.id}: {verdict.verdict}* (was {before})", verdict.reason]
    lines += [f"Roll back: `{command}`" for command in rollback]
    # Slack reads <…> as a link or a mention, and asks for just these three to be escaped.
    text = html.escape("\n".join(map(printable, lines)), quote=False)
    return {
        "text": f"{text}\n<{link}|See the evidence>" if link else text,
        "experiment": verdict.id,
        "verdict": verdict.verdict,
        "previous": before,
        "reason": verdict.reason,
        "rollback": rollback,
        "guardrails": {each.id: each.guardrail for each in verdict.criteria if each.guardrail},
        "waived": [each.id for each in verdict.criteria if each.waived],
        "missing": [each.message for each in verdict.missing],
        "url": link,
    }


def _post(store: Store, url: httpx.URL, message: dict[str, object]) -> None:
    """The URL is a secret, so no error repeats it."""
    try:
        response = httpx.post(url, json=message, timeout=_TIMEOUT_SECONDS)
    except httpx.HTTPError as error:
        cause = type(error).__name__
        raise TiebreakError(f"the webhook could not be reached ({cause}); will retry") from None
    if not response.is_success:
        asked_for = response.headers.get("Retry-After", "")
        if seconds := retry_after_seconds(asked_for, now_ms(), _LONGEST_PAUSE_SECONDS):
            pause_until(store, now_ms() + int(seconds * 1000))
        raise TiebreakError(f"the webhook answered {response.status_code}; will retry")


def _check_not_paused(store: Store) -> None:
    if (until := paused_until(store)) > now_ms():
        raise TiebreakError(f"the webhook asked to wait; will retry at {to_iso(until)}")
