"""One experiment. Only the tab that is shown is worked out."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from fastapi import Response
from pydantic import BaseModel

from analytics.facts.workspace import Workspace
from analytics.plan.model import Status
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.deciding import contents_of, waivable
from analytics.verdicts.decisions import AUTHOR_CHARACTERS, NOTE_CHARACTERS, Kind
from analytics.verdicts.gains import ACTION
from analytics.verdicts.participants import ended_at, participants
from analytics.verdicts.results import Verdict
from formats.errors import NotFound
from queries.dashboard.fields import experiment_meant, no_such_experiment
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.tables import FEW_ROWS
from queries.dashboard.views.figures import VIEWS, figures_of
from queries.decisions_document import decision_name, decisions_table, participants_table
from queries.document.model import Block, Commands, Section, Sentence, Span, with_commands
from queries.evidence_document import METHOD, about, evidence
from queries.figures import day
from queries.health_document import merged, warning_items
from queries.invitation import invitation
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.verdict_document import also_missing, answer, at_a_glance, call_badge, in_words

router = page_router()

UNCHANGED = "nothing"  # in place of the id of the decision that was recorded

_TABS = {
    name: name.capitalize() for name in ("verdict", "evidence", "figures", "testers", "decisions")
}
_WARNINGS_LISTED = 3


class Draft(BaseModel):
    kind: Kind = "note"
    status: Status | None = None
    note: str = ""
    author: str = ""
    criterion: str = ""
    since: str = ""
    confirmed: bool = False
    seen: int | None = None  # the last decision's id when the form was drawn


@router.get("/experiment")
def experiment(
    id: str,
    page: CurrentPage,
    workspace: CurrentWorkspace,
    window: Window,
    status: Status | None = None,
    criterion: str = "",
) -> Response:
    """`status` and `criterion` fill in the form for decisions."""
    if (meant := experiment_meant(id, workspace)) is None:
        raise NotFound(no_such_experiment(id, workspace))
    if workspace.plan.find(meant) is None:
        blocks = figures_of(page, workspace, meant, None, *window)
        return page.render("experiment", id=meant, verdict=None, views=VIEWS, blocks=blocks)
    return show(page, workspace, meant, window, Draft(status=status, criterion=criterion))


def show(
    page: Page,
    workspace: Workspace,
    id_: str,
    window: tuple[int | None, int | None],
    draft: Draft,
    error: str | None = None,
) -> Response:
    """Its testers and decisions are as of now, whatever time the other tabs are of."""
    tab = page.choice("tab", _TABS) if error is None else "decisions"
    (present,) = current_verdicts(workspace, id_).verdicts
    is_past = bool(page.past) and tab not in ("testers", "decisions")
    (verdict,) = current_verdicts(workspace, id_, window[1]).verdicts if is_past else [present]
    tabs: dict[str, Callable[[], Iterable[Block]]] = {
        "verdict": lambda: _verdict(page, verdict),
        "evidence": lambda: _evidence(page, verdict),
        "figures": lambda: figures_of(page, workspace, verdict.id, verdict, *window),
        "testers": lambda: _testers(page, workspace, verdict),
        "decisions": lambda: _decisions(page, verdict),
    }
    return page.render(
        "experiment",
        id=verdict.id,
        verdict=verdict,
        badge=call_badge(verdict),
        tabs=_TABS,
        tab=tab,
        views=VIEWS if tab == "figures" else None,
        blocks=[*_news(page, present, is_past=is_past), *tabs[tab]()],
        error=error,
        form=_form(workspace, verdict, draft) if tab == "decisions" else None,
    )


def _news(page: Page, present: Verdict, *, is_past: bool) -> Iterator[Sentence]:
    recorded = page.query.get("recorded")
    for decision in present.decisions:
        if str(decision.id) == recorded:
            said = f"Recorded, by {decision.author}: {decision_name(decision)}."
            yield Sentence(said, "alert", "good")
    if recorded == UNCHANGED:
        yield Sentence(f"Nothing changed: its status is already {present.status}.", "alert")
    if is_past and page.past:
        today = Span(in_words(present.verdict).lower(), href=page.here(until=None))
        then = f"As it stood on {day(page.past, page.zone)}. Today it is "
        yield Sentence((then, today, "."), "alert", "warn")


def _verdict(page: Page, verdict: Verdict) -> Iterator[Block]:
    yield answer(verdict, is_current=not page.past)
    yield from at_a_glance(verdict)
    yield from also_missing(verdict)
    if warnings := merged(verdict.health):
        blocks: list[Block] = [warning_items(warnings[:_WARNINGS_LISTED], named=False)]
        if unlisted := len(warnings[_WARNINGS_LISTED:]):
            blocks.append(Sentence(Span(f"And {unlisted:,} more.", href="/health"), "note"))
        yield Section("Data health", blocks)
    yield about(verdict, page.zone)


def _evidence(page: Page, verdict: Verdict) -> Iterator[Block]:
    criteria = page.table("criteria", verdict.criteria)
    yield from evidence(verdict, page.query.get("until"), page.csv(criteria))
    yield Sentence(METHOD, "note")


def _testers(page: Page, workspace: Workspace, verdict: Verdict) -> Iterator[Block]:
    found = participants(workspace, verdict, ended_at(verdict), *page.span("testers", FEW_ROWS))
    table = page.fetched("testers", found.participants, found.total, FEW_ROWS)
    drawn = participants_table(table.rows, verdict, page.zone, page.pager(table))
    yield page.section(table, "Who has joined", drawn, "Nobody has joined this run yet.")
    if verdict.verdict != "abort" and verdict.status != "complete":
        needs_token = bool(page.request.state.token_name)
        lines = invitation(verdict, page.public_url, needs_token=needs_token)
        note = "All that they need to join, and to leave."
        if needs_token:
            note += " Send their token separately: `tiebreak token create NAME --scope ingest`."
        yield Section("Send to a tester", [Commands(lines, "the message")], with_commands(note))
    elif verdict.card.rollback:
        yield Section("Send to a tester", [Commands(verdict.card.rollback)], "To roll it back.")


def _decisions(page: Page, verdict: Verdict) -> Iterator[Block]:
    table = page.table("decisions", verdict.decisions[::-1], FEW_ROWS)
    drawn = decisions_table(table.rows, page.zone, page.pager(table))
    yield page.section(table, "On record", drawn, "Nothing is recorded yet.")


def _form(workspace: Workspace, verdict: Verdict, draft: Draft) -> dict[str, Any]:
    holding = {missing.criterion for missing in verdict.missing if not missing.futile}
    can_waive = {criterion.id for criterion in waivable(workspace.plan.require(verdict.id))}
    can_waive |= {one.id for one in verdict.criteria if one.id.startswith(ACTION)}
    return {
        "draft": draft,
        "seen": max((decision.id for decision in verdict.decisions), default=0),
        "waivable": [
            one for one in verdict.criteria if one.waived or one.id in can_waive & holding
        ],
        "run_contents": contents_of(verdict),
        "statuses": get_args(Status),
        "longest": {"note": NOTE_CHARACTERS, "author": AUTHOR_CHARACTERS},
    }
