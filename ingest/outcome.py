"""What became of the records that were sent."""

from pydantic import Field

from formats.result import Result

LISTED_ERRORS = 1000


class LineError(Result):
    source: str
    line: int
    reason: str


class Outcome(Result):
    accepted: int = Field(0, description="Records that were new, and are now on disk")
    duplicates: int = Field(0, description="Exact repeats, which changed nothing")
    rejected: int = Field(0, description="Records that were quarantined")
    erased: int = Field(0, description="Not stored: of a forgotten tester, or past retention")
    errors: list[LineError] = Field([], description=f"The first {LISTED_ERRORS} rejections")

    def add(self, other: "Outcome") -> None:
        self.accepted += other.accepted
        self.duplicates += other.duplicates
        self.rejected += other.rejected
        self.erased += other.erased
        self.errors += other.errors[: LISTED_ERRORS - len(self.errors)]

    def tally(self) -> str:
        return (
            f"{self.accepted:,} accepted, {self.duplicates:,} duplicates, "
            f"{self.rejected:,} rejected"
            + (f", {self.erased:,} forgotten or past retention" if self.erased else "")
        )
