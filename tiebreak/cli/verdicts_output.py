"""Verdicts in the terminal."""

from collections.abc import Sequence

from analytics.health.results import HealthWarning
from analytics.verdicts.decisions import Decision
from analytics.verdicts.outcomes import Outcomes
from analytics.verdicts.results import Verdict, Verdicts
from formats.text_format import counted
from queries import verdict_text as text
from queries.figures import milliseconds, moment, percent, rate_text
from tiebreak.cli.output import print_table, say

_STYLES = {"abort": "bold red", "promote": "bold green", "hold": "bold yellow", "no-data": "bold"}


def print_verdicts(result: Verdicts) -> None:
    with_data = [each for each in result.verdicts if each.verdict != "no-data"]
    for verdict in sorted(with_data, key=lambda each: list(_STYLES).index(each.verdict)):
        _print_headline(verdict)
        for warning in verdict.health:
            say(f"  Warning: {warning.message}", "dim")
        say()
    if without := [each for each in result.verdicts if each.verdict == "no-data"]:
        named = (each.id + f" ({each.status})" * (each.status != "planned") for each in without)
        say(f"No data: {', '.join(named)}")
        for warning in (warning for each in without for warning in each.health):
            say(f"  Warning for {warning.experiment}: {warning.message}", "dim")
        say()
    _print_health(result.health)
    say("`tiebreak verdicts EXPERIMENT` shows the criteria, and how to opt in.", "dim")


def _print_headline(verdict: Verdict) -> None:
    card = verdict.card
    about = f"{card.strategy} on {card.point}, {verdict.status}"
    say(f"{verdict.id}  {verdict.verdict}  ({about})", _STYLES[verdict.verdict])
    say(f"  {verdict.reason}")
    if verdict.verdict == "abort":
        for command in card.rollback:
            say(f"  Roll back: {command}")


def print_card(result: Verdicts) -> None:
    (verdict,) = result.verdicts
    _print_headline(verdict)
    say()
    if verdict.card.hypothesis:
        say(f"Hypothesis: {verdict.card.hypothesis}")
    since = f" since {moment(verdict.run_started_at)}" if verdict.run_started_at else ""
    say(f"Sample: {counted(verdict.testers, 'tester')} over {counted(verdict.days, 'day')}{since}")
    say()
    _print_criteria(verdict)
    _print_figures(verdict)
    if verdict.decisions:
        print_decisions(verdict.decisions)
        say()
    _print_health(verdict.health + [each for each in result.health if each.tester is None])
    for heading, commands in (
        ("Opt in", verdict.card.opt_in),
        ("Roll back", verdict.card.rollback),
    ):
        if commands:
            say(heading, "bold")
            for command in commands:
                say(f"  {command}")
    say()
    say(text.INTERVALS, "dim")


def _print_criteria(verdict: Verdict) -> None:
    cells = (
        text.criterion_limit,
        text.criterion_value,
        text.criterion_interval,
        text.criterion_sample,
    )
    for role, heading in (("success", "Promote when all are met"), ("abort", "Abort when any is")):
        print_table(
            [heading, ">Limit", ">Value", ">Interval", ">Sample", "State"],
            [
                (each.description, *(cell(each) for cell in cells), each.state)
                for each in verdict.criteria
                if each.role == role
            ],
        )
        say()


def _print_figures(verdict: Verdict) -> None:
    if not (rows := text.figure_rows(verdict)):
        return
    baseline = [f"Baseline {verdict.baseline.id}"] if verdict.baseline else []
    print_table(["Figure", f"This run of {verdict.id}", *baseline], rows)
    say()
    if verdict.by_tester:
        name = text.main_rate_name(verdict)
        print_table(
            ["Tester", ">Requests", ">Events", name],
            [
                (each.tester, own.requests, own.events, rate_text(text.main_rate(verdict, own)))
                for each in verdict.by_tester
                for own in [each.figures]
            ],
        )
        say()


def _print_health(warnings: Sequence[HealthWarning]) -> None:
    if warnings:
        say("Data health", "bold")
        for each in warnings:
            say(f"  {each.message} {each.advice}")
        say()


def print_decisions(decisions: Sequence[Decision]) -> None:
    print_table(
        ["When", "Experiment", "Decision", "By", "Note"],
        [
            (moment(each.time), each.experiment, text.decision_name(each), each.author, each.note)
            for each in decisions
        ],
    )


def print_outcomes(result: Outcomes) -> None:
    if not result.outcomes:
        say("No colliding requests.")
        return
    print_table(
        ["Experiment", "Point", ">p99 per request", ">Overhead", "Misroutes"],
        [
            (
                each.experiment,
                each.kind,
                milliseconds(each.request_latency_ms.p99),
                percent(each.overhead.value),
                rate_text(each.misroutes),
            )
            for each in result.outcomes
        ],
    )
    say()
    if asked := [each for each in result.outcomes if each.clarify.requests]:
        print_table(
            ["Experiment", "Point", "Clarified within two rounds", ">Loops"],
            [(e.experiment, e.kind, rate_text(e.clarify.resolved), e.clarify.loops) for e in asked],
        )
        say()
    say(text.INTERVALS, "dim")
