"""How a table is to be read, and which of its columns are wanted."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from specsweep import limits, values
from specsweep.errors import InputError, suggestion

type Column = str | int
"""A name, a position, or a range of either such as `jan..dec`."""

USUAL_COLUMNS = ("x",), "y"


def key_of(name: str) -> str:
    return name.strip().casefold()


def read_column(value: Any) -> Column:
    if isinstance(value, str) and value.strip():
        return key_of(value)
    try:
        return values.whole(-100_000, 100_000)(value)
    except ValueError:
        raise values.needs("a column's name, or its position from 0", value) from None


def read_columns(value: Any) -> tuple[Column, ...]:
    columns = values.list_of(read_column, "[time]")(value if values.is_list(value) else [value])
    if len(set(columns)) < len(columns) or len(columns) > limits.FEATURES:
        raise values.needs(f"up to {limits.FEATURES} different columns", value)
    return columns


def read_markers(value: Any) -> tuple[str, ...]:
    listed = value if values.is_list(value) else [value]
    if not all(isinstance(each, str | int | float) for each in listed):
        raise values.needs("numbers or words in brackets, such as [-99.99]", value)
    return tuple(values.as_text(each).strip() for each in listed)


def read_date_format(value: Any) -> str:
    if values.is_word(value, "none") or values.is_word(value, "auto"):
        return key_of(value)
    if not isinstance(value, str) or "%" not in value:
        raise values.needs('a pattern such as "%d/%m/%Y", or none', value)
    return value


def _ends(column: Column) -> list[Column]:
    """The two ends of a range, or else the column itself."""
    if isinstance(column, int) or column.count("..") != 1:
        return [column]
    ends = (end.strip() for end in column.split(".."))
    return [int(end) if re.fullmatch(r"-?\d+", end) else end for end in ends]


def _position(column: Column, keys: Sequence[str] | None, width: int) -> int:
    if isinstance(column, int):
        if not -width <= column < width:
            raise InputError(f"has no column {column}; its {width} count from 0 to {width - 1}")
        return column % width
    if keys is None:
        raise InputError(
            f"has no header, and so no column {column!r}; give x_columns and y_column as "
            f"positions from 0 to {width - 1}"
        )
    if column not in keys:
        remedy = suggestion(column, filter(None, keys[:20]))
        raise InputError(f"has no column {column!r} (see x_columns, y_column); {remedy}")
    if keys.count(column) > 1:
        raise InputError(f"has more than one column named {column!r}; give its position")
    return keys.index(column)


def positions_of(column: Column, header: Sequence[str] | None, width: int) -> list[int]:
    keys = None if header is None else list(map(key_of, header))
    ends = [column] if column in (keys or ()) else _ends(column)
    first, last = (_position(end, keys, width) for end in (ends[0], ends[-1]))
    if last < first:
        raise InputError(f"has the columns of {column} in the other order")
    return list(range(first, last + 1))


class Recipe(NamedTuple):
    """The settings of the same names, and for a test file, the training file's classes."""

    x_columns: tuple[Column, ...]
    y_column: Column
    missing: str
    missing_values: tuple[str, ...] | None
    date_format: str
    decimal: str
    outliers: str
    classes: tuple[Any, ...] = ()

    @property
    def names(self) -> set[str]:
        """Those by which a header can be recognised."""
        columns = (*self.x_columns, self.y_column)
        named = (each for column in columns for each in (column, *_ends(column)))
        return {name for name in named if isinstance(name, str)}

    def positions(self, header: Sequence[str] | None, width: int) -> tuple[list[int], list[int]]:
        """Of the features and of the labels."""
        if header is None and width == 2 and (self.x_columns, self.y_column) == USUAL_COLUMNS:
            return [0], [1]
        features = [at for column in self.x_columns for at in positions_of(column, header, width)]
        labels = positions_of(self.y_column, header, width)
        if len({*features, *labels}) < len(features) + len(labels):
            raise InputError("has a column that x_columns and y_column name twice")
        if len(features) > limits.FEATURES:
            raise InputError(f"gives {len(features)} features, past the limit of {limits.FEATURES}")
        return features, labels
