"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from specsweep.errors import InputError, Problem

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job file (YAML).")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...",
        help="epochs=100 fixes a setting, init_std=0.1,1 makes it an axis, "
        "frequencies=[1,9] is one value, seeds=20 sets the seeds.",
    ),
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="Result folder.  [default: results/<job name>]")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Runs at a time.  [default: one a core]")
]
Address = Annotated[str | None, typer.Option(help="Join this Ray cluster, not a private one.")]
Serial = Annotated[
    bool, typer.Option("--serial", help="Work in this process, with no Ray, for a debugger.")
]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Try the failed runs again.")]
Directory = Annotated[str, typer.Argument(metavar="DIR", help="A result folder.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="Keep runs with this setting; KEY=A,B keeps either."),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY", help="Order groups by this setting first. Only seeds are pooled."),
]
Tolerance = Annotated[
    float | None,
    typer.Option(metavar="T", help="Relative error that counts as learnt.  [default: 0.2]"),
]
Hold = Annotated[
    str | None, typer.Option(metavar="EPOCHS|end", help="How long it must hold.  [default: 100]")
]
Criterion = Annotated[
    str | None,
    typer.Option(metavar="complex|amplitude", help="Whether phase counts.  [default: complex]"),
]
Best = Annotated[
    str | None, typer.Option(metavar="KEY", help="Take each design at its best value of this axis.")
]
TableFile = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help=".csv .parquet .md .tex")
]


def pairs(flag: str, words: list[str] | None) -> dict[str, Any]:
    from specsweep.jobs.overrides import read_words

    problems: list[Problem] = []
    wanted = {key: value for key, value, _ in read_words(words or (), problems)}
    if problems:
        raise InputError(*(Problem(each.message, each.key, flag) for each in problems))
    return wanted


def grouping(by: list[str] | None, where: list[str] | None) -> dict[str, Any]:
    keys = [key for keys in by or () for key in keys.split(",")]
    return {"by": keys, "where": pairs("--where", where)}


def given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
