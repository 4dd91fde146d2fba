"""Summaries of the `coefficients` measurement."""

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.analysis.summaries import medians
from specsweep.settings import SEEDS

FIGURES = ("power", "coefficient_rho", "gradient_rho", "log10_margin")


def run_figures(rows: pl.LazyFrame) -> pl.LazyFrame:
    """For each run and stage: Σ|c|², how c and its gradient follow R, and Theorem 1's margin.

    Values below the numerical floor are noise, and stay out of correlations and margins.
    """
    squared, counts = pl.col("re") ** 2 + pl.col("im") ** 2, pl.col("log10_redundancy").round(9)

    def follows_redundancy(size: pl.Expr, noise: str) -> pl.Expr:
        kept = (pl.col("omega") >= 0) & ~pl.col(noise)
        return pl.corr(size.filter(kept), counts.filter(kept), method="spearman").fill_nan(None)

    resolved = (pl.col("loss").sqrt() > pl.col("floor")) & ~pl.col("gradient_below_floor")
    margin = pl.col("log10_bound") - pl.col("loss_gradient").log10()
    return rows.group_by("design_id", *SEEDS, "epoch").agg(
        power=squared.sum(),
        coefficient_rho=follows_redundancy(squared, "below_floor"),
        gradient_rho=follows_redundancy(pl.col("gradient_norm"), "gradient_below_floor"),
        log10_margin=margin.filter(resolved).min(),
        below_floor=pl.col("below_floor").mean(),
    )


def coefficients_table(measured: Measured) -> pl.DataFrame:
    keys = ["design_id", "epoch"]
    runs = measured.collect(run_figures).sort(*keys, *SEEDS)
    table = runs.group_by(keys).agg(pl.len().cast(pl.Int64).alias("runs"), pl.median("below_floor"))
    for name in FIGURES:
        names = [name, f"{name}_low", f"{name}_high"]
        table = table.join(medians(runs, keys, pl.col(name), names), keys)
    return measured.selection.labelled(table.sort(keys), measured.name)
