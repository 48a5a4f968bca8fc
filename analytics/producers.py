"""The producers of routes. A new one is registered here."""

from analytics.facts.producer import Producer
from analytics.facts.route_records import RouteRecords
from analytics.traces.producer import Traces
from analytics.typeagent.producer import TypeAgent
from formats.producers import ROUTE_FORMATS

BUILT_IN = TypeAgent()  # its plan is followed until a team has one of its own

# The first that can read a record has it.
PRODUCERS: tuple[Producer, ...] = (*map(RouteRecords, ROUTE_FORMATS), BUILT_IN, Traces())
