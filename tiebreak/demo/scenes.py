"""What simulated testers say, and which actions could answer."""

from dataclasses import dataclass
from typing import Any

Candidate = dict[str, Any]

# The order in which agents are registered, which is each candidate's recorded priorityRank.
_AGENTS = ("browser", "desktop", "player", "localPlayer", "list", "calendar", "email", "weather")
_AGENTS_RANKED = {agent: rank for rank, agent in enumerate((*_AGENTS, "code", "vampire"))}


@dataclass(frozen=True)
class Scene:
    weight: int
    phrases: tuple[str, ...]
    candidates: tuple[Candidate, ...]  # first-match takes the first
    meant: tuple[int, ...]  # how often the user means each


def agent_of(candidate: Candidate) -> str:
    return str(candidate["schemaName"]).partition(".")[0]


def _named(action: str) -> Candidate:
    schema, _, name = action.rpartition(".")
    return {"schemaName": schema, "actionName": name}


def _match(action: str, matched: int, wildcard_chars: int = 0) -> Candidate:
    named = _named(action)
    counters = {"matchedCount": matched, "nonOptionalCount": 0, "wildcardCharCount": wildcard_chars}
    return named | counters | {"priorityRank": _AGENTS_RANKED[agent_of(named)]}


def _scored(action: str, score: float) -> Candidate:
    return _named(action) | {"score": score}


def _plain(
    weight: int, phrase: str, first: str, best_scored: str, meant: tuple[int, int] = (0, 1)
) -> Scene:
    return Scene(weight, (phrase,), (_match(first, 1, 16), _match(best_scored, 2, 8)), meant)


COLLIDING = {
    "grammarMatch": (
        Scene(
            30,
            ("pause", "pause the music", "pause playback"),
            (_match("player.pause", 0), _match("localPlayer.pause", 0)),
            (8, 2),
        ),
        Scene(
            14,
            ("next track", "skip this song"),
            (_match("player.next", 0), _match("localPlayer.next", 0)),
            (8, 2),
        ),
        Scene(
            20,
            ("add oat milk to my shopping list", "add stamps to my errands list"),
            (_match("list.addItems", 2, 11), _match("vampire.addItems", 2, 14)),
            (1, 0),
        ),
        Scene(
            6,
            ("set the music volume to 40",),
            (_match("desktop.setVolume", 1, 9), _match("player.setVolume", 2, 2)),
            (1, 9),
        ),
        Scene(
            5,
            ("open the calculator app",),
            (_match("browser.openWebPage", 1, 18), _match("desktop.launchProgram", 1, 10)),
            (1, 9),
        ),
        Scene(
            7,
            ("send the team an invite for Friday", "forward the invite for Tuesday"),
            (_match("calendar.addEvent", 2, 12), _match("email.sendEmail", 2, 15)),
            (7, 3),
        ),
        Scene(
            8,
            ("zoom in", "close this tab"),
            (_match("browser.changeView", 0), _match("code.changeView", 0)),
            (6, 4),
        ),
        # Score-rank picks otherwise on these, and anybody can tell which pick is right.
        _plain(4, "put bananas on my shopping list", "calendar.addEvent", "list.addItems"),
        _plain(4, "find the email from my landlord", "browser.searchWeb", "email.findEmail"),
        _plain(3, "will it rain in Lisbon tomorrow", "calendar.findEvents", "weather.getForecast"),
        _plain(3, "book the dentist for Monday at nine", "list.addItems", "calendar.addEvent"),
        _plain(3, "play something by Nina Simone", "browser.searchWeb", "player.playArtist"),
        _plain(2, "rename this variable to total", "list.renameList", "code.renameSymbol"),
        _plain(2, "reply that I am running late", "calendar.addEvent", "email.replyToEmail"),
        _plain(2, "make the screen brighter", "browser.changeView", "desktop.setBrightness"),
        _plain(2, "what is left on my packing list", "calendar.findEvents", "list.getList"),
        _plain(1, "open wikipedia.org", "browser.openWebPage", "desktop.launchProgram", (1, 0)),
    ),
    "llmSelect": (
        Scene(
            5,
            ("will I need an umbrella", "is a storm coming tonight"),
            (_scored("weather.GetForecastAction", 0.83), _scored("weather.GetAlertsAction", 0.8)),
            (8, 2),
        ),
        Scene(
            4,
            ("mix up my songs", "play things in any order"),
            (_scored("player.ShuffleAction", 0.91), _scored("localPlayer.ShuffleAction", 0.89)),
            (8, 2),
        ),
    ),
}

# Requests that only one action matches.
PLAIN = tuple(
    (phrase, _named(action))
    for phrase, action in {
        "what is on my calendar today": "calendar.findEvents",
        "show my shopping list": "list.getList",
        "hide the taskbar": "desktop.desktop-taskbar.autoHide",
        "read my newest email": "email.findEmail",
        "go back a page": "browser.goBack",
    }.items()
)

# What the scan at start-up warns of.
STATIC = tuple(
    [_named(f"player.{action}"), _named(f"localPlayer.{action}")]
    for action in ("pause", "next", "status")
)
