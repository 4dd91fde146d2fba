"""Tables as aligned text that fits the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from itertools import takewhile

from specsweep.settings import SETTINGS
from specsweep.tables.rows import View

_GAP = "  "
_LABELS = {*SETTINGS, "frequency", "data_frequency", "data_period", "run_id", "rank", "design"}
_LABELS |= {"against", "quantity", "noise", "rate", "epoch", "predictor", "claim"}
_Columns = dict[str, list[str]]


def padded(rows: list[dict[str, str]], escape: Callable[[str], str] = str) -> _Columns:
    """Each column with its heading on top, in cells of one width."""
    columns = {}
    for name in rows[0]:
        cells = [escape(name), *(escape(row[name]) for row in rows)]
        width = max(3, *map(len, cells))
        columns[name] = [cell.rjust(width) for cell in cells]
    return columns


def _width(columns: _Columns) -> int:
    return len(_GAP.join(cells[0] for cells in columns.values()))


def _blocks(columns: _Columns, width: int) -> Iterator[_Columns]:
    """A few columns at a time, each time after those that say what a row is."""
    labels = {name: columns[name] for name in takewhile(_LABELS.__contains__, columns)}
    rest = {name: cells for name, cells in columns.items() if name not in labels}
    widest = max((len(cells[0]) for cells in rest.values()), default=0)
    if not labels or _width(labels) + len(_GAP) + widest > width:
        count = len(next(iter(columns.values())))
        labels, rest = padded([{"row": str(number)} for number in range(1, count)]), columns
    block = dict(labels)
    for name, cells in rest.items():
        if len(block) > len(labels) and _width(block | {name: cells}) > width:
            yield block
            block = dict(labels)
        block[name] = cells
    yield block


def _lines(columns: _Columns) -> str:
    return "\n".join(map(_GAP.join, zip(*columns.values(), strict=True)))


def plain_text(view: View) -> str:
    """On a narrow terminal, columns that never change become a note, and the rest may be split.

    Text for a file or a pipe keeps each row on one line.
    """
    columns, notes = padded(view.rows), view.notes
    if not sys.stdout.isatty():
        return "\n".join([_lines(columns), "", *notes])
    width = shutil.get_terminal_size().columns
    same = {k: text for k, text in view.rows[0].items() if len({r[k] for r in view.rows}) == 1}
    if _width(columns) > width and 0 < len(same) < len(columns):
        columns = {name: cells for name, cells in columns.items() if name not in same}
        notes = [f"In every row: {', '.join(f'{k} {text}' for k, text in same.items())}.", *notes]
    blocks = _blocks(columns, width) if _width(columns) > width else [columns]
    wrapped = (textwrap.fill(note, width, break_on_hyphens=False) for note in notes)
    return "\n".join(["\n\n".join(map(_lines, blocks)), "", *wrapped])
