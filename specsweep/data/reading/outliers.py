"""Values that are probably no measurement, and that would squeeze all the others together."""

import re
from itertools import product
from typing import NamedTuple

import numpy as np

from specsweep import values
from specsweep.arrays import Floats, Integers
from specsweep.errors import InputError

_MARKER = re.compile(r"-1|-9\.9+|-?99+(\.9+)?")
_MOST_AT_AN_END = 3
_VARIED = 20  # distinct values


class _Split(NamedTuple):
    """A column's sorted distinct values, of which those from `first` to `last` are the rest."""

    levels: Floats
    counts: Integers
    first: int
    last: int

    def is_suspect(self, at: int) -> bool:
        """Of the value just below or above the rest."""
        value, rest = float(self.levels[at]), self.levels[self.first : self.last + 1]
        gap, span = min(abs(value - rest[0]), abs(value - rest[-1])), rest[-1] - rest[0]
        is_rare = self.counts[self.first : self.last + 1].sum() >= 0.8 * self.counts.sum()
        is_varied = len(rest) >= _VARIED
        if _MARKER.fullmatch(values.as_text(float(f"{value:.7g}"))):
            is_only_negative = at == 0 and value < 0 <= rest[0] and self.counts[at] > 1
            if (is_only_negative and is_varied) or (
                gap > span / 4 and gap > 5 * np.diff(rest).max()
            ):
                return True
        if is_varied and gap > 100 * span:
            return True
        return bool(is_rare and gap > span / 2 and gap > 20 * np.diff(rest).max())


def _far_value(column: Floats) -> tuple[float, float, float] | None:
    """One that lies apart from the rest, and the ends of the rest."""
    levels, counts = np.unique(column, return_counts=True)
    trimmings = product(range(_MOST_AT_AN_END + 1), repeat=2)
    for below, above in sorted(trimmings, key=sum):
        split = _Split(levels, counts, below, len(levels) - 1 - above)
        neighbours = [at for at in (split.first - 1, split.last + 1) if 0 <= at < len(levels)]
        for at in neighbours if split.last - split.first >= 2 else ():
            if split.is_suspect(at):
                return float(levels[at]), float(levels[split.first]), float(levels[split.last])
    return None


def check_outliers(column: Floats, name: str, rows: Integers, *, is_date: bool) -> None:
    if (found := _far_value(column)) is None:
        return
    value, low, high = (
        str(np.datetime64(round(each), "D")) if is_date else f"{each:.10g}" for each in found
    )
    places = np.flatnonzero(column == found[0])
    where = f"row {rows[places[0]]}" + (f" and {len(places) - 1:,} more" if places[1:].size else "")
    if np.isclose(2 * found[0], column.sum(), rtol=1e-3):
        remedy = "It is the sum of the others, so remove that row of totals"
    elif is_date:
        remedy = "Mend the date"
    else:
        remedy = f"Mend it, or if it marks a gap, set missing_values: [{value}] and missing: drop"
    raise InputError(
        f"{where}, column {name}: {value} lies apart from the other values, which run from {low} "
        f"to {high}. {remedy}. If it is real, set outliers: keep"
    )
