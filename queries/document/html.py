"""A document as HTML, for a page or a file. It needs `document.css`, and no script."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from queries.document.model import Document, spans


def as_html(document: Document, base_url: str | None = "", level: int = 2) -> Markup:
    """Without its title, which is the page's. With None for the dashboard's address, no links.

    `level` is that of its sections' headings.
    """
    return Markup(_template().render(blocks=document.blocks, base_url=base_url, level=level))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("queries.document"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"spans": spans, "kind_of": lambda block: type(block).__name__}
    return environment.get_template("document.html")
