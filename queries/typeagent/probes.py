"""A probe run: its misroutes by pattern, its phrases, and other runs beside it."""

from collections.abc import Callable, Mapping

from analytics.figures.events import Action
from analytics.typeagent.collisions.misroute_patterns import Pattern, PatternGroup
from analytics.typeagent.collisions.names import action_text
from analytics.typeagent.collisions.probe_analysis import (
    Absorber,
    Origin,
    Phrase,
    ProbeGroup,
    Probes,
    SweepStep,
)
from analytics.typeagent.collisions.probe_changes import Change, ProbeComparison
from analytics.typeagent.collisions.probes import Counts, Verdict
from formats.text_format import counted
from queries.document.model import (
    Answer,
    Block,
    Figure,
    Figures,
    Link,
    Section,
    Sentence,
    Span,
    Text,
    Tone,
    aside,
    shortened,
    state,
    with_commands,
)
from queries.figures import interval, percent, sample
from queries.lists import Lists, Row, Tabs
from queries.typeagent.scans import action, quoted, scan_name

# The parameters that narrow the list of phrases, which is what every figure opens.
NARROWING: dict[str, Callable[[Phrase], str | None]] = {
    "verdict": lambda phrase: phrase.verdict,
    "expected": lambda phrase: action_text(phrase.expected),
    "top": lambda phrase: action_text(phrase.top) if phrase.top else None,
    "pattern": lambda phrase: phrase.pattern,
    "group": lambda phrase: phrase.group,
    "origin": lambda phrase: "real" if phrase.real else "synthetic",
    "comparison": lambda phrase: phrase.translation.comparison if phrase.translation else None,
}

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("MISROUTE", "confirmed", "new-failure"), "bad"),
    **dict.fromkeys(("CLEAN", "rescued"), "good"),
    "TIGHT": "warn",
}
_NOT_TRANSLATED = (
    "No translation run here has these phrases, so there is nothing to compare. Have TypeAgent "
    "translate them, then `tiebreak import translation-results.json`."
)
_REAL = with_commands("`tiebreak corpus` writes real requests for TypeAgent to probe.")
_SOURCES = "A phrase counts once for each of its sources."
_MARGIN = "A phrase is flagged when its top two actions are closer than the margin."


class ProbesDocument:
    def __init__(self, result: Probes, lists: Lists) -> None:
        self._result, self._lists = result, lists
        groups = [(group, pattern) for pattern in result.patterns for group in pattern.groups]
        self._groups = sorted(
            groups, key=lambda found: (found[1].kind == "deliberate", -found[0].misroutes)
        )

    def answer(self) -> list[Block]:
        counts = self._result.counts
        figures = self._figures(
            "verdict",
            ("Tight", counts.tight, "TIGHT", f"right, by less than {self._result.delta:g}"),
            ("Clean", counts.clean, "CLEAN", "right, with room to spare"),
            ("Errors", counts.error, "ERROR", "could not be probed"),
        )
        return [self._answer(), figures]

    def tabs(self) -> Tabs:
        """The phrases are apart, since a terminal does not list them."""
        return {"Patterns": self._patterns(), "Model": self._model(), "Counts": self._breakdown()}

    def phrases(self, narrowed: Mapping[str, str]) -> list[Block]:
        phrases = [
            phrase
            for phrase in self._result.phrases
            if all(NARROWING[name](phrase) == value for name, value in narrowed.items())
        ]
        only = ", ".join(f"{name} {shortened(value, 160)}" for name, value in narrowed.items())
        everything = Span("Show all", href=self._lists.address("phrases", tab="phrases"))
        note = (f"Only those with {only}. ", everything) if narrowed else None
        return self._lists.section("phrases", "Phrases", phrases, self._phrase, note, "None.")

    def _answer(self) -> Answer:
        result, rate = self._result, self._result.counts.misroute_rate
        note = f"Probe run {scan_name(result.run)}{', with lenient names' * result.lenient}."
        if not rate.of:
            return Answer("No result", "warn", "No phrase was probed without an error.", note=note)
        why: list[Text] = [
            "The ranker puts a wrong action on top for ",
            self._count(rate.hits, verdict="MISROUTE"),
            f" of {counted(rate.of, 'phrase')}: {percent(rate.value)} ({interval(rate)}).",
        ]
        if self._groups and (first := self._groups[0])[1].kind != "deliberate":
            group, pattern = first
            place = f"{shortened(group.name, 160)}, with {counted(group.misroutes, 'misroute')}"
            step = Link(f"Start at {place}. {pattern.remedy}")
            return Answer("Misroutes", "bad", tuple(why), step, note=note)
        if rate.hits:
            why.append(" Those are of deliberate pairs.")
        if result.translation and (failures := result.translation.new_failures):
            why.append(f" But the language model misroutes {failures:,} that it gets right.")
            return Answer("Misroutes", "bad", tuple(why), note=note)
        if result.counts.error:
            step = Link("Probe the phrases that ended in an error again.")
            return Answer("Incomplete", "warn", tuple(why), step, note=note)
        return Answer("Nothing to fix", "good", tuple(why), note=note)

    def _count(self, number: int, **narrowed: object) -> Text:
        return self._lists.count(number, "phrases", tab="phrases", **narrowed)

    def _figures(self, by: str, *figures: tuple[str, int, str, str]) -> Figures:
        """Each has a label, a count, the value that narrows to its phrases, and a meaning."""
        return Figures(
            [
                Figure(label, self._count(count, **{by: value}), f"({meaning})")
                for label, count, value, meaning in figures
            ]
        )

    def _patterns(self) -> list[Block]:
        def place(group: PatternGroup) -> Row:
            return {
                "Where": (action(group.name), aside(quoted(*group.phrases[:2]))),
                ">Misroutes": self._count(group.misroutes, pattern=group.pattern, group=group.name),
                "Pattern": titles[group.pattern],
            }

        def remedy(pattern: Pattern) -> Row:
            count = self._count(pattern.misroutes, pattern=pattern.kind)
            return {"Pattern": (pattern.title, aside(pattern.remedy)), ">Misroutes": count}

        patterns, section = self._result.patterns, self._lists.section
        titles = {pattern.kind: pattern.title for pattern in patterns}
        groups = [group for group, _ in self._groups]
        return [
            *section("groups", "Where the misroutes are", groups, place, empty="There are none."),
            *section("patterns", "Remedies", patterns, remedy),
        ]

    def _model(self) -> list[Block]:
        title, both = "The language model beside the ranker", self._result.translation
        note = "The ranker only says where translation starts. Users see what the model picks."
        if not (both and both.shared):
            return [Section(title, [Sentence(with_commands(_NOT_TRANSLATED))], note)]
        figures = self._figures(
            "comparison",
            ("Confirmed", both.confirmed, "confirmed", "both were wrong"),
            ("New failures", both.new_failures, "new-failure", "only the model was wrong"),
            ("Rescued", both.rescued, "rescued", "only the ranker was wrong"),
            ("Both right", both.both_right, "both-right", f"of {both.shared:,} in both runs"),
            ("Undecided", both.undecided, "undecided", "it asked back, or one failed"),
        )
        wrong = [
            phrase
            for phrase in self._result.phrases
            if phrase.translation and phrase.translation.outcome == "MISROUTE"
        ]
        return [
            Section(title, [figures], f"{note} Translation run {scan_name(both.run)}."),
            *self._lists.section("translated", "Misrouted by the model", wrong, self._phrase),
        ]

    def _phrase(self, phrase: Phrase) -> Row:
        real = aside("a real request") if phrase.real else None
        row: Row = {
            "Phrase": (_said(phrase.phrase_text, phrase.expected), real),
            "Ranker": _outcome(phrase.verdict, phrase.verdict, phrase.top),
        }
        if self._result.translation:
            row["Language model"] = Span("Not translated", "muted")
        if own := phrase.translation:
            row["Language model"] = _outcome(own.comparison, own.outcome, own.picked)
        return row

    def _tallies(self, counts: Counts, **narrowed: object) -> Row:
        def cell(count: int, verdict: Verdict) -> Text:
            return self._count(count, verdict=verdict, **narrowed) if narrowed else count

        return {
            ">Misroute rate": percent(counts.misroute_rate.value),
            ">Misrouted": cell(counts.misroute, "MISROUTE"),
            ">Tight": cell(counts.tight, "TIGHT"),
            ">Clean": cell(counts.clean, "CLEAN"),
            ">Errors": cell(counts.error, "ERROR"),
        }

    def _breakdown(self) -> list[Block]:
        result, section = self._result, self._lists.section

        def absorber(found: Absorber) -> Row:
            name = action_text(found.action)
            return {
                "Action": action(name),
                ">Phrases": self._count(found.phrases, verdict="MISROUTE", top=name),
                "Taken": shortened(f"from {', '.join(map(action_text, found.taken_from))}", 160),
            }

        def expected(group: ProbeGroup) -> Row:
            return {"Action": action(group.name), **self._tallies(group, expected=group.name)}

        def origin(found: Origin) -> Row:
            other = {} if found.run.id == result.run.id else {"run": found.run.id}
            name = found.name.capitalize(), aside(f"in {scan_name(found.run)}") if other else None
            return {"Phrases": name, **self._tallies(found, origin=found.name, **other)}

        def source(group: ProbeGroup) -> Row:
            return {"Source": shortened(group.name), **self._tallies(group)}

        def margin(step: SweepStep) -> Row:
            address = self._lists.address("sweep", tab="counts", delta=step.delta)
            return {
                "Margin": Span(str(step.delta), href=address),
                ">Flagged": (percent(step.flagged.value), aside(sample(step.flagged))),
                ">Misroutes caught": (percent(step.caught.value), aside(sample(step.caught))),
                ">Needlessly": step.needless,
            }

        return [
            *section("absorbers", "Actions that take others' phrases", result.absorbers, absorber),
            *section("actions", "By expected action", result.by_action, expected),
            *section("origins", "Real and synthetic", result.by_origin, origin, _REAL),
            *section("styles", "By style", result.by_style, source, _SOURCES),
            *section("models", "By the model that wrote them", result.by_model, source, _SOURCES),
            *section("sweep", "What each margin would flag", result.sweep, margin, _MARGIN),
        ]


def changes_sentence(result: ProbeComparison, lists: Lists) -> Sentence:
    since = f"probe run {scan_name(result.before.run)}"
    if not result.compared:
        return Sentence(f"Nothing to compare: no phrase was probed both here and in {since}.")
    fixed = lists.count(result.fixed, "changes", tab="changes", effect="fixed")
    broken = lists.count(result.broken, "changes", tab="changes", effect="broken")
    text: list[Text] = [f"Since {since}: ", fixed, " fixed and ", broken, " broken, "]
    text.append(f"of {counted(result.shared, 'phrase')} in both runs.")
    if result.now_errors:
        text.append(f" {result.now_errors:,} went from right to an error.")
    if result.before.unshared:
        text.append(f" This run lacks {counted(result.before.unshared, 'earlier phrase')}.")
    is_doubtful = result.now_errors or result.before.unshared
    tone: Tone = "warn" if is_doubtful else "plain"
    return Sentence(tuple(text), "alert", "bad" if result.broken else tone)


def changes_blocks(result: ProbeComparison, lists: Lists, effect: str | None = None) -> list[Block]:
    def row(change: Change) -> Row:
        return {
            "Phrase": _said(change.phrase_text, change.expected),
            "Now": _outcome(change.after, change.after, change.top_after),
            "Before": ("was ", _outcome(change.before, change.before, change.top_before)),
        }

    everything = Span("Show all", href=lists.address("changes", tab="changes"))
    note = effect and (f"Only the {effect} ones. ", everything)
    changes = [change for change in result.changes if effect in (None, change.effect)]
    empty = "No phrase changed its verdict." if result.compared and not effect else "None."
    return lists.section("changes", "Changes", changes, row, note, empty)


def _said(phrase: str, expected: Action) -> Text:
    return quoted(phrase), aside(f"meant for {shortened(action_text(expected), 160)}")


def _outcome(word: str, outcome: str, picked: Action | None) -> Text:
    badge = state(word.capitalize().replace("-", " "), _TONES.get(word, "plain"))
    if outcome == "MISROUTE" and picked:
        return badge, aside(f"to {shortened(action_text(picked), 160)}")
    return badge, aside(None if outcome in (word, "CLEAN") else shortened(outcome.lower(), 40))
