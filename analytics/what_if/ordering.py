"""The search for the priority order that serves users best."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from analytics.collisions.replay import by_priority
from analytics.what_if.cases import Case

# The search is exact, and doubles with each agent.
MOST_AGENTS = 10

Agents = frozenset[str]
Gains = dict[Agents, Counter[str | None]]


def best_order(cases: Sequence[Case]) -> tuple[str, ...]:
    """The order with the most fixed less broken; of those, the fewest flips, then the shortest.

    An agent decides every case that has it and no agent before it, whatever the order of those
    before it. So only the best order of each set of agents is extended, as in Held and Karp's
    (1962) "A dynamic programming approach to sequencing problems".
    """
    agents = _most_spoken_of(cases)
    gains = _gains(cases, agents)
    finished = []
    best: dict[Agents, tuple[int, tuple[str, ...]]] = {frozenset(): (0, ())}
    while best:
        longer = defaultdict(list)
        for placed, (loss, order) in best.items():
            gain: Counter[str | None] = Counter()
            for rivals, each in gains.items():
                if placed.isdisjoint(rivals):
                    gain.update(each)
            finished.append((loss - gain[None], len(order), order))
            for agent in agents - placed:
                longer[placed | {agent}].append((loss - gain[agent], (*order, agent)))
        best = {placed: min(orders) for placed, orders in longer.items()}
    return min(finished)[-1]


def _most_spoken_of(cases: Iterable[Case]) -> Agents:
    requests: Counter[str] = Counter()
    for case in cases:
        if case.wishes and len(case.agents) > 1:
            requests.update(dict.fromkeys(case.agents, case.wishes.total()))
    return frozenset(sorted(requests, key=lambda agent: (-requests[agent], agent))[:MOST_AGENTS])


def _gains(cases: Sequence[Case], agents: Agents) -> Gains:
    """For each set of rivals, what is gained if one of them comes first, or if none is listed."""
    request = sum(case.events for case in cases) + 1  # one request outweighs all flips
    gains: Gains = defaultdict(Counter)
    for case in cases:
        rivals = case.agents & agents
        for agent in (*rivals, None):
            pick = by_priority(case.candidates, [agent] if agent else [])
            if pick and pick != case.first_match:
                effect = case.effect(pick)
                gains[rivals][agent] += request * (effect["fixed"] - effect["broken"]) - case.events
    return gains
