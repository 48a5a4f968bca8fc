"""The read API, and routes for labels and decisions. The application adds access checks."""

from queries.routes import (
    collisions,
    decisions,
    events,
    experiments,
    jobs,
    records,
    reports,
    review,
    runs,
    similarity,
    tables,
    traces,
    verdicts,
    what_if,
)

READ_ROUTERS = [
    each.router
    for each in (
        experiments,
        verdicts,
        reports,
        events,
        review,
        what_if,
        collisions,
        similarity,
        tables,
        runs,
        traces,
        jobs,
    )
]
REVIEW_ROUTERS = [review.writing]
ADMIN_ROUTERS = [decisions.router, records.router]
