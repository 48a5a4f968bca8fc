"""The priority order that serves users best, and how it fares on phrases it was not fitted to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from xxhash import xxh3_64_intdigest

# The search is exact, and doubles with each agent.
MOST_AGENTS = 10

_FOLDS = 5

Agents = frozenset[str]
# For each agent, and for None, which is "no rival is listed": the gain by each set of rivals.
Gains = dict[str | None, Counter[Agents]]


@dataclass(eq=False)
class Tie:
    """Routes that no order of agents can tell apart."""

    picks: dict[str | None, str]  # of each agent if it wins, and of None where none is listed
    first_match: str
    routes: int
    # For each phrase whose meaning is known: the requests fixed less broken, by the pick.
    leads: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def agents(self) -> Agents:
        return frozenset(filter(None, self.picks))

    def pick(self, order: Sequence[str]) -> str:
        winner = next((agent for agent in order if agent in self.picks), None)
        return self.picks.get(winner, self.first_match)

    def lead(self, order: Sequence[str], phrases: Collection[str]) -> int:
        pick = self.pick(order)
        return sum(leads[pick] for phrase, leads in self.leads.items() if phrase in phrases)


def best_order(ties: Sequence[Tie], phrases: Collection[str]) -> tuple[str, ...]:
    """On these phrases: the most fixed less broken; then the fewest changes, then the shortest.

    An agent decides every tie that has it and no agent before it, whatever the order of those
    before it. So only the best order of each set of agents is extended, as in Held and Karp's
    (1962) "A dynamic programming approach to sequencing problems".
    """
    agents = _most_spoken_of(ties, phrases)
    gains = _gains(ties, agents, phrases)

    def gain(agent: str | None, placed: Agents) -> int:
        return sum(own for rivals, own in gains[agent].items() if placed.isdisjoint(rivals))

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


def held_out(ties: Sequence[Tie], phrases: set[str]) -> int:
    """Cross-validation: each fifth of the phrases scores the order that was fitted to the rest."""
    shuffled = sorted(phrases, key=lambda phrase: xxh3_64_intdigest(phrase.encode()))
    total = 0
    for fold in filter(None, (set(shuffled[start::_FOLDS]) for start in range(_FOLDS))):
        order = best_order(ties, phrases - fold)
        total += sum(tie.lead(order, fold) for tie in ties)
    return total


def _most_spoken_of(ties: Sequence[Tie], phrases: Collection[str]) -> Agents:
    stakes: Counter[str] = Counter()
    for tie in ties:
        own = (leads for phrase, leads in tie.leads.items() if phrase in phrases)
        stake = sum(max(map(abs, leads.values()), default=0) for leads in own)
        if stake and len(tie.agents) > 1:
            stakes.update(dict.fromkeys(tie.agents, stake))
    return frozenset(sorted(stakes, key=lambda agent: (-stakes[agent], agent))[:MOST_AGENTS])


def _gains(ties: Sequence[Tie], agents: Agents, phrases: Collection[str]) -> Gains:
    request = sum(tie.routes for tie in ties) + 1  # one request outweighs all changes
    gains: Gains = defaultdict(Counter)
    for tie in ties:
        rivals = tie.agents & agents
        for agent in (*rivals, None):
            order = [agent] if agent else []
            if tie.pick(order) != tie.first_match:
                gains[agent][rivals] += request * tie.lead(order, phrases) - tie.routes
    return gains
