"""The `specsweep` command: parse, call the library, print. Commands import what they need."""

import io
import sys
from importlib import import_module

import typer

from specsweep.cli.printing import say
from specsweep.errors import InputError, SweepError
from specsweep.version import __version__

app = typer.Typer(
    help="Which frequencies a quantum circuit learns, how fast and how robustly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in (
    "plan",
    "run",
    "search",
    "measure",
    "forecast",
    "status",
    "upgrade",
    "show",
    "table",
    "plot",
    "report",
):
    app.command()(getattr(import_module(f"{__name__}.{name}_command"), name))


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
