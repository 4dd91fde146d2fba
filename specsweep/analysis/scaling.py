"""How convergence time grows with a setting such as the depth: the exponent b in T ∝ setting^b."""

import polars as pl

from specsweep.analysis.bias import WIDEST_BIAS, log_times
from specsweep.analysis.selection import Selection
from specsweep.analysis.study import Study
from specsweep.analysis.summaries import bounded_medians, caveat_counts
from specsweep.errors import InputError
from specsweep.settings import SEEDS

# These change how long a run is watched, and not how it learns.
_NO_AXES = ("epochs", "eval_every")


def can_scale(selection: Selection, key: str) -> bool:
    cells = selection.designs[key].drop_nulls().unique()
    return key not in _NO_AXES and cells.dtype.is_numeric() and (cells > 0).sum() > 1


def scaling_axis(study: Study) -> str:
    selection = study.selection
    named = [key for key in selection.first_keys if key in study.keys][:1]
    possible = [key for key in named or study.keys if can_scale(selection, key)]
    if len(possible) > 1:
        raise InputError(f"say which setting to scale with: --by {' or --by '.join(possible)}")
    if not possible:
        raise InputError(
            "a scaling exponent needs a setting that takes two or more positive values, such as "
            "n_layers" + "".join(f"; {key} does not" for key in named)
        )
    return possible[0]


def _slopes(times: pl.DataFrame, axis: str, series: list[str]) -> pl.DataFrame:
    """Each seed's least-squares slope of ln T on ln axis.

    A slope is a weighted sum of the ln T. So it is least when each time with a positive weight
    is at its earliest and each other at its latest, and most the other way round.
    """
    x, weight, run = pl.col(axis).log(), pl.col("weight"), [*series, *SEEDS]
    centred = x - x.mean()
    count = pl.col(axis).n_unique().over(series)

    def total(if_positive: str, if_negative: str) -> pl.Expr:
        time = pl.when(weight > 1e-12).then(if_positive).when(weight < -1e-12).then(if_negative)
        terms = weight * time.otherwise(0)
        return pl.when(terms.null_count() == 0).then(terms.sum())

    return (
        times.filter(count > 1, pl.len().over(run) == count)
        .with_columns(weight=(centred / (centred**2).sum()).over(run))
        .group_by(run, maintain_order=True)
        .agg(
            pl.any("out_of_reach", "aliased"),
            value=total("value", "value"),
            low=total("low", "high"),
            high=total("high", "low"),
            smallest=pl.min(axis),
            largest=pl.max(axis),
            values=pl.len().cast(pl.Int64),
        )
    )


def scaling_table(study: Study, axis: str) -> pl.DataFrame:
    """One row for each target frequency and each combination of the other settings."""
    selection = study.selection
    selection.need_peaks()
    series = [*(key for key in study.keys if key != axis), "frequency"]
    positive = selection.designs.filter(pl.col(axis) > 0)
    slopes = _slopes(
        positive.join(log_times(study.times), "design_id", maintain_order="left_right"),
        axis,
        series,
    )
    if slopes.is_empty():
        raise InputError(f"no two designs differ in {axis} alone and share a seed")
    counts = slopes.group_by(series, maintain_order=True).agg(
        pl.first("smallest", "largest", "values"), seeds=pl.len().cast(pl.Int64), **caveat_counts()
    )
    return counts.hstack(bounded_medians(slopes, series, "exponent", WIDEST_BIAS).drop(series))
