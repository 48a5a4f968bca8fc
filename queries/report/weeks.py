"""ISO weeks, which begin at midnight on Monday in the plan's time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from formats.errors import BadInput
from formats.times import to_datetime, to_ms


@dataclass(frozen=True, order=True)
class Week:
    monday: date
    time_zone: str

    @classmethod
    def parse(cls, text: str, time_zone: str) -> "Week":
        if found := re.fullmatch(r"((?:19[7-9]|2[0-9]{2})[0-9])-?[Ww]([0-9]{1,2})", text.strip()):
            with suppress(ValueError):
                return cls(date.fromisocalendar(int(found[1]), int(found[2]), 1), time_zone)
            raise BadInput(f"{found[1]} has no week {found[2]}")
        raise BadInput(f"{text!r:.60} is not an ISO week such as 2026-W20")

    @classmethod
    def containing(cls, ms: int, time_zone: str) -> "Week":
        day = to_datetime(ms).astimezone(ZoneInfo(time_zone)).date()
        return cls(day - timedelta(day.weekday()), time_zone)

    def __str__(self) -> str:
        return f"{self.monday:%G-W%V}"

    def __add__(self, weeks: int) -> "Week":
        return replace(self, monday=self.monday + timedelta(weeks=weeks))

    @property
    def start(self) -> int:
        return to_ms(datetime.combine(self.monday, time(), ZoneInfo(self.time_zone)))

    @property
    def end(self) -> int:
        """Exclusive. Where the clocks change, it is not 168 hours after the start."""
        return (self + 1).start

    @property
    def days(self) -> list[date]:
        return [self.monday + timedelta(day) for day in range(7)]
