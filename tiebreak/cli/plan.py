"""tiebreak plan init and tiebreak plan check."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import BadInput
from formats.spelling import nearest
from tiebreak.cli.common import AsJson, settings
from tiebreak.cli.output import complain, print_json, say

if TYPE_CHECKING:
    from analytics.plan.model import PlannedExperiment

app = typer.Typer()
plan = typer.Typer(no_args_is_help=True, help="Write or check a rollout plan.")
app.add_typer(plan, name="plan")


@plan.command()
def init(
    file: Annotated[Path, typer.Argument(help="- prints it instead.")] = Path("plan.toml"),
    producer: Annotated[
        Literal["typeagent", "router"],
        typer.Option("--for", help="`router` gives a short plan for route records."),
    ] = "typeagent",
) -> None:
    """Write a plan to a new file, to start your own from."""
    from analytics.plan_files import built_in_plan

    if str(file) == "-":
        print(built_in_plan(producer), end="")
        return
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(built_in_plan(producer))
        file.chmod(0o644)  # it holds no secret, and a service may run as another user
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
    """Show a plan as it was understood, or each key at fault."""
    from analytics.plan.outline import outline
    from analytics.plan_files import load_plan
    from analytics.typeagent.health import cannot_diverge
    from formats.text_format import counted
    from formats.typeagent.vocabulary import KINDS, STRATEGIES

    file = file or settings().plan
    loaded = load_plan(file)
    result = outline(loaded)
    # A router names its own points and strategies, so only TypeAgent's can be misspelt.
    typeagents = [each for each in loaded.experiments if _is_for_typeagent(each, KINDS)]
    for planned in typeagents:
        _warn_if_unknown(planned.id, "point", planned.point, KINDS)
        _warn_if_unknown(planned.id, "strategy", planned.strategy, STRATEGIES)
    if as_json:
        print_json(result)
        return
    for each in result.experiments:
        say(f"{each.id}: {each.strategy} on {each.point}", "bold")
        say(f"  Promote on all of: {'; '.join(each.success)}")
        say(f"  Guardrails:        {'; '.join(each.abort)}")
    say()
    for warning in cannot_diverge(typeagents):
        say(f"Warning for {warning.experiment}: {warning.message}")
    size = counted(len(result.experiments), "experiment")
    say(f"{file or 'The built-in plan'} is valid: {size}, with days in {result.time_zone}.")


def _is_for_typeagent(planned: "PlannedExperiment", points: tuple[str, ...]) -> bool:
    commands = any(each.startswith("@config") for each in planned.opt_in)
    return commands or bool(nearest(planned.point, points, 0.85))


def _warn_if_unknown(experiment: str, key: str, value: str, known: tuple[str, ...]) -> None:
    """Not an error, since TypeAgent's lists grow. But no event would match a misspelling."""
    if value not in known:
        complain(
            f"Warning for {experiment}: `{key}` is {value!r}; TypeAgent has {', '.join(known)}"
        )
