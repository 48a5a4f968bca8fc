"""The templates, and what they may call."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from analytics.metrics.wording import capitalized
from analytics.typeagent.collisions.names import action_text
from formats.text_format import counted
from queries import figures, links
from queries.dashboard import gauges, text
from queries.dashboard.assets import asset_url
from queries.document.html import as_html

templates = Environment(
    loader=PackageLoader("queries.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    UNKNOWN=figures.UNKNOWN,
    as_html=as_html,
    asset_url=asset_url,
    gauges=gauges,
    url=links.url,
)
templates.filters.update(
    action=action_text,
    ago=text.ago,
    as_datetime=text.as_datetime,
    capitalized=capitalized,
    counted=counted,
    duration=text.duration,
    interval=figures.interval,
    json=text.as_json,
    moment=figures.moment,
    ms=figures.milliseconds,
    number=text.number,
    percent=figures.percent,
    rate_text=figures.rate_text,
    sample=figures.sample,
    short_id=text.short_id,
    with_code=text.with_code,
)
templates.tests.update(date=text.is_date)
