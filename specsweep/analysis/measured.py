"""Read a measurement for chosen runs, without ever mixing its options or versions of its code."""

import json
from collections.abc import Callable
from typing import Any

import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.attachments import Name
from specsweep.errors import Caution, InputError
from specsweep.measurements import kind_of
from specsweep.measurements.own_measurement import OwnMeasurement
from specsweep.settings import SEEDS
from specsweep.values import as_label


class Measured:
    """Of several sets of options, the one in `where` is used, or else the one most runs have."""

    def __init__(self, selection: Selection, name: str) -> None:
        self.selection, self.name, self.kind = selection, name, kind_of(name)
        self._sets = selection.results.option_sets(name, selection.run_ids)
        self.options_id = selection.options_id or max(self._sets, key=lambda k: len(self._sets[k]))
        if self.options_id not in self._sets:
            raise InputError(
                f"no {name} has options={self.options_id}; there are {', '.join(self._sets)}"
            )
        self.run_ids = self._sets[self.options_id]
        if self.kind is OwnMeasurement and not selection.options_id:
            self._refuse_to_choose_a_version()

    def _label(self, column: str, options_id: str) -> str:
        rows = self.selection.results.scan(self.name, self._sets[options_id][:1], options_id)
        return str(rows.select(pl.col(column).first()).collect().item() or "{}")

    def _options_text(self, options_id: str) -> str:
        return self._label("options", options_id)

    def _refuse_to_choose_a_version(self) -> None:
        functions = {key: self._label("function", key) for key in self._sets}
        if len({Name.read(function).digest for function in functions.values()}) > 1:
            listed = "; ".join(
                f"{key} is {self._options_text(key)} by {as_label(function)}"
                for key, function in functions.items()
            )
            raise InputError(
                f"{self.name} was taken with different options by different versions of its "
                f"function; choose one with --where options=ID: {listed}"
            )

    def collect(self, query: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda x: x) -> pl.DataFrame:
        """The query sees whole files, with `design_id` and any run's seeds joined on."""
        about = self.selection.runs.lazy().select("run_id", "design_id", *SEEDS)

        def labelled(rows: pl.LazyFrame) -> pl.LazyFrame:
            if self.kind.scope != "design":
                rows = rows.join(about, "run_id", maintain_order="left")
            return query(rows.drop("options"))

        rows = self.selection.collect(self.name, labelled, self.run_ids, self.options_id)
        if "function" not in rows.columns:
            return rows
        if len({Name.read(function).digest for function in rows["function"].unique()}) > 1:
            raise InputError(
                f"these runs have {self.name} from different versions of its function; "
                f"`specsweep measure DIR FILE.py:{self.name}` redoes the older ones"
            )
        return rows.drop("function")

    @property
    def options(self) -> dict[str, Any]:
        return dict(json.loads(self._options_text(self.options_id)))

    @property
    def notes(self) -> list[str]:
        """What a reader must know about rows that are out of date, or were left out."""
        notes = self.selection.results.outdated_notes(self.name, self.run_ids)
        if self.kind is OwnMeasurement:
            function = as_label(self._label("function", self.options_id))
            notes.append(f"Measured by {function}, with {self._options_text(self.options_id)}.")
        if lacking := len(self.selection.runs) - len(self.run_ids):
            notes.append(
                Caution(f"{lacking:,} of these runs have no {self.name} with the options used.")
            )
        if others := [key for key in self._sets if key != self.options_id]:
            listed = "; ".join(f"{key} is {self._options_text(key)}" for key in others)
            notes.append(
                Caution(
                    f"Only options={self.options_id} is used, which is "
                    f"{self._options_text(self.options_id)}. "
                    f"Choose another with --where options=ID: {listed}."
                )
            )
        return notes
