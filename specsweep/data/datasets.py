"""A user's data, scaled into the range that circuits work in."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from specsweep import limits, values
from specsweep.arrays import Floats
from specsweep.attachments import Attachment
from specsweep.data.data_files import read_columns
from specsweep.data.fourier import fitting_operator, inseparable, strongest_frequencies
from specsweep.data.frequencies import Frequency, as_vectors, components, from_vector
from specsweep.data.points import Sample, Scaling, Transform, each_row_times
from specsweep.data.sources import DataSource
from specsweep.errors import InputError, Problem, blamed_on
from specsweep.parts import Setting
from specsweep.randomness import stream

Y_BOUND = 0.8  # a circuit reaches ±1 only at isolated parameters
_MOST_FITTED = 200


def attach_dataset(path: str, x_columns: tuple[str, ...], y_column: str) -> Attachment:
    """The content is the numbers alone, so how the file was saved changes no id."""
    file, names = Path(path), [*x_columns, y_column]
    with blamed_on("dataset"):
        if y_column in x_columns:
            raise InputError(f"{y_column} is in both x_columns and y_column")
        table = read_columns(file, names)
        for name, column in zip(names, table.T, strict=True):
            if not 0 < float(column.max()) - float(column.min()) < 1e300:
                raise InputError(
                    f"{file}: column {name} needs values that vary, by less than 1e300"
                )
    buffer = io.BytesIO()
    np.save(buffer, table.astype("<f8"))
    return Attachment.of(file.name, buffer.getvalue())


@dataclass(frozen=True, eq=False)
class ScaledRows:
    everything: Sample
    scaling: Scaling

    @cached_property
    def strongest(self) -> Floats:
        return strongest_frequencies(*self.everything)


@lru_cache(maxsize=8)
def _scaled_rows(attachment: Attachment) -> ScaledRows:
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
    return ScaledRows(Sample(scaled, (y - scaling.y_offset) / scaling.y_scale), scaling)


def _path(value: Any) -> Any:
    if isinstance(value, Attachment):
        return value
    if not isinstance(value, str | os.PathLike):
        raise values.needs("the path of a CSV or Parquet file", value)
    return None if values.is_word(value, "none") else os.fspath(value)


def _column(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise values.needs("a column's name, in quotes if it looks like a number", value)
    return value.strip().casefold()


def _columns(value: Any) -> tuple[str, ...]:
    names = values.list_of(_column, "[time]")([value] if isinstance(value, str) else value)
    if len(set(names)) < len(names) or len(names) > limits.FEATURES:
        raise values.needs(f"up to {limits.FEATURES} different columns", value)
    return names


class Dataset(DataSource):
    size_settings = ("dataset", "track_frequencies")

    dataset: Annotated[
        Attachment,
        Setting(_path, "A CSV or Parquet file, in place of the made-up target.", names_file=True),
    ]
    x_columns: Annotated[
        tuple[str, ...], Setting(_columns, "The columns of its inputs.", in_id=False)
    ] = ("x",)
    y_column: Annotated[str, Setting(_column, "The column of its labels.", in_id=False)] = "y"
    test_share: Annotated[
        float,
        Setting(
            values.share, "The share of its rows held out for `test_loss`, which is null at 0."
        ),
    ] = 0.2

    def conflicts(self) -> Iterator[Problem]:
        if self.n_train < 3:
            yield Problem("leaves fewer than three points to train on; lower it", "test_share")

    def tracking_conflicts(self, tracked: tuple[Frequency, ...], seed: int) -> Iterator[Problem]:
        key, related = "track_frequencies", ("test_share", "dataset")
        if not 1 <= len(self.targets_among(tracked)) <= _MOST_FITTED:
            message = f"a data set needs 1 to {_MOST_FITTED} frequencies other than 0; list them"
            yield Problem(message, key, related=related)
        elif len(confused := inseparable(self.clean_samples(seed)[0].x, as_vectors(tracked))):
            named = values.as_text([k if len(k) > 1 else k[0] for k in confused.tolist()])
            message = (
                f"the {self.n_train} training points cannot separate {named} from each other, "
                "from their aliases or from a constant; track fewer, about a cycle or more apart"
            )
            yield Problem(message, key, related=related)

    @property
    def rows(self) -> ScaledRows:
        return _scaled_rows(self.dataset)

    @property
    def n_features(self) -> int:
        return int(self.rows.everything.x.shape[1])

    @property
    def _n_test(self) -> int:
        return (
            max(1, round(self.test_share * len(self.rows.everything.y))) if self.test_share else 0
        )

    @property
    def n_train(self) -> int:
        return len(self.rows.everything.y) - self._n_test

    @property
    def is_random(self) -> bool:
        return super().is_random or self.test_share > 0

    @property
    def points_along_axis(self) -> int | None:
        return self.n_train if self.n_features == 1 else None

    @property
    def label_bound(self) -> float:
        return Y_BOUND

    @property
    def scaling(self) -> Scaling:
        return self.rows.scaling

    def clean_samples(self, seed: int) -> tuple[Sample, Sample]:
        x, y = self.rows.everything
        is_test = stream(seed, "split").permutation(len(y)) < self._n_test
        return Sample(x[~is_test], y[~is_test]), Sample(x[is_test], y[is_test])

    def spectrum_over(self, x: Floats, frequencies: Floats) -> Transform:
        return partial(each_row_times, matrix=fitting_operator(x, frequencies))

    def usual_frequencies(self) -> tuple[Frequency, ...]:
        vectors = [[0] * self.n_features, *self.rows.strongest.tolist()]
        return tuple(sorted(map(from_vector, vectors)))

    def targets_among(self, tracked: tuple[Frequency, ...]) -> tuple[Frequency, ...]:
        return tuple(k for k in tracked if any(components(k)))
