"""Finding and removing single records. The application lets only admins in."""

from typing import Annotated

from fastapi import APIRouter, Query

from queries.records import Removed, StoredRecords, list_records, remove_record
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.events import Limit

router = APIRouter(tags=["Operations"])


@router.get("/v1/records")
def get_records(
    workspace: CurrentWorkspace,
    containing: Annotated[str, Query(description="Text in its JSON, in any letter case")] = "",
    collection: Annotated[str | None, Query(description="Such as events or spans")] = None,
    largest: Annotated[bool, Query(description="The largest first")] = False,
    limit: Limit = 20,
) -> StoredRecords:
    """Stored records with their ids, the last received first."""
    return list_records(workspace.store, containing, collection, limit, largest=largest)


@router.delete("/v1/records/{id}")
def delete_record(id: str, workspace: CurrentWorkspace) -> Removed:
    """Remove a record and its copies for good. It takes a collision event's id too."""
    return remove_record(workspace, id)
