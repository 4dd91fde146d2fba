"""Readers for the settings whose values have a structure of their own."""

import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from specsweep import limits, values
from specsweep.attachments import Attachment

Frequency: TypeAlias = Any
"""Cycles over [0, 1): a number, or a tuple with one for each input feature."""

read_seed = values.whole(0, 2**63 - 1)


def pair(value: Any) -> tuple[int, int]:
    if not values.is_list(value) or len(value) != 2 or value[0] == value[1]:
        raise values.needs("[control, target] pairs of two different qubits", value)
    control, target = map(values.whole(0, limits.QUBITS - 1), value)
    return control, target


def amplitude(value: Any) -> float:
    if values.number(value) == 0:
        raise values.needs("amplitudes other than 0 (leave such a frequency out)", value)
    return values.number(value)


def scale_or_row(value: Any) -> Any:
    return (
        values.list_of(values.angle, "[1, 3]")(value)
        if values.is_list(value)
        else values.angle(value)
    )


def _cycles(value: Any) -> float:
    if abs(cycles := values.number(value)) > limits.POINTS:
        raise values.needs(f"frequencies up to {limits.POINTS:,}", value)
    return int(cycles) if cycles.is_integer() else cycles


def frequency(value: Any) -> Frequency:
    if not values.is_list(value):
        return _cycles(values.non_negative(value))
    if not 2 <= len(value) <= limits.FEATURES:
        raise values.needs(f"numbers, or vectors for 2 to {limits.FEATURES} features", value)
    return tuple(map(_cycles, value))


def share(value: Any) -> float:
    if not 0 <= values.number(value) < 1:
        raise values.needs("a number from 0 to below 1", value)
    return values.number(value)


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in values.SWITCH_WORDS:
        raise values.needs("true or false", value)
    return values.SWITCH_WORDS[word]


def _is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word


def batch_size(value: Any) -> int | None:
    try:
        return None if _is_word(value, "full") else values.whole(1, limits.POINTS)(value)
    except ValueError:
        raise values.needs("a number of points, or full", value) from None


def column(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise values.needs("a column's name, in quotes if it looks like a number", value)
    return value.strip().casefold()


def columns(value: Any) -> tuple[str, ...]:
    names = values.list_of(column, "[time]")([value] if isinstance(value, str) else value)
    if len(set(names)) < len(names) or len(names) > limits.FEATURES:
        raise values.needs(f"up to {limits.FEATURES} different columns", value)
    return names


def dataset(value: Any) -> Any:
    if isinstance(value, Attachment):
        return value
    if not isinstance(value, str | os.PathLike):
        raise values.needs("the path of a CSV or Parquet file", value)
    return None if _is_word(value, "none") else os.fspath(value)


def circuit(value: Any) -> Any:
    if _is_word(value, "none"):
        return None
    named = isinstance(value, str) and ":" in value and value.rpartition(":")[2][:1].isidentifier()
    if not (named or callable(value) or isinstance(value, Attachment)):
        raise values.needs("a file and a function in it, such as model.py:circuit", value)
    return value


def shape(value: Any) -> tuple[int | str, ...]:
    def size(item: Any) -> int | str:
        return (
            item if isinstance(item, str) and item.isidentifier() else values.whole(0, 10**6)(item)
        )

    return values.list_of(size, "[3, 4, 2]")(value if values.is_list(value) else [value])


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError
    return value.tolist()


def arguments(value: Any) -> str:
    """As canonical JSON, which can be hashed and stored."""
    try:
        given = json.loads(value) if isinstance(value, str) else value
        if isinstance(given, Mapping):
            return json.dumps(dict(given), sort_keys=True, allow_nan=False, default=_from_numpy)
    except (TypeError, ValueError):
        pass
    raise values.needs("the function's keywords with plain values, such as {depth: 3}", value)
