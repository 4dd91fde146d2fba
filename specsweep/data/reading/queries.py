"""The points at which a caller asks for a prediction, read as the data set's own were."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.reading.cells import parsed
from specsweep.data.reading.containers import as_series, header_and_columns
from specsweep.data.reading.recipe import Recipe, key_of
from specsweep.errors import InputError


def _as_numbers(column: Any, date_pattern: str | None) -> Floats:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and not date_pattern:
        return column.astype(float)
    # Text such as 1,234 has no file around it to settle its decimal mark, so it is no number.
    recipe = Recipe((), "", "refuse", None, date_pattern or "auto", "auto", "keep")
    try:
        cells = as_series(column)
        numbers = parsed(cells, "x", ".", recipe).numbers
        if np.isnan(numbers).any():
            numbers = parsed(cells, "x", ".", recipe._replace(date_format="auto")).numbers
    except InputError as error:
        raise InputError(f"x needs real numbers, dates or ISO dates: {error}") from None
    if np.isnan(numbers).any() and not cells.dtype.is_float():
        raise InputError(f"x needs real numbers, dates or ISO dates, got {cells.head(3).to_list()}")
    return numbers


def _by_name(frame: Any, names: Sequence[str]) -> list[Any]:
    header, column = header_and_columns(frame)
    keys = list(map(key_of, header))
    if lacking := [name for name in names if keys.count(key_of(name)) != 1]:
        raise InputError(f"x needs one column each named {', '.join(lacking)}; it has {header}")
    return [column(keys.index(key_of(name))) for name in names]


def query_points(
    x: Any, names: Sequence[str] | None, date_patterns: Sequence[str | None]
) -> tuple[Floats, tuple[int, ...]]:
    """One row a point, and the shape that they came in. A frame's columns go by any `names`."""
    features = len(date_patterns)
    if names and hasattr(x, "to_frame") and set(names) <= set(map(str, getattr(x, "index", ()))):
        columns, shape = _by_name(x.to_frame().T, names), tuple[int, ...]()  # one row of pandas
    elif names and hasattr(x, "columns"):
        columns, shape = _by_name(x, names), (len(x),)
    else:
        given = np.asarray(x)
        if features > 1 and given.shape[-1:] != (features,):
            raise InputError(f"x needs a last axis of {features} features, got shape {given.shape}")
        shape = given.shape[:-1] if features > 1 else given.shape
        columns = list(given.reshape(-1, features).T)
    numbers = [_as_numbers(*each) for each in zip(columns, date_patterns, strict=True)]
    return np.column_stack(numbers), shape
