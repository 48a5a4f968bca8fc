"""The dashboard. The application adds the access checks, the sign-in routes and the headers.

- `pages` need the read scope, `review_forms` the review scope and `forms` the admin scope.
  `assets` are open to all.
- `request.state.token_name` is who is signed in, or None while the service has no tokens.
  `request.state.can_administer` and `can_review` say whether to show the forms.
- A form needs no hidden token: a post that a browser sends from another site is refused.
- POST /sign-in takes the fields `token` and `next`. POST /sign-out takes none.

The content security policy allows scripts, style sheets, fonts, `fetch` and form targets from this
origin only, and images from this origin or as `data:` URLs. `style` attributes and SVG's
presentation attributes work. Inline scripts, `on...` attributes, `eval`, `<style>` elements and
frames do not. Below /v1/reports it is the other way round: `<style>` elements work, and no script
does.
"""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from queries.dashboard.assets import router as assets
from queries.dashboard.page import Page
from queries.dashboard.routing import PageRoute
from queries.dashboard.views import (
    collisions,
    compare,
    decisions,
    events,
    experiment,
    health,
    overview,
    plan,
    probes,
    reference,
    reports,
    review,
    runs,
    similar,
    traces,
)

__all__ = ["assets", "error_page", "forms", "pages", "review_forms", "sign_in_page", "wants_page"]

_VIEWS = (overview, experiment, review, compare, collisions, events, runs, traces, reports, health)

pages = APIRouter(include_in_schema=False)
for view in (*_VIEWS, plan, similar, probes, reference):
    pages.include_router(view.router)

forms = APIRouter(include_in_schema=False)
forms.include_router(decisions.forms)
forms.include_router(plan.forms)
review_forms = review.forms


def sign_in_page(request: Request, error: str | None, next_url: str) -> Response:
    """The caller sets the status."""
    return Page(request).html("sign_in", error=error, next_url=next_url)


def wants_page(request: Request) -> bool:
    """Whether an error should be a page: on one, or where a browser asked for HTML."""
    in_browser = "text/html" in request.headers.get("accept", "")
    path = request.scope["path"]
    is_html = not path.startswith("/v1/") or path.endswith(".html")
    return isinstance(request.scope.get("route"), PageRoute) or (in_browser and is_html)


def error_page(request: Request, status: int, detail: str) -> Response:
    response = Page(request).html("error", status=HTTPStatus(status), detail=detail)
    response.status_code = status
    return response
