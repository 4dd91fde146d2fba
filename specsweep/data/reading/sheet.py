"""The wanted columns of a table, as they were found."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from specsweep.arrays import Integers


class Sheet(NamedTuple):
    """`columns` are stripped text or typed, and hold the features and then the labels."""

    columns: list[pl.Series]
    names: list[str]
    n_features: int
    rows: Integers  # as the user would count them
    points_may_group: bool = True  # whether 1.100 may be 1100, as in much of Europe
    notes: Sequence[str] = ()


def names_at(header: Sequence[str] | None, positions: Sequence[int]) -> list[str]:
    return [(header[at].strip() if header else "") or f"#{at}" for at in positions]
