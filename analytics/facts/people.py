"""Who is behind a record: its user, or else its uploader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl


@dataclass(frozen=True)
class People:
    # The user that an uploader stands for, or None where several share the name.
    links: Mapping[str, str | None] = field(default_factory=dict)
    given_names: Mapping[str, str] = field(default_factory=dict)  # by user

    @cached_property
    def names(self) -> dict[str, str]:
        """By user. A name given outright beats an uploader's, and the least of those wins."""
        uploaders = sorted(self.links.items(), reverse=True)
        return {user: name for name, user in uploaders if user} | dict(self.given_names)

    def differences(self, other: "People") -> list[str]:
        """The users and uploaders that the other gives another tester."""
        return [name for name, _ in self._testers() ^ other._testers()]

    def _testers(self) -> set[tuple[str, str | None]]:
        linked = ((name, user and self.names[user]) for name, user in self.links.items())
        return {*self.names.items(), *linked}

    def person(self) -> pl.Expr:
        """A user, or the name of an uploader seen with none. Null when nobody is known."""
        return pl.coalesce("user", renamed(pl.col("uploader"), self.links))

    def columns(self) -> dict[str, pl.Expr]:
        """`tester` is a name, or `session <id>` where it is `anonymous`."""
        session = pl.format("session {}", pl.col("session").fill_null("unknown"))
        tester = pl.coalesce(renamed(self.person(), self.names), session)
        return {"tester": tester, "anonymous": self.person().is_null()}


def renamed(column: pl.Expr, names: Mapping[str, str | None]) -> pl.Expr:
    return column.replace(names) if names else column
