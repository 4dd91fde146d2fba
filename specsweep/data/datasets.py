"""A user's data set: the settings that say how it is read, split and scaled."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from specsweep import values
from specsweep.attachments import Attachment
from specsweep.data.points import Classes, Sample
from specsweep.data.reading.recipe import (
    USUAL_COLUMNS,
    Column,
    Recipe,
    read_column,
    read_columns,
    read_date_format,
    read_markers,
)
from specsweep.data.splitting import Ends, Rows, encoded, rows_of
from specsweep.data.tabulated import Tabulated
from specsweep.errors import InputError, Problem, blamed_on
from specsweep.parts import Setting
from specsweep.randomness import stream

USUAL_ENDS = -0.8, 0.8  # a circuit reaches ±1 only at isolated parameters
_VALIDATION_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class InMemory:
    """A frame or arrays, made fit to be a setting's value: hashable, and short to print."""

    content: Any

    def __str__(self) -> str:
        return "frame" if hasattr(self.content, "columns") else "arrays"


def is_in_memory(value: Any) -> bool:
    if isinstance(value, tuple | list) and len(value) == 2:
        x, y = value
        is_label = hasattr(y, "__len__") and not isinstance(y, str | tuple) and len(np.shape(y))
        return bool(is_label and hasattr(x, "__len__") and np.size(y) == np.shape(y)[0])
    return isinstance(value, np.ndarray) or (hasattr(value, "columns") and hasattr(value, "shape"))


def _source(value: Any) -> Any:
    if isinstance(value, Attachment | InMemory):
        return value
    if is_in_memory(value):
        return InMemory(value)
    if not isinstance(value, str | os.PathLike):
        raise values.needs(
            "the path of a data file, a frame, or a pair (x, y) of arrays with one label a row",
            value,
        )
    return None if values.is_word(value, "none") else os.fspath(value)


def attach_dataset(source: str | InMemory, key: str, recipe: Recipe) -> Attachment:
    """`key` is `dataset` or `test_dataset`."""
    from specsweep.data.reading.numeric_table import read_table  # workers need none of it

    trains, given = key == "dataset", source.content if isinstance(source, InMemory) else source
    with blamed_on(key):
        table = read_table(given, str(source), recipe, fewest=4 if trains else 1)
        with np.errstate(over="ignore"):
            ranges = np.ptp(table.numbers, axis=0)
        for name, width in zip(table.names, ranges, strict=True):
            if trains and not width:
                raise InputError(f"{source}: column {name} needs values that vary")
            if width > 1e300:
                raise InputError(f"{source}: column {name} spans more than 1e300")
    details = {"names": table.names, "date_patterns": table.date_patterns, "notes": table.notes}
    if table.classes:
        details["classes"] = list(table.classes)
    return Attachment.of(Path(str(source)).name, encoded(table.numbers), details)


def _in_reading(read: values.Reader[Any], help: str) -> Setting:
    return Setting(read, help, in_id=False)


class Dataset(Tabulated):
    size_settings = ("dataset", "track_frequencies")

    fitted_ends: Ends | None = None
    dataset: Annotated[
        Attachment,
        Setting(_source, "A data file, in place of the made-up target.", names_file=True),
    ]
    x_columns: Annotated[
        tuple[Column, ...],
        _in_reading(
            read_columns,
            "The data set's input columns: names, positions from 0 (from the end if negative), or "
            "ranges such as `0..9`.",
        ),
    ] = USUAL_COLUMNS[0]
    y_column: Annotated[
        Column,
        _in_reading(
            read_column,
            "The data set's column of labels. A range such as `jan..dec` spreads each row's values "
            "evenly over a step of x.",
        ),
    ] = USUAL_COLUMNS[1]
    missing: Annotated[
        str,
        _in_reading(values.name(["refuse", "drop"]), "`refuse` or `drop` rows that lack a value."),
    ] = "refuse"
    missing_values: Annotated[
        tuple[str, ...] | None,
        _in_reading(read_markers, "What else marks a missing value, such as [-99.99]."),
    ] = None
    date_format: Annotated[
        str,
        _in_reading(
            read_date_format,
            'A strptime pattern such as `"%d/%m/%Y"`, or `none` for plain numbers. `auto` reads '
            "ISO dates and whatever else is not ambiguous.",
        ),
    ] = "auto"
    decimal: Annotated[
        str,
        _in_reading(
            values.name(["auto", "point", "comma"]),
            "`point` or `comma`, if the file leaves it open. The other mark separates thousands.",
        ),
    ] = "auto"
    outliers: Annotated[
        str,
        _in_reading(
            values.name(["refuse", "keep"]), "`refuse` or `keep` values far from all the others."
        ),
    ] = "refuse"
    split: Annotated[
        str,
        Setting(
            values.name(["random", "end"]),
            "Which rows are held out: `random`, or at the `end` of the first feature.",
        ),
    ] = "random"
    test_share: Annotated[
        float,
        Setting(
            values.share,
            "The share of the data set's rows held out for `test_loss`, which is null at 0.",
        ),
    ] = 0.2
    test_dataset: Annotated[
        Attachment | None,
        Setting(
            _source,
            "A file of test rows, read with the same settings, in place of a split.",
            names_file=True,
        ),
    ] = None
    scaling: Annotated[
        str,
        Setting(
            values.name(["range", "none"]),
            "`range` maps x to [0, 1) and y to [−0.8, 0.8]. `none` hands them over as they are.",
        ),
    ] = "range"

    def idle(self) -> Iterator[str]:
        if self.test_dataset:
            yield "test_share"
        if self.test_dataset or not self.test_share:
            yield "split"

    def conflicts(self) -> Iterator[Problem]:
        if self.rows.n_points - self._n_drawn < (3 if self.rows.n_points > 3 else 1):
            yield Problem("leaves fewer than three points to train on; lower it", "test_share")
        if self.test_dataset and self.rows.has_other_test_classes:
            own = " and ".join(map(values.as_text, self.rows.written_range))
            yield Problem(f"has a label that is not one of dataset's two, {own}", "test_dataset")
        if self.test_dataset and self.test_dataset.details and self.dataset.details:
            own, tests = (each.details["names"] for each in (self.dataset, self.test_dataset))
            if own != tests and sorted(own) == sorted(tests):
                message = f"has its columns in another order ({', '.join(tests)}) than dataset"
                yield Problem(f"{message}; give x_columns by name", "test_dataset")
            patterns = (each.details["date_patterns"] for each in (self.dataset, self.test_dataset))
            if any(bool(one) != bool(other) for one, other in zip(*patterns, strict=True)):
                yield Problem("needs dates in the columns where dataset has them", "test_dataset")

    @property
    def rows(self) -> Rows:
        end_share = self.test_share if self.split == "end" and not self.test_dataset else 0
        scales = self.scaling == "range"
        ends = self.fitted_ends or (USUAL_ENDS if scales else None)
        return rows_of(self.dataset, self.test_dataset, end_share, scales, ends)

    def fitted_to(self, output_range: Ends, *, to_the_ends: bool) -> Self:
        low, high = output_range
        if not 0 < high - low < math.inf:
            return self
        if to_the_ends:
            return replace(self, fitted_ends=output_range)
        first, last = USUAL_ENDS if self.scaling == "range" else self.rows.label_range
        stay = self.scaling == "none" and not self.rows.has_two_labels
        if stay or low <= first < last <= high:
            return self
        least, most = ((low + high + end * (high - low)) / 2 for end in USUAL_ENDS)
        return replace(self, fitted_ends=(least, most))

    @property
    def classes(self) -> Classes | None:
        if not self.rows.has_two_labels:
            return None
        low, high = self.rows.label_range
        first, second = self.dataset.details.get("classes") or self.rows.written_range
        return Classes((first, second), low, high)

    @property
    def _n_drawn(self) -> int:
        """The distinct points that a random split holds out, each with all of its rows."""
        if self.test_dataset or self.split == "end" or not self.test_share:
            return 0
        return max(1, round(self.test_share * self.rows.n_points))

    def training_rows(self, seed: int) -> np.ndarray:
        drawn = stream(seed, "split").permutation(self.rows.n_points) < self._n_drawn
        return ~drawn[self.rows.points]

    def clean_samples(self, seed: int) -> tuple[Sample, Sample]:
        train, test = super().clean_samples(seed)
        if not self.validating:
            return train, test
        x, y = train
        if self.tested == "beyond":
            order = x[:, 0]
        else:
            places = stream(seed, "validation").permutation(self.rows.n_points)
            order = places[self.rows.points[self.training_rows(seed)]]
        is_held = order >= np.quantile(np.unique(order), 1 - _VALIDATION_SHARE)
        return Sample(x[~is_held], y[~is_held]), Sample(x[is_held], y[is_held])

    @property
    def n_train(self) -> int:
        """Where points repeat, a seed has somewhat more or fewer."""
        count = len(self.rows.pool.y) * (1 - self._n_drawn / self.rows.n_points)
        return round(count * (1 - _VALIDATION_SHARE) if self.validating else count)

    @property
    def is_random(self) -> bool:
        return super().is_random or self._n_drawn > 0 or self.validating

    @property
    def tested(self) -> str | None:
        if not len(self.rows.held_out.y):
            return "between" if self._n_drawn else None
        is_beyond = self.rows.held_out.x[:, 0].min() > self.rows.pool.x[:, 0].max()
        return "beyond" if is_beyond else "another file"

    @property
    def column_names(self) -> list[str]:
        stated = [str(column) for column in (*self.x_columns, self.y_column)]
        return list(self.dataset.details.get("names", stated))

    @property
    def date_patterns(self) -> list[str | None]:
        return list(self.dataset.details.get("date_patterns", super().date_patterns))

    @property
    def notes(self) -> list[str]:
        files = filter(None, (self.dataset, self.test_dataset))
        return [f"{file.label}: {note}" for file in files for note in file.details.get("notes", ())]
