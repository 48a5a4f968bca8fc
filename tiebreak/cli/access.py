"""tiebreak token, and the other commands that look after the stored data."""

import time
from typing import Annotated

import typer

from tiebreak.access.scopes import Scope
from tiebreak.cli import backups, privacy
from tiebreak.cli.common import AsJson, opened_store
from tiebreak.cli.output import complain, print_json, print_table, say

app = typer.Typer()
token = typer.Typer(no_args_is_help=True, help="Create, list and revoke access tokens.")
app.add_typer(token, name="token")
app.registered_commands += privacy.app.registered_commands + backups.app.registered_commands


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is. Events sent with it bear this name.")],
    scope: Annotated[
        Scope,
        typer.Option(
            case_sensitive=False, help="review can read and label; admin can do everything."
        ),
    ],
) -> None:
    """Print a new token, once. From the first on, every request needs one."""
    from tiebreak.access.tokens import create_token, read_tokens

    with opened_store() as store:
        is_first = not read_tokens(store).are_needed
        secret = create_token(store, name, scope)
    _let_services_notice()
    print(secret)
    if is_first:
        complain(
            "This is the first token. From now on every request needs one: open dashboards "
            "will ask to sign in, and shippers without an ingest token will be refused."
        )
    if is_first and scope is Scope.INGEST:
        complain("It cannot open the dashboard: create a read, review or admin token for that.")


@token.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the tokens' names and scopes."""
    from queries.figures import moment
    from tiebreak.access.tokens import list_tokens

    with opened_store() as store:
        result = list_tokens(store)
    if as_json:
        print_json(result)
    elif result.tokens:
        rows = [(each.name, each.scope, moment(each.created_at)) for each in result.tokens]
        print_table(["Name", "Scope", "Created"], rows)
    else:
        say("There are no tokens. `tiebreak token create NAME --scope SCOPE` makes one.")


@token.command()
def revoke(
    name: Annotated[str, typer.Argument(help="Whose tokens.")],
    scope: Annotated[
        Scope | None, typer.Option(case_sensitive=False, help="Only the token with this scope.")
    ] = None,
) -> None:
    """Revoke the tokens of this name, and sign out the browsers that used them."""
    from tiebreak.access.tokens import read_tokens, revoke_tokens

    with opened_store() as store:
        revoke_tokens(store, name, scope)
        was_last = not read_tokens(store).live
    _let_services_notice()
    say(f"Revoked {name}.")
    if was_last:
        complain("No token is left, so everyone is refused until `tiebreak token create`.")


def _let_services_notice() -> None:
    """So that the change is in force when the command returns."""
    from tiebreak.access.tokens import POLL_SECONDS

    time.sleep(2 * POLL_SECONDS)
