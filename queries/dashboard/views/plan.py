"""From an empty install to a plan."""

from dataclasses import dataclass

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.verdicts.current import current_verdicts
from formats.typeagent.vocabulary import KINDS
from queries.dashboard.page import Page


@dataclass(frozen=True)
class FirstSteps:
    """What parts/first_steps.html draws on the overview."""

    address: str  # of this service
    is_empty: bool
    needs_a_plan: bool


def first_steps(page: Page, workspace: Workspace) -> FirstSteps:
    address = page.request.app.state.settings.public_url or str(page.request.base_url)
    unused = all(verdict.verdict == "no-data" for verdict in current_verdicts(workspace).verdicts)
    is_for_typeagent = all(planned.point in KINDS for planned in workspace.plan.experiments)
    return FirstSteps(
        address=address.rstrip("/"),
        is_empty=not workspace.ask(Facts.producers_with_data),
        needs_a_plan=unused and is_for_typeagent and not page.shows_typeagent,
    )
