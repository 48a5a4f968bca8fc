"""`tiebreak ship --check`: is it all arriving, and what to type if not."""

import os
import time
from collections.abc import Iterator

from formats.arrivals import Arrivals, Flow
from formats.result import Result
from formats.routing import UNTAGGED
from formats.text_format import counted
from formats.typeagent.log_files import LOGGING_VARIABLES
from ingest.shipper.backlog import Backlog, backlog_of
from ingest.shipper.destination import Service, Undelivered
from ingest.shipper.shipper import POLL_SECONDS, Shipper

PATIENCE_SECONDS = 2  # by then a running shipper has sent what was waiting
_REFRESH_SECONDS = 12  # two of the service's refreshes, at its default pace

_STOP_SERVER = "agent-cli server stop"  # it outlives its clients, and keeps its old variables
_TAG = "@config collision telemetry experimentId ID"
_OPT_IN = ("@config collision telemetry emit on", _TAG, "@config collision POINT detect on")


class Problem(Result):
    about: str
    advice: str
    commands: tuple[str, ...] = ()


class Check(Result):
    service: str
    machine: Backlog
    arrivals: Arrivals | None
    problems: list[Problem]


def check(shipper: Shipper, service: Service, ship_command: str) -> Check:
    """It sends nothing, which would hide a shipper that is not running."""
    machine = backlog_of(shipper)
    if waited := set(machine.waiting):
        time.sleep(PATIENCE_SECONDS)
        machine = backlog_of(shipper)
        machine.waiting = [each for each in machine.waiting if each in waited]
    problems = list(_on_this_machine(machine, ship_command))
    try:
        arrivals = _fresh_arrivals(service)
    except Undelivered as error:
        arrivals, problems = None, [Problem(about="service", advice=f"{error}."), *problems]
    if arrivals:
        problems += _at_the_service(arrivals)
    return Check(service=service.name, machine=machine, arrivals=arrivals, problems=problems)


def _fresh_arrivals(service: Service) -> Arrivals:
    """Bad news waits for a refresh, since what was sent a moment ago is not counted before."""
    first = arrivals = service.arrivals()
    deadline = time.monotonic() + _REFRESH_SECONDS
    while (
        arrivals.as_of < first.now
        and any(_at_the_service(arrivals))
        and time.monotonic() < deadline
    ):
        time.sleep(POLL_SECONDS)
        arrivals = service.arrivals()
    return arrivals


def _on_this_machine(machine: Backlog, ship_command: str) -> Iterator[Problem]:
    if machine.failures:
        yield Problem(about="files", advice=f"{machine.failures[0]}.")
    if machine.waiting:
        yield Problem(
            about="shipper",
            advice=f"Lines wait from {machine.waiting[0]} on. Run the installer again, or type:",
            commands=(ship_command,),
        )


def _at_the_service(arrivals: Arrivals) -> Iterator[Problem]:
    if arrivals.shared:
        advice = (
            f"Several people or profiles send as {arrivals.tester}. Ask for a token of your own."
        )
        yield Problem(about="tester", advice=advice)
    elif not arrivals.router:
        yield from _in_typeagent(arrivals)
    elif not arrivals.requests.works:
        yield Problem(about="requests", advice="See that the router still writes route records.")


def _in_typeagent(arrivals: Arrivals) -> Iterator[Problem]:
    if not arrivals.events.works:
        yield Problem(
            about="events",
            advice="Type your experiment's lines into TypeAgent, and make a request collide:",
            commands=(
                "@config collision telemetry emit on",
                _TAG,
                "@config collision POINT detect on",
            ),
        )
    elif arrivals.experiment == UNTAGGED:
        yield Problem(about="experiment", advice="Type into TypeAgent:", commands=(_TAG,))
    if not arrivals.requests.works:
        yield Problem(
            about="requests",
            advice="Set these for good, then start TypeAgent from a new terminal:",
            commands=(*map(_assignment, LOGGING_VARIABLES), _STOP_SERVER),
        )
    if not arrivals.ratings.works:
        yield Problem(
            about="ratings",
            advice="Set your team's MONGODB_CONNECTION_STRING or COSMOSDB_CONNECTION_STRING,\n"
            f"run `{_STOP_SERVER}`, start TypeAgent again and type:",
            commands=("@config log db on",),
        )


def _assignment(variable: str) -> str:
    name, value = variable.replace("HOME", "$HOME").split("=")
    value = value if value.isalnum() else f'"{value}"'
    return f"setx {name} {value}" if os.name == "nt" else f"export {name}={value}"


def describe(result: Check) -> Iterator[str]:
    machine, arrivals = result.machine, result.arrivals
    yield _row("Service", result.service + (f", as {arrivals.tester}" if arrivals else ""))
    waiting = f"{len(machine.waiting):,} with lines" if machine.waiting else "nothing"
    yield _row("Files", f"{machine.files:,} in {machine.folder}; {waiting} waiting to be sent")
    if arrivals and not arrivals.shared:
        yield _row("Experiment", arrivals.experiment or "none yet")
        yield _row("Events", _flow(arrivals.events, "collision"))
        yield _row("Requests", _flow(arrivals.requests, "request"))
        yield _row("Ratings", _flow(arrivals.ratings, "rated request"))
    yield ""
    for problem in result.problems:
        yield from f"{problem.about.capitalize()}: {problem.advice}".split("\n")
        yield from (f"    {command}" for command in problem.commands)
    if not result.problems:
        yield "There is nothing to fix."


def _row(name: str, text: str) -> str:
    return f"{name:<12}{text}"


def _flow(flow: Flow, noun: str) -> str:
    state = {
        "arriving": "arriving",
        "ready": "none lately, but one would arrive",
        "stopped": "STOPPED",
        "none": "NOT ARRIVING",
    }[flow.state]
    if flow.last is None:
        return state
    return f"{state}: {counted(flow.count, noun)}, last {flow.last.astimezone():%Y-%m-%d %H:%M}"
