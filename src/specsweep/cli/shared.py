"""Options that several commands take, and how commands print."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from specsweep.attachments import Name
from specsweep.errors import InputError, suggestion

if TYPE_CHECKING:
    from specsweep.store.results import Results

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


def choice(name: str, kind: str, choices: Any) -> str:
    if name.lower() not in choices:
        raise InputError(f"unknown {kind} {name!r}; {suggestion(name, choices)}")
    return name.lower()


def pairs(flag: str, words: list[str] | None) -> dict[str, Any]:
    from specsweep.jobs.job import read_items

    wanted: dict[str, Any] = {}
    for word in words or ():
        written, _, text = word.partition("=")
        if not ((key := written.strip().lower()) and text.strip()):
            raise InputError(f"{flag} needs key=value, got {word!r}")
        if key in wanted:
            raise InputError(f"{flag} {key} is given twice; write {key}=a,b to keep either")
        wanted[key] = read_items(key, text)
        if len(wanted[key]) == 1:
            wanted[key] = wanted[key][0]
    return wanted


def grouping(by: list[str] | None, where: list[str] | None) -> dict[str, Any]:
    keys = [key for keys in by or () for key in keys.split(",")]
    return {"by": keys, "where": pairs("--where", where)}


def given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def spare_data_sets(output: Path, results: "Results") -> None:
    """Results keep only a data set's name and chosen columns, so they could not restore it."""
    names = {Name.read(cell).label for cell in results.runs["dataset"].drop_nulls().unique()}
    if output.name in names and output.exists():
        raise InputError(f"{output}: has the name of these runs' data set; choose another for -o")


def say(text: str, file: TextIO | None = None) -> None:
    """Print text that may come from a file, without letting it steer the terminal."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], text), file=file)
