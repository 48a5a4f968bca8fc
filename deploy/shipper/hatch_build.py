"""Packs the shipper's modules from where they live, so that the repository has one copy of each."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedSources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        root = here if (here / "PKG-INFO").exists() else here.parents[1]  # an sdist has its own
        for pattern in self.config["sources"]:
            if not (files := sorted(root.glob(pattern))):
                raise FileNotFoundError(f"{root / pattern}: build in a clone of the repository")
            for file in files:
                build_data["force_include"][str(file)] = file.relative_to(root).as_posix()
