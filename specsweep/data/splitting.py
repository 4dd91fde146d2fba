"""A table's rows as training sees them: split, scaled, and searched for peaks."""

import io
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from specsweep.arrays import Floats, Integers
from specsweep.attachments import Attachment
from specsweep.data.points import Sample, Scaling
from specsweep.errors import InputError, Problem

if TYPE_CHECKING:
    from specsweep.data.peaks.search import Structure

type Ends = tuple[float, float]


def encoded(table: Floats) -> bytes:
    """The numbers alone, so that how they were saved changes no id."""
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(table, "<f8"))
    return buffer.getvalue()


def decoded(attachment: Attachment) -> Floats:
    return np.asarray(np.load(io.BytesIO(attachment.content)))


def _levels(x: Floats) -> Integers:
    return np.array([len(np.unique(column)) for column in x.T])


def _spans(x: Floats) -> Floats:
    """One mean step is added to the range, so that n evenly spaced values become j / n."""
    levels = _levels(x)
    return np.asarray(np.ptp(x, axis=0) * levels / (levels - 1))


def _whole_rows(x: Floats) -> np.ndarray:
    """Each row as one value, which sorts far faster."""
    return np.ascontiguousarray(x).view(f"V{8 * x.shape[1]}").ravel()


def shared_rows(x: Floats, others: Floats) -> Integers:
    """Which rows of `others` are rows of x too."""
    near = x[np.isin(x[:, 0], others[:, 0])]
    return np.flatnonzero(np.isin(_whole_rows(others), _whole_rows(near)))


@dataclass(frozen=True, eq=False)
class Rows:
    """A random split draws from `pool`. Any other has put its test rows in `held_out`."""

    pool: Sample
    held_out: Sample
    scaling: Scaling
    spans: Floats  # of the pool's x, as the circuit gets it
    written_range: Ends  # of the pool's labels, before scaling

    @classmethod
    def of(cls, pool: Floats, held_out: Floats, *, scales_x: bool, ends: Ends | None) -> Rows:
        """From tables with the label last. Nothing here depends on the rows held out.

        The labels' range is mapped to `ends`, if those are given.
        """
        x, y = pool[:, :-1], pool[:, -1]
        scaling, spans = Scaling.none(x.shape[1]), _spans(x)
        if scales_x:
            scaling, spans = Scaling(x.min(axis=0), spans), np.ones(len(spans))
        if ends:
            size = float(np.ptp(y)) / (ends[1] - ends[0])
            offset = float(y.min() + np.ptp(y) / 2) - size * sum(ends) / 2
            scaling = scaling._replace(y_offset=offset, y_scale=size)

        def scaled(table: Floats) -> Sample:
            x = np.ascontiguousarray((table[:, :-1] - scaling.x_offset) / scaling.x_scale)
            return Sample(x, (table[:, -1] - scaling.y_offset) / scaling.y_scale)

        return cls(scaled(pool), scaled(held_out), scaling, spans, (float(y.min()), float(y.max())))

    @cached_property
    def label_range(self) -> Ends:
        return float(self.pool.y.min()), float(self.pool.y.max())

    @cached_property
    def has_two_labels(self) -> bool:
        labels = np.append(self.pool.y, self.held_out.y)
        return bool(np.isin(labels, self.label_range).all())

    @cached_property
    def has_other_test_classes(self) -> bool:
        trains_two = bool(np.isin(self.pool.y, self.label_range).all())
        return trains_two and not self.has_two_labels and len(np.unique(self.held_out.y)) <= 2

    @cached_property
    def points(self) -> Integers:
        """For each row of the pool, the number of its x among the distinct ones, in their order."""
        x = self.pool.x
        if any(len(np.unique(column)) == len(x) for column in x.T):
            return np.arange(len(x))
        _, firsts, inverse = np.unique(_whole_rows(x), return_index=True, return_inverse=True)
        return np.asarray(np.argsort(np.argsort(firsts))[inverse])

    @cached_property
    def n_points(self) -> int:
        return int(self.points.max()) + 1

    @cached_property
    def structure(self) -> Structure:
        """With frequencies in cycles for each unit of x as the circuit gets it."""
        from specsweep.data.peaks.search import structure_of  # SciPy is slow to import

        x, y = self.pool
        found = structure_of((x - x.min(axis=0)) / self.spans, y)
        digits = np.vectorize(lambda cycles: float(f"{cycles:.8g}"), otypes=[float])
        return found._replace(
            frequencies=digits(found.frequencies / self.spans),
            untracked=found.untracked / self.spans,
        )


@lru_cache(maxsize=8)
def rows_of(
    dataset: Attachment,
    test: Attachment | None,
    end_share: float,
    scales_x: bool,
    ends: Ends | None,
) -> Rows:
    """The rows held out are those of `test`, or else a share at the end of the first feature."""
    pool = decoded(dataset)
    held_out = pool[:0]
    if test:
        held_out = decoded(test)
        if held_out.shape[1] != pool.shape[1]:
            raise InputError(Problem("needs as many features as dataset", "test_dataset"))
        if count := len(shared_rows(pool[:, :-1], held_out[:, :-1])):
            message = f"{count:,} of its rows have an x that dataset has too, and so test nothing"
            raise InputError(Problem(f"{message}; remove them from one file", "test_dataset"))
    elif end_share:
        is_late = pool[:, 0] >= np.sort(pool[:, 0])[-max(1, round(end_share * len(pool)))]
        pool, held_out = pool[~is_late], pool[is_late]
        if len(pool) < 3 or not np.ptp(pool, axis=0).all():
            message = "leaves too little to train on: each column must still vary; lower it"
            raise InputError(Problem(message, "test_share", related=("split",)))
    return Rows.of(pool, held_out, scales_x=scales_x, ends=ends)
