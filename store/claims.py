"""Which reviewer has which phrases in front of them, so that no two are given the same."""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from formats.times import now_ms
from store.protocol import Store
from store.state import update_state

CLAIM_MS = 180_000  # an open page renews its claim every minute

_KEY = "lease/review"
_MOST_REVIEWERS = 1000  # keeps the value far below 1 MiB

IsFree = Callable[[str], bool]


class _Claim(Struct, array_like=True):
    phrases: list[int]  # hashes, so that no request's text is kept here
    expires_at: int


def claim(store: Store, reviewer: str, choose: Callable[[IsFree], Sequence[str]]) -> Sequence[str]:
    """Replaces the reviewer's claim with the phrases that `choose` gives.

    `choose` runs again whenever another reviewer got in first.
    """
    chosen: Sequence[str] = ()

    def change(claims: dict[str, _Claim] | None) -> dict[str, _Claim] | None:
        nonlocal chosen
        now, claims = now_ms(), claims or {}
        own = claims.pop(reviewer, None)
        others = [item for item in claims.items() if item[1].expires_at > now][-_MOST_REVIEWERS:]
        taken = {each for _, other in others for each in other.phrases}
        chosen = choose(lambda phrase: _hashed(phrase) not in taken)
        mine = _Claim([_hashed(each) for each in chosen], now + CLAIM_MS)
        if not (own or chosen) or (own and _still_holds(own, mine.phrases, now)):
            return None
        return dict(others) | ({reviewer: mine} if chosen else {})

    update_state(store, _KEY, dict[str, _Claim], change)
    return chosen


def _still_holds(claim: _Claim, phrases: Collection[int], now: int) -> bool:
    return set(claim.phrases) == set(phrases) and claim.expires_at - now > CLAIM_MS * 3 // 4


def _hashed(phrase: str) -> int:
    return xxh3_64_intdigest(phrase.encode())
