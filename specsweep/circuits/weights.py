"""The shape of a user's weights: one array, or several by name."""

import json
import math
from collections.abc import Mapping
from typing import Any

from specsweep import values
from specsweep.errors import InputError, Problem

type Shapes = tuple[int, ...] | dict[str, tuple[int, ...]]
_MOST_WEIGHTS = 200_000


def _size(item: Any) -> int | str:
    if isinstance(item, str) and item.isidentifier():
        return item
    return values.whole(0, 10**6)(item)


def _sizes(value: Any) -> tuple[int | str, ...]:
    return tuple(map(_size, value if values.is_list(value) else [value]))


def read_shape(value: Any) -> tuple[int | str, ...] | str:
    """A mapping becomes JSON, which can be hashed and keeps its order."""
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    if not isinstance(value, Mapping):
        return values.list_of(_size, "[3, 4, 2]")(value if values.is_list(value) else [value])
    if not value or not all(isinstance(name, str) for name in value):
        raise values.needs("names with shapes, such as {theta: [3, 2], bias: []}", value)
    return json.dumps({name: _sizes(shape) for name, shape in value.items()})


def resolved(shape: tuple[int | str, ...] | str | None, keywords: Mapping[str, Any]) -> Shapes:
    """With the numbers in place of names from `circuit_args`."""

    def numbers(sizes: Any) -> tuple[Any, ...]:
        return tuple(keywords.get(size) if isinstance(size, str) else size for size in sizes)

    named = json.loads(shape) if isinstance(shape, str) else {"": shape or ()}
    shapes = {name: numbers(sizes) for name, sizes in named.items()}
    are_whole = all(type(size) is int and size >= 0 for each in shapes.values() for size in each)
    if not (shape and are_whole and sum(map(math.prod, shapes.values())) <= _MOST_WEIGHTS):
        message = (
            f"a circuit needs the shape of its weights, of up to {_MOST_WEIGHTS:,} in all: whole "
            "numbers, or names of whole numbers in circuit_args, such as [depth, 4, 3]"
        )
        raise InputError(Problem(message, "weights_shape", related=("circuit",)))
    return shapes if isinstance(shape, str) else shapes[""]


def by_name(flat: Any, shapes: Shapes) -> Any:
    """Flat weights as one array, or as a dict of arrays in the order of `shapes`."""
    if not isinstance(shapes, dict):
        return flat.reshape(shapes)
    named, start = {}, 0
    for name, shape in shapes.items():
        named[name] = (
            flat[start : start + math.prod(shape)].reshape(shape) if shape else flat[start]
        )
        start += math.prod(shape)
    return named
