"""Measurements that give one figure a design, in a column of their own name."""

from collections.abc import Callable
from typing import Any

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import By, Source, Where, select
from specsweep.errors import InputError
from specsweep.measurements import MEASUREMENTS, read_measurement
from specsweep.measurements.measuring import DesignFigure, Subject
from specsweep.settings import Settings
from specsweep.training.loop import one_thread


def beside(name: str) -> tuple[str, ...]:
    kind = MEASUREMENTS[name]
    assert issubclass(kind, DesignFigure)
    return kind.beside


def layout_figures(measured: Measured) -> pl.DataFrame:
    """One row a design, or under random entanglement one a layout."""
    columns = [measured.name, "standard_error", *beside(measured.name)]
    return measured.collect(
        lambda rows: rows.group_by("design_id", "subject_id").agg(pl.first(*columns))
    )


def figure_table(measured: Measured) -> pl.DataFrame:
    """Over random layouts, the mean, with the error that their spread gives."""
    name, count = measured.name, pl.len()
    spread = (pl.col(name).std() / count.sqrt()).fill_null(0)
    table = (
        layout_figures(measured)
        .group_by("design_id")
        .agg(
            pl.mean(name),
            pl.max_horizontal(spread, pl.mean("standard_error")).alias("standard_error"),
            pl.mean(*beside(name)),
            layouts=count.cast(pl.Int64),
        )
    )
    return measured.selection.labelled(table, name)


def _function(name: str) -> Callable[..., pl.DataFrame]:
    def diagnostic(
        source: Settings | Source, by: By = None, where: Where = None, **options: Any
    ) -> pl.DataFrame:
        if isinstance(source, Settings):
            measurement = read_measurement(name, options)
            measurement.check(source.parts)
            with one_thread():
                return pl.DataFrame(measurement.measure(Subject(source.parts)))
        if options:
            raise InputError(f"options of {name} apply when it is measured, not to stored results")
        measured = Measured(select(source, by, where), name)
        measured.warn()
        return figure_table(measured)

    diagnostic.__name__ = diagnostic.__qualname__ = name
    diagnostic.__doc__ = (
        f"Given `Settings` and options, measure {name} here and now, and return its rows.\n\n"
        "Given results, return the stored figure of each design."
    )
    return diagnostic


trainability = _function("trainability")
expressibility = _function("expressibility")
entangling_capability = _function("entangling_capability")
correlation = _function("correlation")
