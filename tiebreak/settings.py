"""Every setting is a TIEBREAK_* variable. docs/reference.md describes them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from formats.errors import BadInput
from formats.spelling import nearest

if TYPE_CHECKING:
    from analytics.facts.workspace import Workspace
    from store.protocol import Store

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TIEBREAK_", env_ignore_empty=True, allow_inf_nan=False
    )

    home: UserPath = Field(default_factory=lambda: user_data_path("tiebreak", appauthor=False))
    store: SecretStr | None = None
    plan: UserPath | None = None

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    refresh_seconds: float = Field(5, gt=0)
    ingest_workers: int = Field(3, ge=0, le=32)
    log_level: str = Field("info", pattern="^(?i:debug|info|warning|error)$")
    retention_days: float | None = Field(None, gt=0, le=36500)

    token: SecretStr | None = None
    watch: UserPath | None = None
    pull_source: SecretStr | None = None
    pull_database: str | None = None
    pull_collection: str = "dispatcherlogs"
    pull_seconds: float = Field(30, gt=0)

    mirror: str | None = None
    mirror_seconds: float = Field(60, gt=0)

    notify: SecretStr | None = None
    webhook_url: SecretStr | None = None
    notice: str | None = None
    public_url: str | None = None
    retry_policy: UserPath | None = None
    retry_window_hours: float = Field(24, gt=0)

    def open_store(self) -> "Store":
        from store.opening import open_store

        return open_store(self.store.get_secret_value() if self.store else None, self.home)

    def open_workspace(self) -> "Workspace":
        from analytics.facts.workspace import Workspace
        from analytics.plan_files import PlanInForce
        from analytics.producers import PRODUCERS

        store = self.open_store()
        return Workspace(store, self.home, PlanInForce(store, self.plan).current, PRODUCERS)


def load_settings(**flags: Any) -> Settings:
    """Flags that are not None win over the environment."""
    _check_spelling()
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problems = (
            f"TIEBREAK_{each['loc'][0]}".upper() + f": {each['msg']}" for each in error.errors()
        )
        raise BadInput("; ".join(problems)) from None


def _check_spelling() -> None:
    """A mistyped variable would leave its default in force. Others may be the user's own."""
    for variable in os.environ:
        prefix, _, name = variable.lower().partition("_")
        is_unknown = prefix == "tiebreak" and name not in Settings.model_fields
        if is_unknown and (meant := nearest(name, Settings.model_fields, 0.85)):
            raise BadInput(f"{variable} is no setting; did you mean TIEBREAK_{meant.upper()}?")
