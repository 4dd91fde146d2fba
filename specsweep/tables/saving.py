"""Write tables as aligned text, CSV, Parquet, Markdown or LaTeX."""

import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from specsweep.atomic import write_whole
from specsweep.errors import InputError, chosen_from
from specsweep.settings import SETTINGS
from specsweep.store import layout
from specsweep.tables.fitting import padded
from specsweep.tables.latex import as_latex
from specsweep.tables.naming import axis_title, value_words
from specsweep.tables.rows import View

_OPENINGS = {".md": r"\|.*\n\| -+: \|", ".tex": r"(%.*\n)*\\begin\{tabular\}\{[lr]+\}\n\\hline\n"}


def _markdown(view: View) -> bytes:
    def escape(text: str) -> str:
        return re.sub(r"([\\|*`<]|\](?=\())", r"\\\1", text)

    header, *rows = zip(*padded(view.rows, escape).values(), strict=True)
    rule = ["-" * (len(cell) - 1) + ":" for cell in header]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))
    return ("\n\n".join([table, *map(escape, view.notes)]) + "\n").encode()


def _in_words(key: str, text: str) -> str:
    is_name = key in SETTINGS and not SETTINGS[key].names_file and text[:1].isalpha()
    return value_words(key, text) if is_name else text


def _latex(view: View) -> bytes:
    """Columns of words are set flush left, and those of numbers flush right."""
    has_failures = any(row.get("failed", "0") != "0" for row in view.rows)
    kept = [key for key in view.rows[0] if key != "failed" or has_failures]
    headed = [{axis_title(key): _in_words(key, row[key]) for key in kept} for row in view.rows]
    columns = padded(headed, as_latex)
    header, *rows = (" & ".join(line) + r" \\" for line in zip(*columns.values(), strict=True))
    sides = ("l" if any(row[key][:1].isalpha() for row in headed) else "r" for key in columns)
    opening = rf"\begin{{tabular}}{{{''.join(sides)}}}"
    lines = [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    comments = (f"% {line}" for note in view.notes for line in note.splitlines())
    return ("\n".join([*comments, *lines]) + "\n").encode()


def for_spreadsheets(data: pl.DataFrame) -> pl.DataFrame:
    """Lists as text, and an apostrophe before text that a spreadsheet would run as a formula."""
    lists = "[" + cs.list().cast(pl.List(pl.String)).list.join(", ") + "]"
    flat = data.with_columns(lists.name.keep())
    return flat.with_columns(cs.string().str.replace(r"^[=+\-@\t\r]", "'$0"))


def _csv(view: View) -> bytes:
    return for_spreadsheets(view.data).write_csv().encode()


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
    except OSError, pl.exceptions.PolarsError:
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


def with_columns(view: View, names: Sequence[str], suffix: str = "") -> View:
    """Only some of the columns that people read."""
    if suffix.lower() in (".csv", ".parquet"):
        raise InputError(f"columns: a {suffix} file has all of them; choose .md or .tex")
    chosen = [chosen_from(view.rows[0], name.strip(), "column") for name in names]
    return view._replace(rows=[{name: row[name] for name in chosen} for row in view.rows])


def save_table(view: View, path: Path) -> None:
    suffix = checked_suffix(path, TABLE_FORMATS)
    _refuse_to_harm_data(path)
    write_file(path, TABLE_FORMATS[suffix](view))
