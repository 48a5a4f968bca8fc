"""A chart in characters, for the terminal and Markdown."""

from queries.document.model import Chart, Interval, Span, shortened

ASCII = str.maketrans("━●│┊→“”·", '=o|:>""-')


def lines(chart: Chart, width: int) -> list[tuple[Span, ...]]:
    """A single interval needs no label."""
    labels = [shortened(interval.label, 30) + " " for interval in chart.intervals]
    indent = max(map(len, labels)) if len(labels) > 1 else 0
    drawn = [
        (Span(label.ljust(indent)[:indent]), Span(_bar(chart, interval, width), tone=interval.tone))
        for label, interval in zip(labels, chart.intervals, strict=True)
    ]
    return [*drawn, (Span(" " * (indent + 2) + _legend(chart), "muted"),)]


def _bar(chart: Chart, interval: Interval, width: int) -> str:
    cells = [" "] * width
    low, high = (_column(chart, end, width) for end in (interval.low, interval.high))
    cells[low : high + 1] = "━" * (high + 1 - low)
    for number, mark in reversed(list(enumerate(chart.marks))):
        cells[_column(chart, mark.at, width)] = "┊" if number else "│"
    if interval.value is not None:
        cells[_column(chart, interval.value, width)] = "●"
    return "".join(cells).rstrip()


def _legend(chart: Chart) -> str:
    marks = sorted(enumerate(chart.marks), key=lambda numbered: numbered[1].at)
    return "   ".join(f"{'┊' if number else '│'} {mark.label}" for number, mark in marks)


def _column(chart: Chart, value: float, width: int) -> int:
    return round(chart.place(value) * (width - 1))
