"""Attribution: which experiment a request belongs to, and what was switched off at the time.

A request carries no tag. Its *stream*, one person's session, is followed through *marks*: the
collisions and commands that show how the assistant was set. *Turns* are the marks that say
something new, and are few enough to look at all together in every refresh.
"""

from dataclasses import dataclass

import polars as pl

from analytics.facts.merging import merge_activity
from analytics.facts.people import People
from analytics.facts.raw_events import experiment_of
from formats.routing import EMIT, UNTAGGED
from formats.times import DAY_MS
from formats.typeagent.events import COMMAND

# What a mark is, in the order in which marks of the same millisecond take effect.
_SEEN, _COLLISION, _TAG_COMMAND, _SWITCH = range(4)

_SETTING = {"time": pl.Int64, "mark": pl.Int8, "value": pl.String, "on": pl.Boolean}
_WHO = ("trace_id", "uploader", "session_id")
MARKS = pl.Schema({**dict.fromkeys(_WHO, pl.String), **_SETTING})
TURNS = pl.Schema({"stream": pl.String, **_SETTING})

_mark, _value = pl.col("mark"), pl.col("value")


def marks_of(
    copies: pl.DataFrame, collisions: pl.DataFrame, requests: pl.DataFrame
) -> pl.DataFrame:
    is_config = (pl.col("name") == COMMAND) & pl.col("command").str.starts_with("config collision ")
    parts = [
        requests.group_by(*_WHO, "partition").agg(pl.min("time"), mark=_SEEN),
        collisions.drop_nulls("candidates").with_columns(
            mark=_COLLISION, value=pl.col("tag").fill_null(UNTAGGED)
        ),
    ]
    if not (configs := copies.filter(is_config)).is_empty():
        commands = merge_activity(configs)
        parts += [_tag_commands(commands), _switches(commands)]
    marks = pl.concat([MARKS.to_frame(), *parts], how="diagonal_relaxed")
    return marks.select(*MARKS, "partition").cast(MARKS)


def _tag_commands(commands: pl.DataFrame) -> pl.DataFrame:
    # An OTel copy has no suffix: the tag changed, to a value that is not known.
    known = pl.col("in_database") | pl.col("suffix").is_not_null()
    return commands.filter(command="config collision telemetry experimentId").with_columns(
        mark=_TAG_COMMAND,
        value=pl.when(known).then(experiment_of(pl.col("suffix")).fill_null(UNTAGGED)),
    )


def _switches(commands: pl.DataFrame) -> pl.DataFrame:
    # Commands are logged before they are checked. One with a typo changed nothing.
    typed = pl.concat_str("command", "suffix", separator=" ", ignore_nulls=True).str.strip_chars()
    pattern = rf"^config collision (?:telemetry ({EMIT})|(\S+) detect)(?: (on|off))?$"
    return (
        commands.with_columns(words=typed.str.extract_groups(pattern))
        .unnest("words")
        .with_columns(mark=_SWITCH, value=pl.coalesce("1", "2"), on=pl.col("3").ne_missing("off"))
        .drop_nulls("value")
    )


def turns_of(marks: pl.LazyFrame, people: People) -> pl.DataFrame:
    """The marks, less each collision that only repeats the one before it on the same day.

    So a day's turns depend on that day's marks alone, and can be replaced when those change.
    """
    ordered = _in_order(marks.select(_stream(people), *_SETTING))
    same = [each == each.shift() for each in (pl.col("stream"), day(), _mark, _value)]
    repeats = (_mark == _COLLISION) & pl.all_horizontal(same).fill_null(False)
    return ordered.filter(~repeats).collect()


def day() -> pl.Expr:
    """Days since 1970, in UTC."""
    return pl.col("time") // DAY_MS


def _stream(people: People) -> pl.Expr:
    parts = (people.person().fill_null(""), pl.col("session_id").fill_null(""))
    return pl.concat_str(parts, separator="\n").alias("stream")


def _in_order(marks: pl.LazyFrame) -> pl.LazyFrame:
    return marks.sort("stream", *_SETTING)


@dataclass(frozen=True)
class Periods:
    """Each stream's settings, from each row's time until the stream's next row."""

    tags: pl.DataFrame
    switches: pl.DataFrame

    @classmethod
    def from_turns(cls, turns: pl.DataFrame) -> "Periods":
        ordered = _in_order(turns.lazy())
        return cls(_tag_periods(ordered), _switch_periods(ordered))

    def first_change(self, other: "Periods") -> int | None:
        """The earliest time at which the two could attribute a request differently."""
        times = [
            pl.concat(pair).unique(keep="none").select(pl.min("time")).item()
            for pair in ((self.tags, other.tags), (self.switches, other.switches))
        ]
        return min((time for time in times if time is not None), default=None)

    def attribute(self, requests: pl.LazyFrame, people: People) -> pl.LazyFrame:
        rows = requests.drop("tag", "switched_off", strict=False).with_columns(_stream(people))
        rows = rows.sort("time")
        for periods in (self.tags, self.switches):
            rows = rows.join_asof(periods.lazy(), on="time", by="stream", check_sortedness=False)
        return rows.with_columns(
            tag=pl.coalesce("own_tag", "tag", pl.lit(UNTAGGED)),
            switched_off=pl.col("switched_off").fill_null(""),
        )


def _tag_periods(turns: pl.LazyFrame) -> pl.DataFrame:
    stream = pl.col("stream")
    starts_stream = stream.ne_missing(stream.shift())
    next_is_collision = (stream.shift(-1) == stream) & (_mark.shift(-1) == _COLLISION)
    # Where the tag is unknown, at a stream's start or after an OTel copy of the command, the next
    # collision shows what it was, unless another command comes first.
    tag = pl.coalesce(_value, pl.when(next_is_collision).then(_value.shift(-1)), pl.lit(UNTAGGED))
    return (
        turns.filter(_mark != _SWITCH)
        .filter((_mark != _SEEN) | starts_stream)
        .select("stream", "time", tag=tag)
        .unique(["stream", "time"], keep="last", maintain_order=True)
        .filter(starts_stream | (pl.col("tag") != pl.col("tag").shift()))
        .sort("time")
        .collect()
    )


def _switch_periods(turns: pl.LazyFrame) -> pl.DataFrame:
    off: dict[str, set[str]] = {}
    periods = {}
    switches = turns.filter(_mark == _SWITCH).select("stream", "time", "value", "on").collect()
    for stream, time, switch, on in switches.iter_rows():
        now_off = off.setdefault(stream, set())
        (now_off.discard if on else now_off.add)(switch)
        periods[stream, time] = " ".join(sorted(now_off))
    schema = {"stream": pl.String, "time": pl.Int64, "switched_off": pl.String}
    rows = [(*start, switched_off) for start, switched_off in periods.items()]
    return pl.DataFrame(rows, schema=schema, orient="row").sort("time")
