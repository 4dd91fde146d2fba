"""Measurements that give one figure a design, in a column of their own name."""

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.measurements import MEASUREMENTS
from specsweep.measurements.measuring import DesignFigure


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
