"""Stored fits in the names, dates and units of the data's own columns."""

from collections.abc import Iterable

import polars as pl

from specsweep.analysis.selection import Selection

MILLISECONDS_A_DAY = 86_400_000


def in_data_units(fits: pl.LazyFrame, runs: pl.DataFrame) -> pl.LazyFrame:
    """With `design_id` and `seed` joined on."""
    about = runs.select("run_id", "design_id", "seed", "x_offset", "x_scale", "y_offset", "y_scale")

    def unscaled(name: str, feature: int) -> pl.Expr:
        offset, scale = (
            pl.col(f"x_{k}").list.get(feature, null_on_oob=True) for k in ("offset", "scale")
        )
        return pl.col(name) * scale + offset

    return fits.join(about.lazy(), "run_id", maintain_order="left").with_columns(
        unscaled("x", 0),
        unscaled("x_2", 1),
        pl.col("model", "target") * pl.col("y_scale") + pl.col("y_offset"),
    )


def _either(names: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(names))


def column_title(selection: Selection, place: int) -> str:
    """Of a feature, or at −1 of the label."""
    runs = [selection.settings[design_id] for design_id in selection.designs["design_id"]]
    if place == -1:
        return _either(run.parts.data.column_names[-1] if run.dataset else "output" for run in runs)
    return _either(run.parts.data.column_names[place] for run in runs)


def are_dates(selection: Selection, place: int) -> bool:
    return all(run.parts.data.date_patterns[place] for run in selection.settings.values())
