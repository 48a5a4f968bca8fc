"""The dashboard. The application adds the access checks, the sign-in routes and the headers.

- `pages` need the read scope, `forms` the admin scope, and `assets` are open to all.
- `request.state.token_name` is who is signed in, or None while the service has no tokens.
  `request.state.can_administer` says whether to show the forms.
- A form needs no hidden token: a post that a browser sends from another site is refused.
- POST /sign-in takes the fields `token` and `next`. POST /sign-out takes none.

The content security policy allows scripts, style sheets, fonts, `fetch` and form targets from this
origin only, and images from this origin or as `data:` URLs. `style` attributes and SVG's
presentation attributes work. Inline scripts, `on...` attributes, `eval` (which Vega uses in a
browser, unless given its interpreter), `<style>` elements and frames do not. Below /v1/reports it
is the other way round: `<style>` elements work, and no script does.
"""

from html import escape

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

pages = APIRouter(include_in_schema=False)
forms = APIRouter(include_in_schema=False)
assets = APIRouter(include_in_schema=False)


def sign_in_page(request: Request, error: str | None, next_url: str) -> Response:
    """The caller sets the status."""
    return HTMLResponse(
        '<!doctype html><html lang="en"><title>Sign in to Tiebreak</title><main>'
        f'<h1>Sign in</h1><p role="alert">{escape(error or "")}</p>'
        '<form method="post" action="/sign-in">'
        f'<input type="hidden" name="next" value="{escape(next_url)}">'
        '<label>Token <input type="password" name="token" required autofocus></label> '
        "<button>Sign in</button></form></main></html>"
    )
