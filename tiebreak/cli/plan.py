"""tiebreak plan init, apply, show and check."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import BadInput
from formats.spelling import nearest
from tiebreak.cli.common import AsJson, opened_store, opened_workspace, settings
from tiebreak.cli.output import complain, print_json, print_lines, say

if TYPE_CHECKING:
    from analytics.plan.model import Plan, PlannedExperiment

app = typer.Typer()
plan = typer.Typer(no_args_is_help=True, help="Write, check or apply a rollout plan.")
app.add_typer(plan, name="plan")


@plan.command()
def init(
    file: Annotated[Path, typer.Argument(help="- prints it instead.")] = Path("plan.toml"),
    producer: Annotated[
        Literal["typeagent", "router"] | None,
        typer.Option("--for", help="By default, whichever the stored data is from."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="ID", help="The experiment that is today's router.")
    ] = None,
) -> None:
    """Write a plan to a new file, with the data's experiments."""
    text = _first_plan(producer, baseline)
    if str(file) == "-":
        _print_as_it_is(text.encode())
        return
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(text)
        file.chmod(0o644)  # it holds no secret, and a service may run as another user
    except FileExistsError:
        raise BadInput(f"{file} exists and was left as it is; name another file") from None
    say(f"Wrote {file}. Read it, and then run: tiebreak plan apply {shlex.quote(str(file))}")


def _first_plan(producer: str | None, baseline: str | None) -> str:
    from analytics.plan.model import Plan
    from analytics.plan_draft import new_plan
    from analytics.plan_files import built_in_plan
    from analytics.typeagent.presence import shows_typeagent

    if producer == "typeagent":
        return built_in_plan()
    with opened_workspace() as workspace:
        try:
            workspace.plan_source()
        except BadInput:  # such as TIEBREAK_PLAN's file, which is about to be written
            workspace.plan_source = lambda: Plan(())
        if not producer and not baseline and shows_typeagent(workspace):
            return built_in_plan()
        return workspace.ask(new_plan, baseline)


@plan.command()
def apply(
    file: Annotated[Path, typer.Argument(help="The plan, in TOML.")], as_json: AsJson = False
) -> None:
    """Check a plan, and store it for every node, command and gate."""
    from analytics.plan_files import apply_plan, read_plan, text_in_force

    new = read_plan(file)
    loaded = new.parse()
    with opened_store() as store:
        dropped = apply_plan(store, new, text_in_force(store, None))
    _print_outline(loaded, f"{file} is applied", as_json)
    if dropped:
        complain(f"Warning: no longer judged or watched: {', '.join(dropped)}")
    if overriding := settings().plan:
        complain(f"Warning: TIEBREAK_PLAN wins where it is set. Here it names {overriding}")


@plan.command()
def show() -> None:
    """Print the text of the plan in force, to edit and apply again."""
    from analytics.plan_files import text_in_force

    with opened_store() as store:
        _print_as_it_is(text_in_force(store, settings().plan).content)


def _print_as_it_is(content: bytes) -> None:
    if sys.stdout.isatty():
        print_lines(content.decode(errors="replace").splitlines())
    else:
        sys.stdout.buffer.write(content)


@plan.command()
def check(
    file: Annotated[Path | None, typer.Argument(help="By default, the plan in force.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a plan as it was understood, or each key at fault."""
    from analytics.plan.model import NO_PLAN
    from analytics.plan_files import read_plan

    if file := file or settings().plan:
        _print_outline(read_plan(file).parse(), f"{file} is valid", as_json)
        return
    with opened_workspace() as workspace:
        workspace.refresh()
    if not workspace.plan.experiments:
        raise BadInput(NO_PLAN)
    name = "built-in" if workspace.plan.built_in_for else "stored"
    _print_outline(workspace.plan, f"The {name} plan is valid", as_json)


def _print_outline(loaded: "Plan", conclusion: str, as_json: bool) -> None:
    from analytics.plan.outline import outline
    from analytics.typeagent.health import cannot_diverge
    from formats.text_format import counted
    from formats.typeagent.vocabulary import KINDS, STRATEGIES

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
    say(f"{conclusion}: {size}, with days in {result.time_zone}.")


def _is_for_typeagent(planned: "PlannedExperiment", points: tuple[str, ...]) -> bool:
    commands = any(each.startswith("@config") for each in planned.opt_in)
    return commands or bool(nearest(planned.point, points, 0.85))


def _warn_if_unknown(experiment: str, key: str, value: str, known: tuple[str, ...]) -> None:
    """Not an error, since TypeAgent's lists grow. But no event would match a misspelling."""
    if value not in known:
        complain(
            f"Warning for {experiment}: `{key}` is {value!r}; TypeAgent has {', '.join(known)}"
        )
