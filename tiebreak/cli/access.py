"""tiebreak token."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from tiebreak.access.scopes import Scope
from tiebreak.cli.common import AsJson, opened_store, settings
from tiebreak.cli.output import complain, print_json, print_table, say

if TYPE_CHECKING:
    from store.protocol import Store

app = typer.Typer()
token = typer.Typer(no_args_is_help=True, help="Create, list and revoke access tokens.")
app.add_typer(token, name="token")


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
        _put_in_force(store)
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
        rows = [
            (one.name, one.scope, moment(one.created_at), "yes" if one.confirmed else "unconfirmed")
            for one in result.tokens
        ]
        print_table(["Name", "Scope", "Created", "Works"], rows)
    else:
        say("There are no tokens. `tiebreak token create NAME --scope SCOPE` makes one.")


@token.command()
def revoke(
    name: Annotated[str, typer.Argument(help="Whose tokens.")],
    scope: Annotated[
        Scope | None, typer.Option(case_sensitive=False, help="Only the token with this scope.")
    ] = None,
) -> None:
    """Revoke the tokens of this name. Browsers that used them are signed out."""
    from tiebreak.access.tokens import read_tokens, revoke_tokens

    with opened_store() as store:
        revoke_tokens(store, name, scope)
        was_last = not read_tokens(store).live
        _put_in_force(store)
    say(f"Revoked {name}.")
    if was_last:
        complain("No token is left, so everyone is refused until `tiebreak token create`.")


@token.command()
def confirm() -> None:
    """Let the tokens that a restore brought back work again. Revoke any unwanted ones first."""
    from tiebreak.access.tokens import confirm_tokens

    with opened_store() as store:
        confirm_tokens(store)
        _put_in_force(store)
    say("The restored tokens work again.")


def _put_in_force(store: "Store") -> None:
    """For a later restore, and for every service by the time that the command returns."""
    from tiebreak.access.tokens import POLL_SECONDS
    from tiebreak.restoring import remember

    remember(store, settings().home)
    time.sleep(2 * POLL_SECONDS)
