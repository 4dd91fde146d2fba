"""Read a measurement for chosen runs, without ever mixing its options."""

import json
import warnings
from collections.abc import Callable
from typing import Any

import polars as pl

from specsweep.analysis.selection import Selection
from specsweep.errors import InputError
from specsweep.measurements import MEASUREMENTS, Request
from specsweep.settings import SEEDS


class Measured:
    """Of several sets of options, the one in `where` is used, or else the one most runs have."""

    def __init__(self, selection: Selection, name: str) -> None:
        self.selection, self.name = selection, name
        results = selection.results
        self._sets = results.option_sets(name, selection.run_ids)
        self.options_id = selection.options_id or max(self._sets, key=lambda k: len(self._sets[k]))
        if self.options_id not in self._sets:
            raise InputError(
                f"no {name} has options={self.options_id}; there are {', '.join(self._sets)}"
            )
        self.run_ids = self._sets[self.options_id]
        self.request = self._request(self.options_id)

    def _request(self, options_id: str) -> Request:
        rows = self.selection.results.scan(self.name, self._sets[options_id][:20], options_id)
        return Request(self.name, rows.select(pl.col("options").first()).collect().item() or "{}")

    def collect(self, query: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda x: x) -> pl.DataFrame:
        """The query sees whole files, with `design_id` and any run's seeds joined on."""
        about = self.selection.runs.lazy().select("run_id", "design_id", *SEEDS)

        def labelled(rows: pl.LazyFrame) -> pl.LazyFrame:
            if MEASUREMENTS[self.name] != "design":
                rows = rows.join(about, "run_id", maintain_order="left")
            return query(rows.drop("options"))

        return self.selection.collect(self.name, labelled, self.run_ids, self.options_id)

    @property
    def options(self) -> dict[str, Any]:
        return dict(json.loads(self.request.options))

    def warn(self) -> None:
        """For callers that return a bare frame, which has no place for the notes."""
        for note in self.selection.outdated_notes + self.notes:
            warnings.warn(note, stacklevel=3)

    @property
    def notes(self) -> list[str]:
        """What a reader must know about rows that are out of date, or were left out."""
        notes = self.selection.results.outdated_notes(self.name, self.run_ids)
        if lacking := len(self.selection.runs) - len(self.run_ids):
            notes.append(f"{lacking:,} of these runs have no {self.name} with the options used.")
        if others := [key for key in self._sets if key != self.options_id]:
            listed = "; ".join(f"{key} is {self._request(key).options}" for key in others)
            notes.append(
                f"Only options={self.options_id} is used, which is {self.request.options}. "
                f"Choose another with --where options=ID: {listed}."
            )
        return notes
