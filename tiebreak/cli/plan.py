"""tiebreak plan init and tiebreak plan check."""

from pathlib import Path
from typing import Annotated

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AsJson, settings
from tiebreak.cli.output import complain, print_json, say

app = typer.Typer()
plan = typer.Typer(no_args_is_help=True, help="Write or check a rollout plan.")
app.add_typer(plan, name="plan")


@plan.command()
def init(
    file: Annotated[Path, typer.Argument(help="- prints it instead.")] = Path("plan.toml"),
) -> None:
    """Write the built-in plan to a new file, to start your own from."""
    from analytics.plan.loading import built_in_plan

    if str(file) == "-":
        print(built_in_plan(), end="")
        return
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(built_in_plan())
    except FileExistsError:
        raise BadInput(f"{file} exists and was left as it is; name another file") from None
    say(f"Wrote {file}. Set TIEBREAK_PLAN={file.absolute()} to use it.")


@plan.command()
def check(
    file: Annotated[
        Path | None, typer.Argument(help="By default TIEBREAK_PLAN, or else the built-in plan.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Name each experiment and key at fault, or show the plan as it was understood."""
    from analytics.health.setup import cannot_diverge
    from analytics.plan.loading import load_plan
    from analytics.plan.outline import outline
    from formats.text_format import counted
    from formats.typeagent.events import KINDS, STRATEGIES

    file = file or settings().plan
    loaded = load_plan(file)
    result = outline(loaded)
    for planned in loaded.experiments:
        _warn_if_unknown(planned.id, "point", planned.point, KINDS)
        _warn_if_unknown(planned.id, "strategy", planned.strategy, STRATEGIES)
    if as_json:
        print_json(result)
        return
    for each in result.experiments:
        say(f"{each.id}: {each.strategy} on {each.point}", "bold")
        say(f"  Promote on all of: {'; '.join(each.success)}")
        say(f"  Abort on any of:   {'; '.join(each.abort)}")
    say()
    for warning in cannot_diverge(loaded):
        say(f"Warning for {warning.experiment}: {warning.message}")
    size = counted(len(result.experiments), "experiment")
    say(f"{file or 'The built-in plan'} is valid: {size}, with days in {result.time_zone}.")


def _warn_if_unknown(experiment: str, key: str, value: str, known: tuple[str, ...]) -> None:
    """Not an error, since TypeAgent's lists grow. But no event would match a misspelling."""
    if value not in known:
        complain(
            f"Warning for {experiment}: `{key}` is {value!r}; TypeAgent has {', '.join(known)}"
        )
