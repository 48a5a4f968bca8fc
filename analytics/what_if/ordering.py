"""The search for the priority order that serves users best."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from analytics.what_if.cases import Case

# The search is exact, and doubles with each agent.
MOST_AGENTS = 10

_POINTS = {"fixed": 1, "broken": -1}

Agents = frozenset[str]
# For each agent, and for None, which is "no rival is listed": the gain by each set of rivals.
Gains = dict[str | None, Counter[Agents]]


def best_order(cases: Sequence[Case], left_out: Collection[str] = ()) -> tuple[str, ...]:
    """The order with the most fixed less broken; of those, the fewest flips, then the shortest.

    An agent decides every case that has it and no agent before it, whatever the order of those
    before it. So only the best order of each set of agents is extended, as in Held and Karp's
    (1962) "A dynamic programming approach to sequencing problems".

    The evidence of the phrases that are `left_out` is not looked at.
    """
    agents = _most_spoken_of(cases, left_out)
    gains = _gains(cases, agents, left_out)

    def gain(agent: str | None, placed: Agents) -> int:
        return sum(each for rivals, each in gains[agent].items() if placed.isdisjoint(rivals))

    finished = []
    best: dict[Agents, tuple[int, tuple[str, ...]]] = {frozenset(): (0, ())}
    while best:
        longer = defaultdict(list)
        for placed, (loss, order) in best.items():
            finished.append((loss - gain(None, placed), len(order), order))
            for agent in agents - placed:
                longer[placed | {agent}].append((loss - gain(agent, placed), (*order, agent)))
        best = {placed: min(orders) for placed, orders in longer.items()}
    return min(finished)[-1]


def lead(case: Case, order: Sequence[str], phrases: Collection[str]) -> int:
    """Fixed less broken, among the requests of these phrases."""
    changes = case.changes(pick) if (pick := case.pick(order)) else ()
    return sum(n * _POINTS.get(change, 0) for phrase, change, n in changes if phrase in phrases)


def _most_spoken_of(cases: Sequence[Case], left_out: Collection[str]) -> Agents:
    requests: Counter[str] = Counter()
    for case in cases:
        spoken = sum(n for (phrase, _), n in case.evidence.items() if phrase not in left_out)
        if spoken and len(case.agents) > 1:
            requests.update(dict.fromkeys(case.agents, spoken))
    return frozenset(sorted(requests, key=lambda agent: (-requests[agent], agent))[:MOST_AGENTS])


def _gains(cases: Sequence[Case], agents: Agents, left_out: Collection[str]) -> Gains:
    request = sum(case.events for case in cases) + 1  # one request outweighs all flips
    gains: Gains = defaultdict(Counter)
    for case in cases:
        rivals = case.agents & agents
        phrases = {phrase for phrase, _ in case.evidence if phrase not in left_out}
        for agent in (*rivals, None):
            order = [agent] if agent else []
            if case.pick(order) not in (None, case.first_match):
                gains[agent][rivals] += request * lead(case, order, phrases) - case.events
    return gains
