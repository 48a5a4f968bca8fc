"""Whether a team has any use for what only TypeAgent has."""

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats.records import Collection
from formats.typeagent.vocabulary import TYPEAGENT


def shows_typeagent(workspace: Workspace) -> bool:
    """True where there is TypeAgent's data, or none at all."""
    producers = workspace.ask(Facts.producers_with_data)
    if not producers or TYPEAGENT in producers:
        return True
    return any(map(workspace.store.count, (Collection.SCANS, Collection.RESOLUTIONS)))
