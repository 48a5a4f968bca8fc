"""Which routes a list or a summary is of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from unicodedata import normalize

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.focus import focus_of
from analytics.figures.groups import By, pair, pair_keys, phrase, phrase_keys
from analytics.figures.measures import GROUPS_LISTED, Groups, measure
from analytics.figures.rows import sample_rows, vote
from analytics.metrics.catalog import MEASURED
from analytics.metrics.model import CountMetric, RateMetric, Scope
from analytics.routes import is_request, schema_of
from formats.errors import BadInput

_CURLY_APOSTROPHES, _QUOTES = "\u2018\u2019", '"\u201c\u201d'


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    experiment: str | None = None
    kind: str | None = None
    strategy: str | None = None
    classifier: str | None = None
    tester: str | None = None  # a name, or a user's id
    request: str | None = None  # a requestId, or words that the request's text has in any order
    diverged: bool | None = None
    decided: bool | None = None  # something was picked
    schemas: tuple[str, ...] = ()  # all of them are among the candidates
    actions: tuple[str, ...] = ()  # likewise
    pair: str | None = None  # as `groups.pair` writes it
    phrase: str | None = None
    metric: str | None = None  # only its hits. `kind` and `strategy` then say what it is about
    scope: Scope | None = None  # by default the metric's first, and without one `colliding`
    judged: bool = False  # hits as a verdict counts them: as of `until`, and without repeats
    requests: bool = False  # without a metric: each request once, in place of the collisions
    chosen: str | None = None
    first_match: str | None = None
    min_ms: float | None = None  # inclusive
    max_ms: float | None = None  # exclusive
    since: int | None = None
    until: int | None = None

    def narrow(self, facts: Facts) -> Facts:
        """To its experiment, tester and window."""
        own = facts.of(self.experiment and facts.plan.spelling(self.experiment))
        own = own.between(self.since, self.until)
        return own if self.tester is None else own.where(is_of(self.tester))

    def conditions(self) -> Iterator[pl.Expr]:
        """All the rest, but for its metric."""
        equal = {
            "point": self.kind,
            "strategy": self.strategy,
            "classifier": self.classifier,
            "diverged": self.diverged,
            "chosen": self.chosen,
            "first_match": self.first_match,
        }
        yield from (pl.col(name) == value for name, value in equal.items() if value is not None)
        if self.min_ms is not None:
            yield pl.col("elapsed_ms") >= self.min_ms
        if self.max_ms is not None:
            yield pl.col("elapsed_ms") < self.max_ms
        if self.request is not None:
            yield _fits_search(self.request)
        if self.decided is not None:
            yield pl.col("chosen").is_not_null() == self.decided
        if self.pair is not None:
            yield pair().is_in(pair_keys(self.pair))
        if self.phrase is not None:
            yield phrase().is_in(phrase_keys(self.phrase))
        candidates = pl.col("candidates").list
        schemas = candidates.eval(schema_of(pl.element())).list
        yield from (schemas.contains(pl.lit(schema)) for schema in self.schemas)
        yield from (candidates.contains(pl.lit(action)) for action in self.actions)


def is_of(tester: str) -> pl.Expr:
    return pl.any_horizontal(pl.col("tester", "user") == tester)


def _fits_search(search: str) -> pl.Expr:
    """Whatever the letter case, and whichever quotes a keyboard gave."""
    straight = dict.fromkeys(_CURLY_APOSTROPHES, "'")
    plain = normalize("NFKC", search).casefold().translate(str.maketrans(straight))
    text = pl.col("phrase").str.replace_many(straight)
    words = {word.strip(_QUOTES).rstrip(".?!") for word in plain.split()}
    is_id = pl.col("request_id").str.strip_chars().str.to_lowercase() == search.strip().lower()
    return is_id | pl.all_horizontal(True, *(text.str.contains(w, literal=True) for w in words))


def counted_metric(name: str) -> CountMetric:
    countable = {metric.name: metric for metric in MEASURED if isinstance(metric, CountMetric)}
    if found := countable.get(name.strip().lower()):
        return found
    raise BadInput(f"metric {name!r:.60} counts no requests; these do: {', '.join(countable)}")


def find_rate(name: str) -> RateMetric:
    rates = {metric.name: metric for metric in MEASURED if isinstance(metric, RateMetric)}
    if found := rates.get(name.strip().lower()):
        return found
    raise BadInput(f"metric {name!r:.60} is not a rate; the rates are {', '.join(rates)}")


def sample_matching(facts: Facts, wanted: EventFilter, metric: CountMetric) -> pl.LazyFrame:
    if wanted.experiment is None:
        if not isinstance(metric, RateMetric) or metric.bad_outcome is None:
            raise BadInput(f"the metric {metric.name} needs an experiment")
        return wanted.narrow(facts).routes.filter(is_request(), metric.counts, *wanted.conditions())
    focus = focus_of(facts, wanted.experiment, wanted.kind, wanted.strategy)
    rows = sample_rows(wanted.narrow(facts), focus, metric, wanted.scope)
    return rows.filter(True, *replace(wanted, kind=None, strategy=None).conditions())


def matching_events(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    """Collisions. A wider scope also has the routes that did not collide."""
    if wanted.metric is not None:
        return _hits(facts, wanted, counted_metric(wanted.metric))
    if wanted.requests:
        rows = wanted.narrow(facts).where(*replace(wanted, kind=None).conditions()).requests
        passes_all = pl.col("switched_off").is_not_null()
        return rows.filter((pl.col("point") == wanted.kind) | passes_all) if wanted.kind else rows
    own = wanted.narrow(facts).where(*wanted.conditions())
    if wanted.scope in (None, "colliding"):
        return own.collisions
    return pl.concat([own.collisions, own.routes.filter(~pl.col("collided"))])


def _hits(facts: Facts, wanted: EventFilter, metric: CountMetric) -> pl.LazyFrame:
    if not wanted.judged:
        return sample_matching(facts, wanted, metric).filter(metric.hit)
    rows = sample_matching(facts.at_the_time(wanted.until), wanted, metric)
    if not isinstance(metric, RateMetric) or not metric.vote:
        return rows.filter(metric.hit)
    is_hit = metric.hit.all().over(vote()) if metric.vote == "all" else metric.hit
    return rows.filter(is_hit).sort("time", "id").filter(vote().is_last_distinct())


def measure_matching(
    facts: Facts, by: By, wanted: EventFilter, limit: int | None = GROUPS_LISTED, offset: int = 0
) -> Groups:
    if wanted.metric is not None:
        raise BadInput("a summary has every metric, so it takes no `metric`")
    if wanted.experiment is not None:
        facts.known(wanted.experiment)
    conditions = list(replace(wanted, kind=None).conditions())
    at_point = None if wanted.kind is None else pl.col("point") == wanted.kind
    return measure(wanted.narrow(facts), by, conditions, limit, offset, at_point)
