"""Find a text table's separator, its header and its first row, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from specsweep.data.reading.recipe import Recipe, key_of
from specsweep.errors import InputError

COMMENT = r"^\s*[#%]"
HEAD_LINES = 2000
_SEPARATORS = ",;\t| "
_NUMBER = r"[+\-−]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?"
_DATE = r"\d+[-/.]\d+([-/.]\d+)?([ T][\d:.+-]+Z?)?"
_FIGURE = re.compile(f"{_NUMBER}|{_DATE}", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: list[str]
    is_comment: bool


class Layout(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    header: list[str] | None
    width: int
    lines_above: int  # the first row


def reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(head: Sequence[str], separator: str) -> Iterator[Line]:
    """A comment loses its mark, since it may be the header, and its quotes, which may be open."""
    comments = {number for number, line in enumerate(head, 1) if re.match(COMMENT, line)}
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
        self.separator, self.lines, self._names = separator, list(_split(head, separator)), names
        self._body = [line.cells for line in self.lines if not line.is_comment][-30:]
        self.width = max(Counter(map(len, self._body)).items(), key=lambda n: n[::-1], default=[0])[
            0
        ]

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
            figures = [bool(_FIGURE.fullmatch(cell)) for cell in line.cells if cell]
            if (any(figures) and len(line.cells) >= self.width) or (all(figures) and figures[1:]):
                return line
        return None


def _under(separator: str, header: Line) -> Layout:
    width = max(at for at, name in enumerate(header.cells, 1) if name)
    return Layout(separator, header.cells[:width], width, header.number)


def layout_of(head: Sequence[str], recipe: Recipe) -> Layout:
    readings = [_Reading(head, separator, recipe.names) for separator in _SEPARATORS]
    best = max(readings, key=lambda reading: reading.merit)
    if not best.lines:
        raise InputError("is empty")
    named = max(best.lines, key=best.naming)
    if best.naming(named)[0] >= (2 if named.is_comment else 1):
        return _under(best.separator, named)
    if (first := best.first_row()) is None:
        raise InputError(f"has no row of numbers in its first {HEAD_LINES:,} lines")
    above = [line for line in best.lines if line.number < first.number and not line.is_comment]
    if above and len(above[-1].cells) >= best.width:
        return _under(best.separator, above[-1])
    counted = [cell for cell in first.cells if cell]
    others_are_whole = any(line.cells[-1].lstrip("-").isdigit() for line in best.lines[-30:])
    if counted == list(map(str, range(len(counted)))) and not others_are_whole:
        raise InputError(
            f"row {first.number} may be data, or a header that numbers the columns; "
            'name them in quotes, as in x_columns: ["0"], or write its numbers with a point'
        )
    width = max(at for at, cell in enumerate(first.cells, 1) if cell or at <= best.width)
    return Layout(best.separator, None, width, first.number - 1)
