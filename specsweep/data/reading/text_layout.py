"""Find a text table's separator, its header and its first row, from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, mode
from typing import Any, NamedTuple

from specsweep.data.reading.recipe import Recipe, key_of
from specsweep.errors import InputError

COMMENT = r"^\s*[#%]"
HEAD_LINES = 2000
_SEPARATORS = ",;\t| "
_NUMBER = r"[+\-−]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?"
_DATE = r"\d+[-/.]\d+([-/.]\d+)?([ T][\d:.+-]+Z?)?"
_NO_NAME = r"[(\[].*|.*:|and|vs\.?|versus|against|of|in|="  # a unit, or a word of a sentence
_FIGURE = re.compile(f"{_NUMBER}|{_DATE}", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: list[str]
    is_comment: bool

    @property
    def share_of_figures(self) -> float:
        return fmean(bool(_FIGURE.fullmatch(cell)) for cell in self.cells if cell)


class Layout(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    header: list[str] | None
    width: int
    lines_above: int  # the first row
    notes: tuple[str, ...] = ()


def reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(head: Sequence[str], separator: str, names: set[str]) -> Iterator[Line]:
    """A comment loses its mark, since it may be the header, and its quotes, which may be open."""
    comments = {
        number
        for number, line in enumerate(head, 1)
        if re.match(COMMENT, line) and key_of(line.split(separator)[0]) not in names
    }
    bare = (
        line.lstrip()[1:].replace('"', "") if number in comments else line
        for number, line in enumerate(head, 1)
    )
    rows = reader(bare, separator, strict=False)
    for cells in rows:
        if any(map(str.strip, cells)):
            yield Line(rows.line_num, [cell.strip() for cell in cells], rows.line_num in comments)


class _Reading:
    """The head of a file under one separator."""

    def __init__(self, head: Sequence[str], separator: str, names: set[str]) -> None:
        self.separator, self._names = separator, names
        self.lines = list(_split(head, separator, names))
        self._body = [line.cells for line in self.lines if not line.is_comment][-30:]
        self.width = mode(map(len, reversed(self._body))) if self._body else 0

    def naming(self, line: Line) -> tuple[int, bool]:
        """How many of the wanted names a line has, and whether it is as wide as the rows."""
        return len(self._names & set(map(key_of, line.cells))), len(line.cells) == self.width > 1

    @property
    def merit(self) -> tuple[int, float]:
        named = (count for count, fits in map(self.naming, self.lines) if fits)
        cells = [cell for row in self._body if len(row) > 1 for cell in row if cell]
        share = sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
        return max(named, default=0), share if self.width > 1 else 0

    def first_row(self) -> Line | None:
        """The first line that has a figure and is as wide as the rows, or has nothing else."""
        for line in (line for line in self.lines if not line.is_comment):
            share, count = line.share_of_figures, len(line.cells)
            if (share > 0 and count >= self.width) or (share == 1 and count > 1):
                return line
        return None


def _filled_width(cells: Sequence[str]) -> int:
    return max(at for at, cell in enumerate(cells, 1) if cell)


def _notes_on_lines_above(reading: _Reading, start: Line, least_share: float) -> tuple[str, ...]:
    """They are titles, unless they look like rows."""
    above = (line for line in reading.lines if line.number < start.number and not line.is_comment)
    rows = [line.number for line in above if line.share_of_figures >= least_share]
    if len(rows) > 1:
        raise InputError(
            f"has {len(rows)} lines that look like data, from row {rows[0]}, above the table that "
            f"starts in row {start.number}; make them alike, remove them or start them with #"
        )
    return tuple(f"row {row} is taken for a title, and skipped" for row in rows)


def _under(reading: _Reading, header: Line) -> Layout:
    names, notes = (
        header.cells[: _filled_width(header.cells)],
        _notes_on_lines_above(reading, header, 1),
    )
    is_prose = reading.separator == " " and any(re.fullmatch(_NO_NAME, name) for name in names)
    if is_prose and reading.naming(header)[0]:
        raise InputError(
            f"row {header.number} has the words {' '.join(names)!r}, which may not be one name "
            "for each column; give x_columns and y_column as positions"
        )
    if header.is_comment:
        notes += (f"the comment in row {header.number} names its columns: {', '.join(names[:12])}",)
    return Layout(reading.separator, names, len(names), header.number, notes)


def _without_header(reading: _Reading, first: Line) -> Layout:
    counted = [cell for cell in first.cells if cell]
    others_are_whole = any(line.cells[-1].lstrip("-").isdigit() for line in reading.lines[-30:])
    if counted == list(map(str, range(len(counted)))) and not others_are_whole:
        raise InputError(
            f"row {first.number} may be data, or a header that numbers the columns; "
            'name them in quotes, as in x_columns: ["0"], or write its numbers with a point'
        )
    rows = (line for line in reading.lines if line.number >= first.number and not line.is_comment)
    width = min(len(first.cells), max(_filled_width(line.cells) for line in rows))
    notes = (
        *_notes_on_lines_above(reading, first, 0.5),
        f"has no header, so row {first.number} is data",
    )
    return Layout(reading.separator, None, width, first.number - 1, notes)


def layout_of(head: Sequence[str], recipe: Recipe) -> Layout:
    readings = [_Reading(head, separator, recipe.names) for separator in _SEPARATORS]
    best = max(readings, key=lambda reading: reading.merit)
    if not best.lines:
        raise InputError("is empty")
    named = max(best.lines, key=lambda line: (best.naming(line), not line.is_comment))
    count, fits = best.naming(named)
    if count >= 1 and (not named.is_comment or (count >= 2 and fits)):
        return _under(best, named)
    if (first := best.first_row()) is None:
        raise InputError(f"has no row of numbers in its first {HEAD_LINES:,} lines")
    above = [line for line in best.lines if line.number < first.number and not line.is_comment]
    if above and len(above[-1].cells) >= best.width:
        return _under(best, above[-1])
    return _without_header(best, first)
