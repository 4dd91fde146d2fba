"""Values that are probably no measurement, and that would squeeze all the others together."""

import re

import numpy as np

from specsweep import values
from specsweep.arrays import Floats, Integers
from specsweep.errors import InputError

_MARKER = re.compile(r"-1|-9\.9+|-?99+(\.9+)?")
_MOST_AT_AN_END = 3


def _far_value(column: Floats) -> tuple[float, float, float] | None:
    """One that lies apart from the rest, and the ends of the rest."""
    levels, counts = np.unique(column, return_counts=True)
    gaps = np.diff(levels)
    for low, high in sorted(np.ndindex(_MOST_AT_AN_END + 1, _MOST_AT_AN_END + 1), key=sum)[1:]:
        last = len(levels) - 1 - high
        if last - low < 2:
            continue
        span, widest = levels[last] - levels[low], gaps[low:last].max()
        is_rare = counts[low : last + 1].sum() >= 0.8 * len(column)
        ends = [(levels[low - 1], gaps[low - 1])] if low else []
        ends += [(levels[last + 1], gaps[last])] if high else []
        for value, gap in ends:
            is_far = is_rare and gap > span and gap > 20 * widest
            is_only_negative = value < 0 <= levels[low] and last - low >= 20 and levels[1] >= 0
            is_marker = _MARKER.fullmatch(values.as_text(float(f"{value:.7g}")))
            if is_far or (is_marker and (gap > max(5 * widest, span / 4) or is_only_negative)):
                return float(value), float(levels[low]), float(levels[last])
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
