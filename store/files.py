"""Writing a file that must never be left half written."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def replace_file(path: Path, content: bytes) -> None:
    """A link stays a link, and a file keeps its permissions."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
