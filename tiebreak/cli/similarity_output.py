"""Similar actions and their calibration in the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from formats.text_format import counted
from tiebreak.cli.collisions_output import print_section, short_name
from tiebreak.cli.output import print_lines, say

if TYPE_CHECKING:
    from analytics.typeagent.similarity.calibration import Calibration, Setting
    from analytics.typeagent.similarity.similar import Similar

_PLOT_COLUMNS, _PLOT_ROWS = 60, 10


def print_similar(result: "Similar", top: int) -> None:
    from queries.similarity_text import basis, score, where_confused

    counts = result.counts
    say(
        f"{result.strategy} at {result.threshold:g} flags {counted(counts.flagged, 'pair')}, "
        f"in {counted(len(result.clusters), 'cluster')}",
        "bold",
    )
    say(f"Scan {short_name(result.scan)}, {counted(result.scan.rows, 'action')}. {basis(result)}")
    if (cache := result.embeddings) and cache.checked:
        say(f"The cache reproduces {counted(cache.checked, 'score')} of the scan.")
    if result.sources:
        say(
            f"{counts.confused:,} collide, {counts.harmless:,} are harmless and "
            f"{counts.untested:,} were never tested. {counts.unforeseen:,} more collide unflagged."
        )
    headings = ["Action", "Action", ">Score"]
    for title, pairs in (
        ("Look alike, and collide", result.flagged(confused=True)),
        ("Collide, although not flagged", result.unforeseen),
    ):
        rows = [(it.a, it.b, score(it.score), "; ".join(where_confused(it))) for it in pairs]
        print_section(title, [*headings, "Confused"], rows, top)
    for title, tested in (("Look alike, and are harmless", True), ("Look alike, untested", False)):
        quiet = result.flagged(confused=False, tested=tested)
        print_section(title, headings, [(it.a, it.b, score(it.score)) for it in quiet], top)
    clusters = [(len(it.members), it.confused, ", ".join(it.members)) for it in result.clusters]
    print_section("Clusters", [">Actions", ">Confused pairs", "Members"], clusters, top)


def print_calibration(result: "Calibration", top: int) -> None:
    from queries import similarity_text as text
    from queries.figures import percent

    def row(setting: "Setting") -> tuple[object, ...]:
        shares = map(percent, (setting.precision, setting.recall))
        return text.setting_name(setting), setting.flagged, setting.hits, *shares

    say(text.recommendation(result), "bold")
    if result.confused:
        default = result.default
        say(f"The default, {text.setting_name(default)}, {text.finding(default, result.confused)}.")
    say(f"Scan {short_name(result.scan)}. {text.basis(result)}")
    if not result.best:
        return
    headings = ["Setting", ">Flagged", ">Confused", ">Precision", ">Recall"]
    rows = list(map(row, result.at_default_threshold))
    print_section("At the default threshold", headings, rows, top, text.LOWER_BOUND)
    sweep = [
        (
            number,
            it.strategy,
            f"{it.average_precision:.3f}",
            *(f"{p.hits:,}/{p.flagged:,}" for p in it.points),
        )
        for number, it in enumerate(result.curves, 1)
    ]
    thresholds = [f">{point.threshold:g}" for point in result.curves[0].points]
    headings = ["", "Strategy", ">Average precision", *thresholds]
    print_section("Confused / flagged, by threshold", headings, sweep, top)
    say()
    say(
        "Precision against recall, by the strategies' numbers. * is the recommended setting", "bold"
    )
    print_lines(_plot(result))


def _plot(result: "Calibration") -> Iterator[str]:
    marks = [(str(n), point) for n, it in enumerate(result.curves, 1) for point in it.points]
    cells = {
        (round(point.precision * _PLOT_ROWS), round(point.recall * _PLOT_COLUMNS)): mark
        for mark, point in [*marks, ("*", result.best)]
        if point and point.precision is not None and point.recall is not None
    }
    for row in range(_PLOT_ROWS, -1, -1):
        line = "".join(cells.get((row, column), " ") for column in range(_PLOT_COLUMNS + 1))
        yield f"{row / _PLOT_ROWS:>5.0%} |{line}".rstrip()
    yield f"{'':6}+{'-' * (_PLOT_COLUMNS + 1)}"
    yield f"{'':7}0%{'recall':^{_PLOT_COLUMNS - 5}}100%"
