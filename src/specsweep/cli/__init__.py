"""The `specsweep` command: parse, call the library, print. Commands import what they need."""

import io
import sys

import typer

from specsweep.cli import drawing, reading, running
from specsweep.cli.shared import say
from specsweep.errors import InputError, SweepError
from specsweep.version import __version__

app = typer.Typer(
    help="Which frequencies a quantum circuit learns, how fast and how robustly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    running.plan,
    running.run,
    running.measure,
    running.forecast,
    reading.status,
    reading.upgrade,
    reading.show,
    reading.table,
    drawing.plot,
    drawing.report,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"specsweep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console has θ and box drawing
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="specsweep")
    except (InputError, SweepError) as error:
        for line in str(error).splitlines():
            say(f"error: {line}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
