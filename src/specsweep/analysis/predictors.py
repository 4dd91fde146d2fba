"""How well something known before training orders convergence times across designs."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from specsweep.analysis.convergence import Rule, Study
from specsweep.analysis.intervals import rank_correlation, resampled
from specsweep.analysis.redundancy import log10_share
from specsweep.analysis.selection import Selection, Source, Where
from specsweep.analysis.summaries import seed_matrix
from specsweep.arrays import Floats, Integers
from specsweep.errors import InputError
from specsweep.settings import SEEDS

_POINT = ["design_id", "frequency"]


def with_redundancy(study: Study) -> pl.DataFrame:
    """Each design and target frequency with its log₁₀(R / ΣR), if the design has a series."""
    parts = []
    for (design_id,), rows in (
        study.times.select(*_POINT, "length").unique().sort(_POINT).group_by("design_id")
    ):
        try:
            shares = log10_share(study.selection.settings[design_id], rows["length"].to_numpy())
        except InputError:
            continue
        parts.append(rows.with_columns(redundancy=np.round(shares, 9)))  # equal designs must tie
    if not parts:
        raise InputError("none of these designs has a Fourier series that can be listed")
    return pl.concat(parts).sort(_POINT)


def correlations(study: Study, points: pl.DataFrame, predictors: Mapping[str, str]) -> pl.DataFrame:
    """Spearman's ρ of median time with columns of `points`, with seeds resampled jointly."""
    times = study.times.join(points.select(_POINT).with_row_index("point"), _POINT)
    # Past the shortest budget the order of times is unknown, so all of them tie there.
    late = pl.col("converged").is_null() | (pl.col("converged") > pl.col("budget").min())
    seeds, columns = np.unique(seed_matrix(times.select(SEEDS)), axis=0, return_inverse=True)
    grid = np.full((len(points), len(seeds)), np.nan)
    grid[times["point"], columns] = times.select(
        pl.when(late).then(math.inf).otherwise("converged")
    ).to_series()

    @cache
    def median_times(drawn: bytes) -> Floats:
        ordered = np.sort(grid[:, np.frombuffer(drawn, np.int64)])  # NaN, for no run, goes last
        count, row = np.sum(~np.isnan(ordered), axis=1), np.arange(len(ordered))
        middle: Floats = (ordered[row, (count - 1) // 2] + ordered[row, count // 2]) / 2
        return middle

    def row(name: str, column: str) -> dict[str, Any]:
        predictor = points[column].to_numpy()

        def statistic(drawn: Integers) -> float:
            return rank_correlation(predictor, median_times(drawn.astype(np.int64).tobytes()))

        rho, low, high = np.clip(resampled(statistic, seeds), -1, 1)
        return {"predictor": name, "rho": rho, "ci_low": low, "ci_high": high}

    selection = study.selection
    censored = np.isinf(median_times(np.arange(len(seeds), dtype=np.int64).tobytes()))
    return (
        pl.DataFrame([row(name, column) for name, column in predictors.items()])
        .fill_nan(None)
        .with_columns(
            designs=points["design_id"].n_unique(),
            designs_left_out=len(selection.designs) - points["design_id"].n_unique(),
            points=len(points),
            censored=int(censored.sum()),
            failed=selection.failures["run_id"].n_unique(),
        )
    )


def redundancy_table(study: Study) -> pl.DataFrame:
    predictors = {"redundancy": "redundancy", "frequency": "length"}
    return correlations(study, with_redundancy(study), predictors)


def redundancy_correlation(
    results: Source, where: Where = None, *, best: str | None = None, **rule: Any
) -> pl.DataFrame:
    """The rank correlation of median convergence time with R / ΣR, and with frequency alone."""
    return redundancy_table(Study(Selection(results, None, where), Rule(**rule), best))
