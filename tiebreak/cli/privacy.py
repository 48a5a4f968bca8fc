"""tiebreak forget and tiebreak readmit."""

from typing import Annotated

import typer

from formats.errors import NotFound
from tiebreak.cli.common import AsJson, opened_store, opened_workspace
from tiebreak.cli.output import complain, print_json, say

app = typer.Typer()

Tester = Annotated[str, typer.Argument(help="A name or a traceId.", show_default=False)]


@app.command()
def forget(tester: Tester, as_json: AsJson = False) -> None:
    """Remove a tester's records for good, on every node, and refuse them from now on."""
    from analytics.facts.forgetting import forget
    from analytics.review.erasing import erasing_labels
    from queries.report.archive import tally_unchecked, withhold_forgotten
    from tiebreak.access.tokens import read_tokens

    with opened_workspace() as workspace:
        tally_unchecked(workspace)
        with erasing_labels(workspace):
            result = forget(workspace, tester.strip())
        withhold_forgotten(workspace)
        token_names = {each.name for each in read_tokens(workspace.store).live}
    if as_json:
        print_json(result)
    else:
        known_as = ", ".join(sorted({result.tester, *result.trace_ids, *result.uploaders}))
        say(f"Removed {result.removed:,} records. Refused from now on: {known_as}.")
    for name in sorted(token_names.intersection(result.uploaders)):
        complain(f"{name} still has a token; `tiebreak token revoke` removes it.")


@app.command()
def readmit(tester: Tester) -> None:
    """Accept a forgotten tester's records again, old ones too if they are sent again."""
    from store.tombstones import lift_tombstone

    with opened_store() as store:
        if not lift_tombstone(store, tester.strip()):
            raise NotFound(f"no forgotten tester is called {tester}")
    say(f"Records of {tester} are accepted again.")
