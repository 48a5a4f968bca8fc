"""The read API, and the few routes that record decisions. The application adds access checks."""

from queries.routes import (
    collisions,
    decisions,
    events,
    experiments,
    jobs,
    reports,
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
        what_if,
        collisions,
        similarity,
        tables,
        runs,
        traces,
        jobs,
    )
]
ADMIN_ROUTERS = [decisions.router]
