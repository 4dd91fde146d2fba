"""How well something known before training orders convergence times across designs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from specsweep.analysis.convergence import POINT
from specsweep.analysis.intervals import (
    among_draws,
    correlation_bounds,
    rank_correlation,
    resamples,
)
from specsweep.analysis.redundancy import log10_share
from specsweep.analysis.study import Study
from specsweep.analysis.summaries import seed_matrix
from specsweep.arrays import Floats, Integers
from specsweep.circuits.noise import WithNoise
from specsweep.errors import InputError
from specsweep.settings import SEEDS, keys_of

COUNTS = ("designs", "designs_left_out", "points", "censored", "out_of_reach", "aliased", "failed")
_FEWEST_POINTS = 3  # for an interval, since two always correlate perfectly
_WIDEST = 0.2  # if the records leave ρ more open than this, there is only its interval
_NUMBERS_AT_ONCE = 2**22
_PREDICTORS = {"redundancy": "redundancy", "frequency": "length"}
_POOLED = {
    *(key for key in keys_of("model") if key not in WithNoise.settings),
    "frequencies",
    "track_frequencies",
}


def with_redundancy(study: Study) -> pl.DataFrame:
    """Each design and target frequency with its log₁₀(R / ΣR), if the design has a series."""
    parts = []
    for (design_id,), rows in (
        study.times.select(*POINT, "length").unique().sort(POINT).group_by("design_id")
    ):
        try:
            shares = log10_share(study.selection.settings[design_id], rows["length"].to_numpy())
        except InputError:
            continue
        parts.append(rows.with_columns(redundancy=np.round(shares, 9)))  # equal designs must tie
    if not parts:
        raise InputError("none of these designs has a Fourier series that can be listed")
    return pl.concat(parts).sort(POINT)


def _medians_by_draw(grid: Floats, draws: Sequence[Integers]) -> Floats:
    """A row for each draw of the grid's columns, and a column for each of its rows."""
    chosen = np.full((len(draws), max(map(len, draws))), -1)  # the last column is for no run
    for row, drawn in zip(chosen, draws, strict=True):
        row[: len(drawn)] = drawn
    padded, parts = np.column_stack([grid, np.full(len(grid), np.nan)]), []
    for some in np.array_split(chosen, 1 + len(grid) * chosen.size // _NUMBERS_AT_ONCE):
        ordered = np.sort(padded.take(some, axis=1))  # NaN goes last
        count = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
        low, high = (np.take_along_axis(ordered, at, -1) for at in ((count - 1) // 2, count // 2))
        parts.append((low + high)[..., 0].T / 2)
    return np.concatenate(parts)


def _correlations(
    times: pl.DataFrame, points: pl.DataFrame, predictors: Mapping[str, str]
) -> pl.DataFrame:
    """Spearman's ρ of median time with columns of `points`, with seeds resampled jointly."""
    times = times.join(points.select(POINT).with_row_index("point"), POINT)
    # Past the shortest budget the order of times is unknown, so all of them tie there.
    late = pl.col("converged").is_null() | (pl.col("converged") > pl.col("budget").min())
    seeds, columns = np.unique(seed_matrix(times.select(SEEDS)), axis=0, return_inverse=True)
    draws = np.arange(len(seeds)), *resamples(seeds)

    def median_times(column: str) -> Floats:
        """A row for each draw of seeds, and a column for each point."""
        grid = np.full((len(points), len(seeds)), np.nan)
        bounded = pl.when(late).then(math.inf).otherwise(column)
        grid[times["point"], columns] = times.select(bounded).to_series()
        return _medians_by_draw(grid, draws)

    earliest, latest = median_times("at_least"), median_times("converged")

    def row(name: str, column: str) -> dict[str, Any]:
        predictor = points[column].to_numpy()
        least, most = correlation_bounds(predictor, earliest, latest)
        rho = low = high = math.nan
        if most[0] - least[0] <= _WIDEST:
            rho = rank_correlation(predictor, latest[0])
        if len(points) >= _FEWEST_POINTS:
            low, high = among_draws(least[0], least[1:]).low, among_draws(most[0], most[1:]).high
        rho, low, high = np.clip([rho, low, high], -1, 1)
        return {"predictor": name, "rho": rho, "ci_low": low, "ci_high": high}

    censored = np.isinf(latest[0])
    table = pl.DataFrame([row(name, column) for name, column in predictors.items()])
    return table.fill_nan(None).with_columns(censored=int(censored.sum()))


def redundancy_table(study: Study) -> pl.DataFrame:
    """Only what redundancy can tell apart is pooled: circuits and target frequencies."""
    study.selection.need_peaks()
    selection, points = study.selection, with_redundancy(study)
    apart = [key for key in study.keys if key not in _POOLED]
    designs, parts = selection.designs, []
    for group in designs.partition_by(apart, maintain_order=True) if apart else [designs]:
        own = points.join(group, "design_id", "semi", maintain_order="left")
        reachable = own.join(study.out_of_reach, POINT, "anti", maintain_order="left")
        kept = reachable.filter(~pl.col("design_id").is_in(study.aliased))
        failed = selection.failures.join(group, "design_id", "semi")["run_id"].n_unique()
        figures = pl.DataFrame({"predictor": list(_PREDICTORS), "censored": 0})
        if len(kept):
            figures = _correlations(study.times, kept, _PREDICTORS)
        parts.append(
            figures.with_columns(
                *(pl.lit(group[key][0], group[key].dtype).alias(key) for key in apart),
                designs=kept["design_id"].n_unique(),
                designs_left_out=len(group) - kept["design_id"].n_unique(),
                points=len(kept),
                out_of_reach=len(own) - len(reachable),
                aliased=len(reachable) - len(kept),
                failed=failed,
            )
        )
    estimates = pl.DataFrame(schema=dict.fromkeys(["rho", "ci_low", "ci_high"], pl.Float64))
    table = pl.concat([estimates, *parts], how="diagonal_relaxed")
    return table.select(*apart, "predictor", *estimates.columns, *COUNTS)
