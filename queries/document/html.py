"""A document as HTML, for a page or a file. It needs `document.css`, and no script."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from queries.document.model import Block, Document, spans


def as_html(blocks: Sequence[Block], base_url: str | None = "", level: int = 2) -> Markup:
    """A document's title is the page's own. With None for the dashboard's address, no links.

    `level` is that of its sections' headings.
    """
    return Markup(_template("document").render(blocks=blocks, base_url=base_url, level=level))


def as_html_file(document: Document) -> str:
    """It needs nothing else, and links to nothing."""
    static = files("queries.document") / "static"
    style = "".join((static / name).read_text("utf-8") for name in ("theme.css", "document.css"))
    body = as_html(document.blocks, None)
    return _template("file").render(title=document.title, style=Markup(style), body=body)


@cache
def _template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("queries.document"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"spans": spans, "kind_of": lambda block: type(block).__name__}
    return environment.get_template(f"{name}.html")
