"""What TypeAgent's `@config collision` commands change."""

import re

from formats.routing import UNTAGGED, experiment_of
from formats.typeagent.vocabulary import DETECT, EMIT, EXPERIMENT, ON, STRATEGY

Effect = tuple[str | None, str | None, str | None]  # the setting, its point and its new value

_TAG = "config collision telemetry experimentId"
_SWITCH = re.compile(r"config collision (?:telemetry emit|(\S+) detect)(?: (on|off))?")
_STRATEGY = re.compile(r"config collision (\S+) strategy(?: (\S+))?")
_NONE = (None, None, None)


def effect(command: str, argument: str | None, partial: bool) -> Effect:
    """Commands are logged before they are checked, so one with a typo is here too."""
    argument = (argument or "").strip()
    typed = f"{command} {argument}".strip()
    if command == _TAG:
        if argument:
            return EXPERIMENT, None, experiment_of(argument) or UNTAGGED
        # Without a value it only displays the tag, but an OTel copy never has the value.
        return (EXPERIMENT, None, None) if partial else _NONE
    if switch := _SWITCH.fullmatch(typed):
        return DETECT if switch[1] else EMIT, switch[1], switch[2] or ON
    if (strategy := _STRATEGY.fullmatch(typed)) and (strategy[2] or partial):
        return STRATEGY, strategy[1], strategy[2]
    return _NONE
