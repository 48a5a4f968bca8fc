"""The queue and the labels as spreadsheets, which `label --file` reads back."""

from operator import attrgetter

from analytics.compare.listing import Picks
from analytics.compare.queue import Queue
from analytics.review.labels import LabelList
from formats.labels import OPTION_SEPARATOR
from queries.export import csv_text

_BOM = "\ufeff"  # without it, Excel does not read the file as UTF-8


def queue_csv(queue: Queue) -> str:
    rows = (
        (case.text, "", OPTION_SEPARATOR.join(case.options), case.requests) for case in queue.cases
    )
    return _BOM + csv_text(["text", "action", "options", "requests"], rows)


def labels_csv(labels: LabelList) -> str:
    """Of people's labels, which is what a regression set holds."""
    rows = (
        (
            *(label.text, label.action, label.disputed, label.author, label.time),
            *(label.kind, OPTION_SEPARATOR.join(label.options)),
        )
        for label in labels.labels
        if not label.model
    )
    headings = ["text", "action", "disputed", "author", "time", "kind", "options"]
    return _BOM + csv_text(headings, rows)


def picks_csv(picks: Picks) -> str:
    fields = ["old", "new", "label", "outcome"]
    if any(pick.old_trace_id or pick.new_trace_id for pick in picks.picks):
        fields += ["old_trace_id", "new_trace_id"]
    rows = map(attrgetter("request", *fields), picks.picks)
    return _BOM + csv_text(["text", *fields], rows)
