"""The API reference, from the OpenAPI description."""

from collections import defaultdict

from fastapi import Response

from queries.dashboard.page import CurrentPage, page_router

router = page_router()


@router.get("/docs")
def reference(page: CurrentPage) -> Response:
    description = page.request.app.openapi()
    by_tag = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            by_tag[operation.get("tags", ["Other"])[0]].append((method.upper(), path, operation))
    return page.render("reference", by_tag=by_tag, schemas=description["components"]["schemas"])
