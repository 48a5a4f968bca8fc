"""How alike each two actions are: a scan's cosines, and those that a cache of vectors adds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analytics.typeagent.collisions.names import bare_name
from analytics.typeagent.collisions.stored import Embeddings, SimilarityScan
from formats.errors import BadInput, TooLarge
from formats.result import Result
from formats.routing import full_name, split_name
from formats.typeagent.similarity import VECTOR_KEYS

Strategy = Literal[
    "balanced", "desc-only", "params-only", "name-shape", "agent-context", "agent-and-action"
]
Floats = NDArray[np.float64]
Pair = tuple[int, int]  # two actions by their positions in the scan, the lesser first

# A strategy's score is the greatest of these cosines, among those that the pair has.
STRATEGIES: dict[Strategy, tuple[str, ...]] = {
    "balanced": ("desc", "params", "agentContext"),
    "desc-only": ("desc",),
    "params-only": ("params",),
    "name-shape": ("nameShape",),
    "agent-context": ("agentContext",),
    "agent-and-action": ("agentAndAction",),
}
DEFAULT_STRATEGY: Strategy = "balanced"
DEFAULT_THRESHOLD = 0.85

MOST_EMBEDDED = 2000  # actions. The cache scores every two of them
_SAME_MODEL = 1e-3  # how far a cosine from the cache may be from the scan's


class CacheUse(Result):
    id: str
    lacking: list[str] = Field(description="Actions with a text that it has no vector for")
    checked: int = Field(description="Scores of the scan that were recomputed from it")
    largest_difference: float | None


class Scores:
    """Arrays with an element for each pair. `a` and `b` are positions in `names`."""

    def __init__(
        self, scan: SimilarityScan, cache: Embeddings | None = None, within_schema: bool = False
    ) -> None:
        self.scan = scan
        self.within_schema = within_schema
        self.schemas = [row.entry.schema_name for row in scan.rows]
        self.names = [full_name(row.entry.schema_name, row.entry.action_name) for row in scan.rows]
        self.a = np.repeat(np.arange(len(scan.rows)), [len(row.partners) for row in scan.rows])
        self.b = np.array([b for row in scan.rows for b in row.partners], dtype=int)
        self._cosines = {
            key: np.frombuffer(b"".join(row.scores.get(key, b"") for row in scan.rows), "<f8")
            for key in VECTOR_KEYS
        }
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._namesakes = defaultdict(list)
        for name, position in self._positions.items():
            self._namesakes[loose_name(name)].append(position)
        self.cache = self._add(cache) if cache else None

    def of(self, strategy: Strategy) -> Floats:
        """NaN where a side lacks the strategy's texts."""
        best: Floats = np.fmax.reduce([self._cosines[key] for key in STRATEGIES[strategy]])
        return best

    def position(self, name: str) -> int | None:
        """Of an action by its full name, which matches as in probes."""
        namesakes = self._namesakes.get(loose_name(name), [])
        return self._positions.get(name, namesakes[0] if len(namesakes) == 1 else None)

    def rows_of(self, pairs: Iterable[Pair]) -> dict[Pair, int]:
        """Where in the arrays each of the pairs is, if it was scored."""
        size = len(self.names)
        codes = np.minimum(self.a, self.b) * size + np.maximum(self.a, self.b)
        rows = np.flatnonzero(np.isin(codes, [a * size + b for a, b in pairs]))
        return {divmod(int(codes[row]), size): int(row) for row in rows}

    def _add(self, cache: Embeddings) -> CacheUse:
        """Adds the pairs that the scan lacks. Its own show whether the cache is the right one."""
        size = len(self.names)
        if size > MOST_EMBEDDED:
            raise TooLarge(f"the scan has {size:,} actions; a cache can score {MOST_EMBEDDED:,}")
        wanted = np.triu(np.ones((size, size), dtype=bool), 1)
        wanted[self.a, self.b] = wanted[self.b, self.a] = False
        if not self.within_schema:
            wanted &= np.not_equal.outer(*[np.unique(self.schemas, return_inverse=True)[1]] * 2)
        a, b = np.nonzero(wanted)
        vectors = {each.key: each.values for each in cache.rows}
        if not any(key in vectors for row in self.scan.rows for key in row.cache_keys.values()):
            raise BadInput("the cache has no vector of the scan's actions; give the scan's own")
        gaps = []
        for key, cosines in self._all_cosines(vectors):
            gaps.append(np.abs(cosines[self.a, self.b] - self._cosines[key]))
            self._cosines[key] = np.concatenate([self._cosines[key], cosines[a, b]])
        self.a, self.b = np.concatenate([self.a, a]), np.concatenate([self.b, b])
        checked = (differences := np.concatenate(gaps))[~np.isnan(differences)]
        largest = float(checked.max()) if len(checked) else None
        if largest and largest > _SAME_MODEL:
            raise BadInput(
                f"the cache gives scores up to {largest:.3f} away from the scan's, so another "
                "embedding model made it. Delete it, and scan again"
            )
        lacking = [
            name
            for name, row in zip(self.names, self.scan.rows, strict=True)
            if not all(key in vectors for key in row.cache_keys.values())
        ]
        return CacheUse(
            id=cache.id, lacking=lacking, checked=len(checked), largest_difference=largest
        )

    def _all_cosines(self, vectors: dict[str, bytes]) -> Iterator[tuple[str, Floats]]:
        """Between every two actions, for one vector key at a time."""
        absent = np.full(len(next(iter(vectors.values()))) // 4, np.nan, "<f4").tobytes()
        for key in VECTOR_KEYS:
            own = [vectors.get(row.cache_keys.get(key, ""), absent) for row in self.scan.rows]
            matrix = np.frombuffer(b"".join(own), "<f4").reshape(len(own), -1).astype(np.float64)
            yield key, matrix @ matrix.T


def loose_name(name: str) -> tuple[str, str]:
    schema, action = split_name(name)
    return schema, bare_name(action)
