"""An experiment's testers: who has joined, and what to send to the next one."""

from typing import Any

from analytics.facts.workspace import Workspace
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.participants import ended_at, participants
from queries.dashboard.page import Page
from queries.invitation import invitation

_FEW_ROWS = 10


def joining(page: Page, workspace: Workspace, experiment: str) -> dict[str, Any]:
    """As of now, whatever time the rest of the page is of."""
    (present,) = current_verdicts(workspace, experiment).verdicts
    found = participants(
        workspace, present, ended_at(present), *page.span("participants", _FEW_ROWS)
    )
    page.fetched("participants", found.participants, found.total, _FEW_ROWS)
    request = page.request
    address = request.app.state.settings.public_url or str(request.base_url)
    needs_token = bool(getattr(request.state, "token_name", None))
    return {"present": present, "invitation": invitation(present, address, needs_token=needs_token)}
