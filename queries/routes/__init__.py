"""The read API, and routes for labels and decisions. The application adds access checks."""

from queries.routes import (
    collisions,
    compare,
    decisions,
    events,
    experiments,
    gate,
    jobs,
    records,
    reports,
    review,
    runs,
    similarity,
    tables,
    traces,
    verdicts,
)

READ_ROUTERS = [
    each.router
    for each in (
        experiments,
        verdicts,
        gate,
        reports,
        events,
        compare,
        review,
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
