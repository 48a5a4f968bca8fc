"""Identity links: an uploader seen with one traceId is that person."""

from collections import defaultdict

import polars as pl


def identity_links(rows: pl.DataFrame) -> list[tuple[str, str]]:
    """Uploaders with a traceId. At most two each, which is enough to tell a shared one."""
    pairs = rows.select("uploader", "user").drop_nulls().unique().sort(pl.all())
    return pairs.group_by("uploader", maintain_order=True).head(2).rows()


def links_in(observations: pl.DataFrame) -> dict[str, str | None]:
    """None for an uploader that is shared."""
    seen: defaultdict[str, list[str]] = defaultdict(list)
    for uploader, user in identity_links(observations):
        seen[uploader].append(user)
    return {uploader: users[0] if len(users) == 1 else None for uploader, users in seen.items()}
