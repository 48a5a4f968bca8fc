"""tiebreak ship. It reads its own arguments, as it must where it is installed alone."""

import typer

from tiebreak.shipper import SUMMARY

app = typer.Typer()


@app.command(
    help=SUMMARY,
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def ship(context: typer.Context) -> None:
    from tiebreak.shipper import command

    command.ship(context.args)
