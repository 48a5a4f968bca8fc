"""The queue and the labels as spreadsheets, which `label --file` reads back."""

from analytics.review.labels import LabelList
from analytics.review.queue import Queue
from queries.export import csv_text

_BOM = "\ufeff"  # without it, Excel does not read the file as UTF-8


def queue_csv(queue: Queue) -> str:
    rows = ((each.text, "", " | ".join(each.options), each.requests) for each in queue.cases)
    return _BOM + csv_text(["text", "action", "options", "requests"], rows)


def labels_csv(labels: LabelList) -> str:
    rows = (
        (each.text, each.action, each.disputed, each.author, each.time) for each in labels.labels
    )
    return _BOM + csv_text(["text", "action", "disputed", "author", "time"], rows)
