"""A report as Markdown, and as one HTML file that needs nothing else."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from analytics.metrics.wording import capitalized
from formats.text_format import counted
from queries import figures, verdict_text
from queries.charts import daily_chart, verdict_chart
from queries.comparison_document import gain_blocks
from queries.document import html, markdown
from queries.report.model import Report
from queries.report.view import View

# Control characters, and those that reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def as_markdown(report: Report, notice: str | None = None) -> str:
    return _markdown().get_template("report.md").render(report=report, view=View(report, notice))


def as_html(
    report: Report, notice: str | None = None, asset_url: Callable[[str], str] | None = None
) -> str:
    """With `asset_url` it is a page of the dashboard, which has its theme and a way back."""
    page = _html().get_template("report.html")
    return page.render(report=report, view=View(report, notice), asset_url=asset_url)


def _environment(
    finalize: Callable[[object], Markup], code: Callable[[str], Markup]
) -> Environment:
    """Every value goes through `finalize`, unless it is `Markup` already."""

    def with_code(text: str) -> Markup:
        parts = enumerate(text.split("`"))
        return Markup().join(code(part) if n % 2 else finalize(part) for n, part in parts)

    environment = Environment(
        loader=PackageLoader("queries.report"),
        finalize=lambda value: value if isinstance(value, Markup) else finalize(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"text": verdict_text, "figures": figures, "counted": counted}
    environment.filters |= {"with_code": with_code, "capitalized": capitalized}
    environment.filters["in_words"] = verdict_text.in_words
    return environment


def _plain(value: object) -> str:
    return f"{value:,}" if type(value) is int else _INVISIBLE.sub(" ", str(value))


@cache
def _markdown() -> Environment:
    environment = _environment(
        lambda value: Markup(markdown.escaped(_plain(value))),
        lambda code: Markup(f"`{_plain(code)}`"),
    )
    environment.filters["fenced"] = lambda commands: Markup(
        markdown.fenced(list(map(_plain, commands)))
    )
    environment.filters["drawn"] = lambda gain: Markup(
        markdown.blocks_as_markdown(gain_blocks(gain))
    )
    return environment


@cache
def _html() -> Environment:
    environment = _environment(
        lambda value: escape(_plain(value)), lambda code: Markup("<code>{}</code>").format(code)
    )
    environment.globals |= {"verdict_chart": verdict_chart, "week_chart": _week_chart}
    style = files("queries.document").joinpath("static/theme.css").read_text("utf-8")
    style += files("queries.report").joinpath("static/report.css").read_text("utf-8")
    style += files("queries.document").joinpath("static/document.css").read_text("utf-8")
    environment.filters["drawn"] = lambda gain: html.as_html(gain_blocks(gain), None)
    environment.globals["style"] = Markup(style)
    return environment


def _week_chart(report: Report) -> Markup:
    counts = {each.experiment: each.daily_events for each in report.changes if each.events}
    return daily_chart(counts, report.days, "Collision events by day") if counts else Markup()
