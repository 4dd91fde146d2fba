"""Write tables as aligned text, CSV, Parquet, Markdown or LaTeX."""

import io
import re
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import polars as pl
import polars.selectors as cs

from specsweep.atomic import write_whole
from specsweep.errors import InputError
from specsweep.store import layout
from specsweep.tables.rows import View

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",  # after \\, a bracket would start a length
    "*": "{*}",
}


_OPENINGS = {".md": r"\|.*\n\| -+: \|", ".tex": r"(%.*\n)*\\begin\{tabular\}\{r+\}\n\\hline\n"}


def _lines(view: View, escape: Callable[[str], str]) -> list[list[str]]:
    """The header and the rows, padded into columns."""
    cells = [list(map(escape, row)) for row in (view.rows[0], *(r.values() for r in view.rows))]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    return [[cell.rjust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]


def plain_text(view: View) -> str:
    """If it would wrap on this terminal, columns that never change move into a note."""
    width = len("  ".join(_lines(view, str)[0]))
    if sys.stdout.isatty() and width > shutil.get_terminal_size().columns and len(view.rows) > 1:
        same = {k: v for k, v in view.rows[0].items() if all(row[k] == v for row in view.rows)}
        rows = [{k: v for k, v in row.items() if k not in same} for row in view.rows]
        note = "In every row: " + ", ".join(f"{key} {text}" for key, text in same.items()) + "."
        view = view._replace(rows=rows, notes=[note, *view.notes] if same else view.notes)
    return "\n".join([*("  ".join(line) for line in _lines(view, str)), "", *view.notes])


def _markdown(view: View) -> bytes:
    def escape(text: str) -> str:
        return re.sub(r"([\\|*`<]|\](?=\())", r"\\\1", text)

    header, *rows = _lines(view, escape)
    rule = ["-" * (len(cell) - 1) + ":" for cell in header]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))
    return ("\n\n".join([table, *map(escape, view.notes)]) + "\n").encode()


def _latex(view: View) -> bytes:
    header, *rows = (
        " & ".join(line) + r" \\"
        for line in _lines(view, lambda text: text.translate(str.maketrans(_LATEX)))
    )
    opening = rf"\begin{{tabular}}{{{'r' * len(view.rows[0])}}}"
    lines = [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return ("\n".join([*(f"% {note}" for note in view.notes), *lines]) + "\n").encode()


def _csv(view: View) -> bytes:
    lists = "[" + cs.list().cast(pl.List(pl.String)).list.join(", ") + "]"
    flat = view.data.with_columns(lists.name.keep())
    # A spreadsheet would run text that starts like a formula.
    return flat.with_columns(cs.string().str.replace(r"^[=+\-@\t\r]", "'$0")).write_csv().encode()


def _parquet(view: View) -> bytes:
    buffer = io.BytesIO()
    view.data.write_parquet(buffer, metadata={"notes": "\n".join(view.notes)})
    return buffer.getvalue()


TABLE_FORMATS = {".csv": _csv, ".parquet": _parquet, ".md": _markdown, ".tex": _latex}


def checked_suffix(path: Path, formats: Collection[str]) -> str:
    if path.suffix.lower() not in formats:
        raise InputError(f"{path}: the name must end in one of {', '.join(formats)}")
    return path.suffix.lower()


def write_file(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failed write loses nothing."""
    try:
        write_whole(path, content, path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _is_our_table(path: Path) -> bool:
    """A document holds one table and its notes. Data name their designs or give intervals."""
    try:
        if opening := _OPENINGS.get(path.suffix.lower()):
            with path.open(errors="replace") as file:
                return bool(re.match(opening, file.read(100_000)))
        if path.suffix.lower() == ".parquet":
            columns = list(pl.read_parquet_schema(path))
        else:
            with path.open(errors="replace") as file:
                columns = file.readline(100_000).strip().split(",")
    except (OSError, pl.exceptions.PolarsError):
        return False
    return "design_id" in columns or {"ci_low", "ci_high"} <= set(columns)


def _refuse_to_harm_data(path: Path) -> None:
    folder = path.parent.resolve()
    is_in_results = any((folder.parent / name).is_dir() for name in ("runs", "forecast"))
    has_results = any(layout.STEM.fullmatch(file.stem) for file in folder.glob("*.parquet"))
    if is_in_results and has_results:
        raise InputError(f"{path}: lies among stored results; choose another place for -o")
    if path.is_file() and path.stat().st_size and not _is_our_table(path):
        raise InputError(
            f"{path}: is not a table that specsweep wrote, and may be your work; "
            "choose another name for -o, or delete it first"
        )


def save_table(view: View, path: Path) -> None:
    suffix = checked_suffix(path, TABLE_FORMATS)
    _refuse_to_harm_data(path)
    write_file(path, TABLE_FORMATS[suffix](view))
