"""tiebreak notify."""

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AsJson, settings
from tiebreak.cli.output import complain, print_json, say

app = typer.Typer()
notify = typer.Typer(no_args_is_help=True, help="Try the alerts' set-up.")
app.add_typer(notify, name="notify")


@notify.command("test")
def try_urls(as_json: AsJson = False) -> None:
    """Send a test message to every URL in TIEBREAK_NOTIFY. It says which took it."""
    from tiebreak.alerts.destinations import send_test

    config = settings()
    result = send_test(config)
    if not result.destinations:
        raise BadInput("TIEBREAK_NOTIFY is not set; give it Apprise URLs, such as slack://A/B/C")
    for each in result.destinations:
        if each.failure:
            complain(f"error: {each.failure}")
        elif not as_json:
            say(f"Sent to {each.destination}.")
    if as_json:
        print_json(result)
    if not config.public_url:
        complain("TIEBREAK_PUBLIC_URL is not set, so links may work only on this machine.")
    if any(each.failure for each in result.destinations):
        raise typer.Exit(1)
