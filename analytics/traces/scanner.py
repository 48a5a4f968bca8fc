"""The retry scan as lists and pages use it: they go on working when there is no usable policy."""

from dataclasses import dataclass
from pathlib import Path

from analytics.facts.workspace import Workspace
from analytics.traces.inputs import load_policy
from analytics.traces.repeats import Repeat
from analytics.traces.scan import RetryFindings, retry_findings, risky_repeats
from formats.errors import BadInput
from formats.traces.policy import Policy

NO_POLICY = "no retry policy says which tools write; set TIEBREAK_RETRY_POLICY to a policy file"


@dataclass(frozen=True)
class Scanner:
    policy: Policy | None = None
    window_hours: float = 24
    problem: str | None = None  # why the policy file could not be used

    @classmethod
    def from_file(cls, path: Path | None, window_hours: float) -> "Scanner":
        try:
            return cls(load_policy(path) if path else None, window_hours)
        except BadInput as error:
            return cls(None, window_hours, f"the retry policy cannot be used: {error}")

    def repeats(
        self, workspace: Workspace, since: int | None = None, until: int | None = None
    ) -> list[Repeat]:
        if self.policy is None:
            return []
        return risky_repeats(workspace, self.policy, self.window_hours, since, until)[0]

    def findings(
        self, workspace: Workspace, since: int | None, until: int | None, limit: int, offset: int
    ) -> RetryFindings:
        return retry_findings(
            workspace, self.policy, self.window_hours, since, until, limit, offset
        )
