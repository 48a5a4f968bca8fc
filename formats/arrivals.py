"""What the service tells a tester about their own records."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from formats.result import Result


class Flow(Result):
    state: Literal["arriving", "ready", "stopped", "none"] = Field(
        description="`ready`: no recent rating, but a channel that would bring one is working"
    )
    count: int = 0
    last: datetime | None = None

    @property
    def works(self) -> bool:
        return self.state in ("arriving", "ready")


class Arrivals(Result):
    tester: str
    now: datetime
    as_of: datetime = Field(description="Everything acknowledged before this time is included")
    shared: bool = Field(description="Several people send under this name, so nothing is shown")
    router: bool = Field(description="The latest of the records is a route record")
    experiment: str | None = Field(description="Of the latest event or request")
    events: Flow
    requests: Flow
    ratings: Flow
