"""`tiebreak --help`: the commands by task, the everyday ones first."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Every day": "compare review import verdicts serve",
    "Get started": "demo plan ship",
    "Look closer": "summary changes events request report reports labels inventory quarantine",
    "Steer a rollout": "start status sign-off veto waive note decisions label",
    "Agents' traces": "traces timeline spans analyze-retry retries",
    "Take the data elsewhere": "tables query sql export mirror",
    "Administer": "token notify testers records remove forget readmit retention backup restore "
    "rebuild",
    "For TypeAgent": "pull pairs scans probes corpus similar calibrate diff runs",
}


class CommandsByTask(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(200)) for name in names.split()]
                )
        with formatter.section("Options"):
            formatter.write_dl([option.get_help_record(ctx) for option in self.get_params(ctx)])
