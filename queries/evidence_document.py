"""What a verdict rests on: its gain, each criterion, its other figures and each tester's own."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from analytics.compare import wording
from analytics.metrics.catalog import AMOUNTS, COLLISION_RATE, GAIN, METRICS, P99, RATES
from analytics.metrics.wording import capitalized, quantity
from analytics.stats.rates import Rate
from analytics.verdicts.gains import ACTION
from analytics.verdicts.results import JudgedCriterion, RunAmount, RunRate, Verdict, Verdicts
from analytics.verdicts.wording import difference_text, size_text
from formats.text_format import counted
from queries.comparison_document import gain_blocks
from queries.decisions_document import decisions_table
from queries.document.model import (
    Block,
    Chart,
    Commands,
    Figure,
    Figures,
    Interval,
    Mark,
    Section,
    Sentence,
    Span,
    Table,
    Text,
    Tone,
    aside,
    code,
    shortened,
    with_commands,
)
from queries.figures import UNKNOWN, amount, day, interval, percent, rate_text, sample
from queries.health_document import merged, warning_items
from queries.links import Query, figure, unit_of, url
from queries.verdict_document import (
    also_missing,
    answer,
    listing,
    only_actions_hold,
    state_badge,
    subject,
)

METHOD = (
    "A range is a 95% confidence sequence, for these testers' traffic and not all users'. "
    "A tester's repeats of a phrase in one day count once, but for the collision rate."
)

_ACTIONS_LISTED = 3
_CROWD, _OF_A_CROWD = 10, 5
_MEANINGS = {metric.name: metric.meaning for metric in (*RATES, *AMOUNTS)}


def all_verdicts(result: Verdicts) -> Iterator[Block]:
    if not result.verdicts:
        steps = "`tiebreak plan init --for router`, and then `tiebreak plan apply plan.toml`"
        yield Sentence(with_commands(f"Verdicts need a plan. Run {steps}."))
    yield from listing(result.verdicts)
    if result.warnings:
        yield Section("Data health", [warning_items(merged(result.warnings))])


def one_verdict(result: Verdicts, zone: tzinfo) -> Iterator[Block]:
    (verdict,) = result.verdicts
    yield answer(verdict).listed(subject(verdict), None)
    yield from in_full(verdict, zone)
    if warnings := verdict.health + [one for one in result.health if one.tester is None]:
        yield Section("Data health", [warning_items(merged(warnings), named=False)])
    yield Section("How to read it", [Sentence(METHOD, "note")])


def in_full(verdict: Verdict, zone: tzinfo) -> Iterator[Block]:
    """All that follows its answer, where there are no tabs."""
    card = verdict.card
    yield from also_missing(verdict, with_waivers=True)
    yield from evidence(verdict)
    yield about(verdict, zone)
    if verdict.decisions:
        yield Section("Decisions", [decisions_table(verdict.decisions, zone)])
    for heading, lines in (("To opt in", card.opt_in), ("To roll back", card.rollback)):
        if lines:
            yield Section(heading, [Commands(lines)])


def about(verdict: Verdict, zone: tzinfo) -> Section:
    card = verdict.card
    figures = [
        Figure("Requests", verdict.requests),
        Figure("Testers", verdict.testers, f"({card.min_testers:,} needed)"),
        Figure("Days", verdict.days, f"({card.min_days:,} needed)"),
    ]
    times = {"Started": card.started, "Ended": card.ended}
    figures += [Figure(name, day(time, zone)) for name, time in times.items() if time]
    risk = f", of {card.risk} risk" if card.risk else ""
    # One that has data is under way, though nobody has said so.
    status = "" if verdict.status == "planned" and verdict.days else f" Status: {verdict.status}."
    what = code(card.strategy), " on ", code(card.point), f"{risk}.{status}"
    hypothesis = [Sentence(f"Hypothesis: {card.hypothesis}")] if card.hypothesis else []
    return Section("This run", [*hypothesis, Figures(figures)], what)


def evidence(verdict: Verdict, until: str | None = None, csv: str | None = None) -> Iterator[Block]:
    """`until` is the time at which the verdict stood, for the lists that its figures open."""
    judged = {"until": until, "judged": "true"}
    comparison = url("/compare", experiment=verdict.id, until=until)
    if verdict.gain.requests.differing:
        more = Sentence(Span("What it fixes and breaks", href=comparison, only_as_link=True))
        note = capitalized(GAIN.meaning)
        yield Section("The gain", [*gain_blocks(verdict.gain), more], note)
    goals = [one for one in verdict.criteria if one.role == "success"]
    actions = [one for one in verdict.criteria if one.id.startswith(ACTION)]
    guardrails = [one for one in verdict.criteria if one.guardrail and one not in actions]
    unlisted = len(actions[_ACTIONS_LISTED:])
    rest = unlisted and Span(f"And {counted(unlisted, 'more action')}.", href=comparison)
    table = _criteria("Guardrail", guardrails + actions[:_ACTIONS_LISTED], verdict, judged, rest)
    yield Section("Guardrails", [table], "Each must be clear or waived.", download=csv)
    yield Section("Goals", [_criteria("Goal", goals, verdict, judged)])
    if verdict.days:
        yield from _other_figures(verdict, verdict.events | judged)
        yield from _by_tester(verdict, verdict.events | judged)


def _criteria(
    heading: str,
    criteria: Sequence[JudgedCriterion],
    verdict: Verdict,
    judged: Query,
    more: Text = None,
) -> Table:
    rows = [(one.description, state_badge(one), _found(one, verdict, judged)) for one in criteria]
    gauges = list(map(_gauge, criteria))
    return Table([heading, "State", "Found"], rows, more or None, gauges, is_prose=True)


def _found(criterion: JudgedCriterion, verdict: Verdict, judged: Query) -> Text:
    is_gain = criterion.metric == GAIN.name and not criterion.id.startswith(ACTION)
    finding = _of_the_gain(criterion, verdict) if is_gain else criterion.finding
    waiver = f"waived by {criterion.waiver.attribution}" if criterion.waiver else None
    remarks = "; ".join(filter(None, [waiver, *criterion.remarks]))
    hits = None
    if criterion.hits and criterion.value is not None and criterion.events:
        query = {**judged, **criterion.events}
        listed = figure(criterion.hits, query, f"See the {counted(criterion.hits, unit_of(query))}")
        hits = Span(listed.text, "aside", None, listed.href, listed.count, only_as_link=True)
    return with_commands(capitalized(shortened(finding, 600))), aside(capitalized(remarks)), hits


def _of_the_gain(criterion: JudgedCriterion, verdict: Verdict) -> str:
    """Its sentence has a section of its own, wherever picks differ."""
    gain = verdict.gain
    obstacles = [obstacle for obstacle in gain.obstacles if obstacle != "unreviewed"]
    loss = f"a loss of over {wording.margin_text(gain.margin)} is ruled out"
    if criterion.guardrail == "open" and only_actions_hold(verdict):
        return f"{loss} overall, but not for each action"
    if criterion.guardrail and obstacles:
        return wording.obstacle_text(obstacles[0], gain)
    if not gain.requests.differing:
        return criterion.finding
    return loss if criterion.guardrail == "clear" else "see the gain, above"


def _gauge(criterion: JudgedCriterion) -> Chart | None:
    """None for a decision, a count or no data, and for a gain, which has its own picture."""
    value, low, high, limit = criterion.value, criterion.low, criterion.high, criterion.limit
    if value is None or limit is None or criterion.unit == "count" or criterion.metric == GAIN.name:
        return None
    marks = [Mark(limit, quantity(limit, criterion.unit))]
    slow = criterion.past_limit
    if difference := criterion.difference:
        value, low, high = difference.value, difference.low, difference.high
        margin = (criterion.margin or 0) * (
            1 if criterion.comparison in ("over", "at-least") else -1
        )
        marks = [Mark(0, "no change"), *([Mark(margin, size_text(margin))] if margin else [])]
    elif slow and slow.hits and criterion.basis == "proven" and not criterion.clear:
        # What proves a p99 is the share of requests past its limit, so that is what is drawn.
        value, low, high = slow.value or 0, slow.low, slow.high
        marks = [Mark(P99.tail, f"{quantity(P99.tail, 'share')} past {marks[0].label}")]
    ends = (value, value) if low is None or high is None else (low, high)
    tone: Tone = state_badge(criterion).tone or "plain"
    drawn = Interval(criterion.description, value, *ends, criterion.finding, tone)
    return Chart([drawn], marks, extent=[0])


def _other_figures(verdict: Verdict, judged: Query) -> Iterator[Section]:
    """Those that no criterion has said."""
    said = {criterion.metric for criterion in verdict.criteria if criterion.value is not None}
    if not verdict.collisions:
        said.add(COLLISION_RATE.name)
    rates = [one for one in verdict.rates if one.rate.of and one.metric not in said]
    amounts = [one for one in verdict.amounts if one.value is not None and one.metric not in said]
    rows = [*(_rate_row(rate, judged) for rate in rates), *map(_amount_row, amounts)]
    terms = " ".join([*map(_term, rates), *map(_term, amounts)])
    if any(rate.difference and rate.difference.method == "paired" for rate in rates):
        terms += " A difference is taken tester by tester, so it is not quite the rates subtracted."
    headings = ["Figure", f">{verdict.id}"]
    headings += [f">Baseline {verdict.baseline.id}", "Difference"] if verdict.baseline else []
    if rows:
        table = Table(headings, [row[: len(headings)] for row in rows])
        yield Section("Other figures", [table.without_empty_columns(), Sentence(terms, "note")])


def _term(row: RunRate | RunAmount) -> str:
    return f"{capitalized(row.title)}: {_MEANINGS[row.metric]}."


def _amount_row(row: RunAmount) -> Sequence[Text]:
    return capitalized(row.title), amount(row.value, row.unit), amount(row.baseline, row.unit), None


def _rate_row(row: RunRate, judged: Query) -> Sequence[Text]:
    def side(rate: Rate | None, rated: int | None, query: Query | None) -> Text:
        if not rate or not rate.of:
            return UNKNOWN
        counts = sample(rate) + ("" if rated is None else f", {rated:,} rated")
        return figure(rate.hits, query, percent(rate.value), tip=rate_text(rate)), aside(counts)

    return (
        capitalized(row.title),
        side(row.rate, row.rated, {**judged, "metric": row.metric}),
        side(row.baseline, row.baseline_rated, None),
        difference_text(row.difference) if row.difference else None,
    )


def _by_tester(verdict: Verdict, judged: Query) -> Iterator[Section]:
    is_crowd = verdict.testers > _CROWD
    testers = verdict.by_tester[:_OF_A_CROWD] if is_crowd else verdict.by_tester
    rows, charts = [], []
    extent = [0, *(tester.main_rate.high or 0 for tester in testers)]
    for tester in testers:
        rate, query = tester.main_rate, {**judged, "metric": verdict.main_metric}
        own = figure(rate.hits, {**query, "tester": tester.tester}, percent(rate.value))
        detail = aside(f"{interval(rate)}, {sample(rate)}") if rate.of else None
        rows.append((shortened(tester.tester, 80), tester.requests, tester.events, (own, detail)))
        drawn = Interval(tester.tester, rate.value, rate.low or 0, rate.high or 0, rate_text(rate))
        charts.append(Chart([drawn], [], extent) if rate.of else None)
    headings = [
        "Tester",
        ">Requests",
        ">Collisions",
        f">{capitalized(METRICS[verdict.main_metric].title)}",
    ]
    more = f"The busiest of {verdict.testers:,}." if is_crowd else None
    if any(tester.main_rate.hits for tester in verdict.by_tester):
        note = "A result that rests on one person's habits shows here."
        yield Section("Each tester", [Table(headings, rows, more, charts)], note)
