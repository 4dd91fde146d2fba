"""Measurements that give one figure a design, in a column of their own name."""

import json
from collections.abc import Callable
from typing import Any

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.analysis.selection import By, Selection, Source, Where
from specsweep.errors import InputError
from specsweep.measurements import Request
from specsweep.settings import Settings

BESIDE = {
    "trainability": ["haar_value"],
    "expressibility": ["haar_value"],
    "entangling_capability": ["haar_value", "mean_root"],
    "correlation": ["noise_floor"],
}
"""What each figure is to be read against."""


def layout_figures(measured: Measured) -> pl.DataFrame:
    """One row a design, or under random entanglement one a layout."""
    columns = [measured.name, "standard_error", *BESIDE[measured.name]]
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
            pl.mean(*BESIDE[name]),
            layouts=count.cast(pl.Int64),
        )
    )
    return measured.selection.labelled(table, name)


def _function(name: str) -> Callable[..., pl.DataFrame]:
    def diagnostic(
        source: Settings | Source, by: By = None, where: Where = None, **options: Any
    ) -> pl.DataFrame:
        if isinstance(source, Settings):
            return _computed(Request.read(name, options), source)
        if options:
            raise InputError(f"options of {name} apply when it is measured, not to stored results")
        measured = Measured(Selection(source, by, where), name)
        measured.warn()
        return figure_table(measured)

    diagnostic.__name__ = diagnostic.__qualname__ = name
    diagnostic.__doc__ = (
        f"Given `Settings` and options, measure {name} here and now, and return its rows.\n\n"
        "Given results, return the stored figure of each design."
    )
    return diagnostic


def _computed(request: Request, settings: Settings) -> pl.DataFrame:
    from specsweep.training.loop import one_thread
    from specsweep.training.model import Model

    request.check(settings)
    with one_thread():
        return pl.DataFrame(
            request.module.measure(Model.exact(settings), **json.loads(request.options))
        )


trainability = _function("trainability")
expressibility = _function("expressibility")
entangling_capability = _function("entangling_capability")
correlation = _function("correlation")
