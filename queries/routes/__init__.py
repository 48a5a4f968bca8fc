"""The read API, and the few routes that record decisions. The application adds access checks."""

from queries.routes import (
    collisions,
    decisions,
    events,
    experiments,
    jobs,
    reports,
    tables,
    traces,
    verdicts,
)

READ_ROUTERS = [
    each.router
    for each in (experiments, verdicts, reports, events, collisions, tables, traces, jobs)
]
ADMIN_ROUTERS = [decisions.router]
