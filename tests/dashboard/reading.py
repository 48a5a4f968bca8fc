"""Reads pages without a browser."""

import csv
from collections import Counter, deque
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

LISTS = {"/", "/compare", "/collisions", "/probes", "/events", "/runs", "/traces", "/reports"}
LISTS |= {"/health", "/docs", "/experiment", "/similar", "/review", "/labels"}
DETAILS = {"/request", "/run", "/trace"}


class Document(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.elements, self.anchors, self._texts, self._link = [], [], [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._texts).split())
        self.links = [(text, attributes["href"]) for text, attributes in self.anchors]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "a":
            self._link = dict(attributes), len(self._texts)

    def handle_endtag(self, tag):
        if tag == "a":
            attributes, start = self._link
            self.anchors.append((" ".join("".join(self._texts[start:]).split()), attributes))

    def handle_data(self, data):
        self._texts.append(data)

    def link(self, text):
        return next(href for own, href in self.links if own == text)


def read(api, path, status=200, **params):
    response = api.get(path, params=params or None, follow_redirects=True)
    assert response.status_code == status, f"{path}: {response.text[-800:]}"
    assert response.headers["Content-Type"].startswith("text/html")
    return Document(response)


def read_csv(api, path, **params):
    response = api.get(path, params=params)
    assert response.headers["Content-Type"].startswith("text/csv")
    return list(csv.DictReader(response.text.splitlines()))


def paths(pages):
    return {urlsplit(address).path for address in pages}


def crawl(api, alike=1):
    """Follows links from the overview, all of which must work. Gives the pages by address.

    Of those that differ only in their parameters' values, it follows `alike`.
    """
    pages, waiting, seen, shapes = {}, deque(["/"]), {"/"}, Counter()
    while waiting:
        response = api.get(address := waiting.popleft(), follow_redirects=True)
        assert response.status_code == 200, f"{address}: {response.text[-800:]}"
        if "text/html" not in response.headers["Content-Type"] or address.startswith("/v1/"):
            continue
        pages[address] = Document(response)
        for _, href in pages[address].links:
            parts = urlsplit(href := href.partition("#")[0])
            query = parse_qs(parts.query)
            names = sorted(query.keys() - {"since", "until", "back"})
            # Every filter goes with every table's pages and CSV, but each of those is tried once.
            tables = query.get("csv") or [name for name in names if name.endswith("-page")][-1:]
            views = (*query.get("tab", ()), *query.get("by", ()))
            shape = (parts.path, "csv" in query, *(tables or (*names, *views)))
            if href and href not in seen and shapes[shape] < (alike if "id" in query else 1):
                seen.add(href)
                shapes[shape] += 1
                waiting.append(href)
    return pages
