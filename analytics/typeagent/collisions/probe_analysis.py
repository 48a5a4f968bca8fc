"""What one probe run shows: its tallies, its misroutes, and how other runs bear on them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Literal

from pydantic import Field

from analytics.figures.events import Action
from analytics.plan.model import Plan
from analytics.stats.rates import Rate, rate
from analytics.typeagent.collisions.misroute_patterns import (
    Pattern,
    PatternKind,
    patterns_of,
    place_misroutes,
)
from analytics.typeagent.collisions.names import as_action
from analytics.typeagent.collisions.probes import (
    NEEDS_PHRASES,
    Counts,
    Rule,
    Verdict,
    count,
    margin_of,
    top_of,
)
from analytics.typeagent.collisions.stored import ProbeRun, ScanInfo, TranslationRun, all_scans
from analytics.typeagent.collisions.translations import (
    Translation,
    Translations,
    TranslationSummary,
)
from formats.result import Result
from formats.typeagent.scans import PROBE_RUN, REAL_REQUEST, TRANSLATION_RUN, ProbeRow
from store.protocol import Store

SWEPT_DELTAS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)

Judged = list[tuple[ProbeRow, Verdict]]

_SAMPLES = 3


class ProbeGroup(Counts):
    name: str


class Absorber(Result):
    action: Action
    phrases: int = Field(description="Meant for other actions, and this one came top")
    taken_from: list[Action] = Field(description="The most phrases first")
    samples: list[str]


class SweepStep(Result):
    delta: float
    flagged: Rate = Field(description="Phrases whose top two rows are closer than delta")
    caught: Rate = Field(description="Misroutes that are flagged")
    needless: int = Field(description="Flagged, although the top row was right")


class Origin(Counts):
    name: Literal["real", "synthetic"]
    run: ScanInfo = Field(description="This run, or else the newest that has such phrases")


class Phrase(Result):
    phrase_text: str
    expected: Action
    top: Action | None
    verdict: Verdict
    real: bool = Field(description="Somebody really typed it")
    pattern: PatternKind | None = Field(description="Of a misroute")
    group: str | None = Field(description="Within its pattern")
    translation: Translation | None


class Probes(Result):
    run: ScanInfo
    corpus: str | None
    delta: float
    lenient: bool
    counts: Counts
    by_style: list[ProbeGroup] = Field(description="A phrase counts once for each of its sources")
    by_model: list[ProbeGroup]
    by_action: list[ProbeGroup] = Field(description="By expected action, the most misroutes first")
    absorbers: list[Absorber]
    sweep: list[SweepStep]
    patterns: list[Pattern] = Field(description="Each misroute is in exactly one")
    by_origin: list[Origin]
    translation: TranslationSummary | None
    phrases: list[Phrase]


def probes_of(
    store: Store, plan: Plan, run: ProbeRun, rule: Rule, translated: TranslationRun | None = None
) -> Probes:
    """Without `translated`, beside the newest stored translation run that shares a phrase."""
    stored = map(Translations, all_scans(store, TRANSLATION_RUN))
    sharing = (each for each in stored if each.cover_any(run.rows))
    translations = Translations(translated) if translated else next(sharing, None)
    return analyze_probes(run, rule, plan, translations, all_scans(store, PROBE_RUN))


def analyze_probes(
    run: ProbeRun,
    rule: Rule,
    plan: Plan,
    translations: Translations | None = None,
    other_runs: Iterable[ProbeRun] = (),
) -> Probes:
    judged = [(phrase, rule.verdict(phrase)) for phrase in run.rows]
    misroutes = [phrase for phrase, verdict in judged if verdict == "MISROUTE"]
    placements = place_misroutes(misroutes, plan)
    phrases = list(_phrases(judged, iter(placements), translations))
    return Probes(
        run=run.info(),
        corpus=run.head.corpus,
        delta=rule.delta,
        lenient=rule.lenient,
        counts=count(verdict for _, verdict in judged),
        by_style=_groups(judged, lambda row: [each.style for each in row.phrase_sources or ()]),
        by_model=_groups(judged, lambda row: [each.model for each in row.phrase_sources or ()]),
        by_action=_groups(judged, lambda row: [f"{row.schema_name}.{row.action_name}"]),
        absorbers=_absorbers(judged),
        sweep=_sweep(judged, sorted({*SWEPT_DELTAS, rule.delta})),
        patterns=patterns_of(misroutes, placements),
        by_origin=_origins(chain([run], other_runs), rule),
        translation=translations.summarize(each.translation for each in phrases)
        if translations
        else None,
        phrases=phrases,
    )


def _phrases(
    judged: Judged, placements: Iterator[tuple[PatternKind, str]], translations: Translations | None
) -> Iterator[Phrase]:
    for phrase, verdict in judged:
        pattern, group = next(placements) if verdict == "MISROUTE" else (None, None)
        top = top_of(phrase)
        yield Phrase(
            phrase_text=phrase.phrase_text,
            expected=as_action((phrase.schema_name, phrase.action_name)),
            top=as_action(top) if top else None,
            verdict=verdict,
            real=_is_real(phrase),
            pattern=pattern,
            group=group,
            translation=translations.of(phrase, verdict) if translations else None,
        )


def _is_real(phrase: ProbeRow) -> bool:
    return any(each.model == REAL_REQUEST for each in phrase.phrase_sources or ())


def _origins(runs: Iterable[ProbeRun], rule: Rule) -> list[Origin]:
    """Real requests are usually probed as a corpus of their own, and so are in another run."""
    found: dict[str, Origin] = {}
    for run in runs:
        for name in {"real", "synthetic"} - found.keys():
            if own := [each for each in run.rows if _is_real(each) == (name == "real")]:
                counts = dict(count(map(rule.verdict, own)))
                found[name] = Origin.model_validate({"name": name, "run": run.info(), **counts})
        if len(found) == 2:
            break
    return [found[name] for name in sorted(found)]


def _groups(judged: Judged, names_of: Callable[[ProbeRow], list[str]]) -> list[ProbeGroup]:
    verdicts = defaultdict(list)
    for phrase, verdict in judged:
        for name in names_of(phrase):
            verdicts[name].append(verdict)
    groups = [ProbeGroup(name=name, **dict(count(own))) for name, own in verdicts.items()]
    return sorted(groups, key=lambda each: (-each.misroute, -each.tight, each.name))


def _absorbers(judged: Judged) -> list[Absorber]:
    taken = defaultdict(list)
    for phrase, verdict in judged:
        if verdict == "MISROUTE" and (top := top_of(phrase)):
            taken[top].append(phrase)
    absorbers = []
    for top in sorted(taken, key=lambda top: (-len(taken[top]), top)):
        losers = Counter((each.schema_name, each.action_name) for each in taken[top])
        absorbers.append(
            Absorber(
                action=as_action(top),
                phrases=len(taken[top]),
                taken_from=[as_action(name) for name, _ in losers.most_common()],
                samples=[each.phrase_text for each in taken[top][:_SAMPLES]],
            )
        )
    return absorbers


def _sweep(judged: Judged, deltas: Iterable[float]) -> list[SweepStep]:
    margins = sorted(margin_of(phrase) for phrase, verdict in judged if verdict != "ERROR")
    misrouted = sorted(margin_of(phrase) for phrase, verdict in judged if verdict == "MISROUTE")
    steps = []
    for delta in deltas:
        flagged, caught = bisect_left(margins, delta), bisect_left(misrouted, delta)
        steps.append(
            SweepStep(
                delta=delta,
                flagged=rate(flagged, len(margins), NEEDS_PHRASES),
                caught=rate(caught, len(misrouted), "a misrouted phrase"),
                needless=flagged - caught,
            )
        )
    return steps
