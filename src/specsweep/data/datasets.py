"""A user's data, scaled into the range that circuits work in."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from specsweep.arrays import Floats
from specsweep.attachments import Attachment
from specsweep.data.files import read_columns
from specsweep.data.fourier import strongest_frequencies
from specsweep.errors import InputError
from specsweep.randomness import stream

Y_BOUND = 0.8  # a circuit reaches ±1 only at isolated parameters


class Sample(NamedTuple):
    x: Floats  # (points, features)
    y: Floats


class Scaling(NamedTuple):
    """data value = offset + scale · model value"""

    x_offset: Floats
    x_scale: Floats
    y_offset: float = 0.0
    y_scale: float = 1.0


def attach_dataset(path: Path, x_columns: Sequence[str], y_column: str) -> Attachment:
    """The content is the numbers alone, so how the file was saved changes no id."""
    names = [*x_columns, y_column]
    table = read_columns(path, names)
    for name, column in zip(names, table.T, strict=True):
        if not 0 < float(column.max()) - float(column.min()) < 1e300:
            raise InputError(f"{path}: column {name} needs values that vary, by less than 1e300")
    buffer = io.BytesIO()
    np.save(buffer, table.astype("<f8"))
    return Attachment.of(path.name, buffer.getvalue())


@dataclass(frozen=True, eq=False)
class Dataset:
    everything: Sample
    scaling: Scaling

    @cached_property
    def strongest(self) -> Floats:
        return strongest_frequencies(*self.everything)

    def held_out(self, test_share: float) -> int:
        return max(round(test_share * len(self.everything.y)), test_share > 0)

    def split(self, test_share: float, seed: int) -> tuple[Sample, Sample]:
        x, y = self.everything
        is_test = stream(seed, "split").permutation(len(y)) < self.held_out(test_share)
        return Sample(x[~is_test], y[~is_test]), Sample(x[is_test], y[is_test])


@lru_cache(maxsize=8)
def open_dataset(attachment: Attachment) -> Dataset:
    table = np.load(io.BytesIO(attachment.content))
    x, y = table[:, :-1], table[:, -1]
    # One mean step is added to the span, so that n evenly spaced values become j / n.
    levels = np.array([len(np.unique(column)) for column in x.T])
    scaling = Scaling(
        x_offset=x.min(axis=0),
        x_scale=np.ptp(x, axis=0) * levels / (levels - 1),
        y_offset=float(y.min() + np.ptp(y) / 2),
        y_scale=float(np.ptp(y) / 2 / Y_BOUND),
    )
    scaled = np.ascontiguousarray((x - scaling.x_offset) / scaling.x_scale)
    return Dataset(Sample(scaled, (y - scaling.y_offset) / scaling.y_scale), scaling)
