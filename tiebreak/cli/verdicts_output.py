"""Verdicts in the terminal."""

import re
import shlex
from collections.abc import Sequence

from analytics.health.results import HealthWarning
from analytics.verdicts.decisions import Decision
from analytics.verdicts.results import Verdict, Verdicts
from formats.text_format import counted
from queries import verdict_text as text
from queries.figures import moment, rate_text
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
    # Each thing that a hold lacks gets a line.
    for line in re.split("(?<=;) ", verdict.reason) if verdict.missing else [verdict.reason]:
        say(f"  {line}")
    if verdict.gain and verdict.gain.requests.differing:
        say(f"  {verdict.gain.sentence}")
        say(f"  What it fixes and breaks: {shlex.join(['tiebreak', 'compare', verdict.id])}")
    if any(each.remedy == "labels" for each in verdict.missing):
        say(f"  Review: {shlex.join(['tiebreak', 'review', verdict.id])}")
    if verdict.verdict == "abort":
        for command in card.rollback:
            say(f"  Roll back: {command}")


def print_card(result: Verdicts) -> None:
    (verdict,) = result.verdicts
    _print_headline(verdict)
    say()
    if verdict.card.hypothesis:
        say(f"Hypothesis: {verdict.card.hypothesis}")
    say(f"Sample: {counted(verdict.testers, 'tester')} over {counted(verdict.days, 'day')}")
    for name, time in (("Started", verdict.card.started), ("Ended", verdict.card.ended)):
        say(f"{name}: {moment(time) if time else 'not yet'}")
    say(f"Result: {verdict.card.result or 'none yet'}")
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
    for role, heading in text.ROLES.items():
        print_table(
            [heading, "State", "Found"],
            [
                (each.description, text.criterion_state(each), text.criterion_detail(each))
                for each in verdict.criteria
                if each.role == role
            ],
        )
        say()
    for each in verdict.criteria:
        if each.guardrail == "open" and not each.waived and verdict.verdict == "hold":
            command = shlex.join(["tiebreak", "waive", verdict.id, each.id, "--note", "WHY"])
            say(f"To accept \u201c{each.description}\u201d unproven: {command}", "dim")
    say()


def _print_figures(verdict: Verdict) -> None:
    if not verdict.days:
        return
    print_table(text.figure_headings(verdict), text.figure_rows(verdict))
    say(text.REPEATS, "dim")
    say()
    main = text.main_rate(verdict)
    print_table(
        ["Tester", ">Requests", ">Events", main.name],
        [
            (one.tester, one.requests, one.events, rate_text(one.main_rate))
            for one in verdict.by_tester
        ],
    )
    if (others := verdict.testers - len(verdict.by_tester)) > 0:
        say(f"And {others:,} more, whom `tiebreak summary --by tester` lists.", "dim")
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
