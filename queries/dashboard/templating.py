"""The templates, and what they may call."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from analytics.metrics.wording import capitalized
from analytics.typeagent.collisions.names import action_text
from formats.text_format import counted
from queries import figures, verdict_text
from queries.comparison_document import gain_blocks
from queries.dashboard import gauges, text
from queries.dashboard.assets import asset_url
from queries.dashboard.links import list_of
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
    asset_url=asset_url,
    gain_html=lambda gain: as_html(gain_blocks(gain)),
    gauges=gauges,
    list_of=list_of,
    url=text.url,
    verdict_text=verdict_text,
    whole_day=text.whole_day,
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
