"""tiebreak demo."""

from contextlib import closing
from typing import Annotated

import typer

from tiebreak.cli.common import settings
from tiebreak.cli.output import say
from tiebreak.cli.serve import Port

app = typer.Typer()


@app.command()
def demo(
    port: Port = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the simulation.")] = 1,
    serve: Annotated[bool, typer.Option(help="Serve it, once it is loaded.")] = True,
) -> None:
    """Load simulated experiments into a data folder of their own, and serve them."""
    from tiebreak.demo.loading import NOTICE, demo_settings, load_demo, start_afresh
    from tiebreak.service import server

    real = settings(port=port)
    own = demo_settings(real.home, real.port)
    start_afresh(own.home)
    say(NOTICE, "bold")
    workspace = own.open_workspace()
    with closing(workspace.store):
        load_demo(workspace, own, seed)
    say(f"To run other commands on the demo, set TIEBREAK_HOME to {own.home}")
    if serve:
        say("bank-v2 is better overall, but harms one action. See which:", "bold")
        say(f"  http://127.0.0.1:{own.port}/compare?experiment=bank-v2", "bold")
        say("E2.1 is on hold until somebody reviews a dozen requests. It takes a minute:", "bold")
        say(f"  http://127.0.0.1:{own.port}/review?experiment=E2.1", "bold")
        server.serve(own)
