"""From an empty install to a plan."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Form, Response
from fastapi.responses import RedirectResponse

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.metrics.catalog import VETO
from analytics.plan.model import Plan, Role
from analytics.plan.wording import describe
from analytics.plan_draft import Drafted, draft, experiments_seen, heading, with_experiments
from analytics.plan_files import PlanText, apply_plan, text_in_force
from formats.errors import BadInput
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.routes.dependencies import CurrentWorkspace

router, forms = page_router(), page_router()


@dataclass(frozen=True)
class Offer:
    """A plan's text, with the experiments that are drafted into it."""

    text: str
    drafted: list[Drafted]

    def in_words(self, experiment: str, role: Role) -> list[str]:
        planned = self._plan.require(experiment)
        listed = (one for own, one in planned.criteria if own == role and one.metric is not VETO)
        return [describe(criterion, role, planned.baseline) for criterion in listed]

    @cached_property
    def _plan(self) -> Plan:
        return PlanText(self.text.encode(), "the draft").parse()


@dataclass(frozen=True)
class FirstSteps:
    """What parts/first_steps.html draws on the overview."""

    address: str  # of this service
    is_empty: bool
    has_plan: bool
    offer: Offer  # of a first plan


def first_steps(page: Page, workspace: Workspace) -> FirstSteps:
    address = page.request.app.state.settings.public_url or str(page.request.base_url)
    return FirstSteps(
        address=address.rstrip("/"),
        is_empty=not workspace.ask(Facts.producers_with_data),
        has_plan=bool(workspace.plan.experiments),
        offer=_offer(workspace, heading(workspace.plan), workspace.plan),
    )


def _offer(workspace: Workspace, text: str, plan: Plan, baseline: str | None = None) -> Offer:
    drafted = draft(workspace.ask(experiments_seen), plan, baseline)
    return Offer(with_experiments(text, drafted), drafted)


@router.get("/plan")
def show(page: CurrentPage, workspace: CurrentWorkspace, baseline: str | None = None) -> Response:
    """The plan in force, with the experiments that it lacks drafted in."""
    written = _in_force(page, workspace)
    if page.request.app.state.scheduler.plan.problem:
        offer = Offer(written.text, [])
    elif written.is_built_in and not workspace.plan.experiments:
        offer = _offer(workspace, heading(workspace.plan), workspace.plan, baseline)
    else:
        offer = _offer(workspace, written.text, written.parse(), baseline)
    return page.html("plan", written=written, offer=offer, version=written.version)


@forms.post("/plan")
def apply(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    text: Annotated[str, Form()] = "",
    version: Annotated[str | None, Form()] = None,  # of the stored plan that the text began as
) -> Response:
    written, text = _in_force(page, workspace), text.replace("\r\n", "\n")
    new = PlanText(text.encode(), "this plan")
    try:
        if page.request.app.state.settings.plan:
            raise BadInput(f"this service follows TIEBREAK_PLAN, so edit {written.source}")
        if new.content != written.content or written.is_built_in:  # or it was a double click
            apply_plan(workspace.store, new, written._replace(version=version))
    except BadInput as error:
        response = page.html(
            "plan", written=written, offer=Offer(text, []), version=version, error=str(error)
        )
        response.status_code = 400
        return response
    workspace.refresh()
    return RedirectResponse("/", 303)


def _in_force(page: Page, workspace: Workspace) -> PlanText:
    return text_in_force(workspace.store, page.request.app.state.settings.plan)
