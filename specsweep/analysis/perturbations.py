"""Summaries of the `robustness` measurement."""

import math
from collections.abc import Sequence

import polars as pl

from specsweep import values
from specsweep.analysis.measured import Measured
from specsweep.analysis.study import Study
from specsweep.analysis.summaries import finite_or_null, medians
from specsweep.errors import InputError
from specsweep.settings import SEEDS

_USUAL_DELTAS = (1.0, 3.0)
HALF = ["half_delta", "half_delta_low", "half_delta_high"]


def half_deltas(rows: pl.LazyFrame) -> pl.LazyFrame:
    """For each run and frequency, where `aligned` first falls to ½: linear between measured δ.

    Infinite if that is past the largest δ, and null where the trained coefficient vanishes.
    """
    delta, aligned = pl.col("delta"), pl.col("aligned")
    before, above = delta.shift(fill_value=0), aligned.shift(fill_value=1)
    crossing = before + (delta - before) * (above - 0.5) / (above - aligned)
    first = crossing.filter(aligned <= 0.5).first().fill_null(math.inf)
    return (
        rows.sort("delta")
        .group_by("design_id", *SEEDS, "frequency")
        .agg(
            pl.first("relative_error", "retained_floor"),
            half_delta=pl.when(aligned.count() > 0).then(first),
        )
    )


def _chosen(measured: Sequence[float], asked: Sequence[float] | None) -> list[float]:
    if not asked:
        return [min(measured, key=lambda delta: abs(delta - usual)) for usual in _USUAL_DELTAS]
    if absent := [delta for delta in asked if delta not in measured]:
        raise InputError(
            f"delta {values.as_text(absent[0])} was not measured; choose from "
            f"{values.as_text(measured)}, or add it to the job's deltas"
        )
    return list(map(float, asked))


def robustness_table(
    measured: Measured, deltas: Sequence[float] | None, study: Study
) -> pl.DataFrame:
    """With a half δ past the largest measured as infinity."""
    keys = ["design_id", "frequency"]
    chosen = _chosen(measured.options["deltas"], deltas)

    def summed_up(rows: pl.LazyFrame) -> pl.LazyFrame:
        rows = rows.cache()  # so that each file is read once
        at_chosen = rows.filter(pl.col("delta").is_in(chosen))
        at_chosen = at_chosen.select(*keys, *SEEDS, "delta", "aligned", "retained")
        return at_chosen.join(half_deltas(rows), [*keys, *SEEDS], nulls_equal=True)

    rows = measured.collect(summed_up).sort(*keys, *SEEDS)
    runs = rows.filter(delta=chosen[0])
    learnt = (pl.col("relative_error") <= study.rule.tolerance).sum().cast(pl.Int64)
    table = (
        runs.group_by(keys)
        .agg(runs=pl.len().cast(pl.Int64), learnt=learnt, floor=pl.median("retained_floor"))
        .with_columns(never_learnt=2 * pl.col("learnt") <= pl.col("runs"))
        .join(medians(runs, keys, pl.col("half_delta"), HALF), keys)
    )
    aligned, retained = (
        medians(rows, [*keys, "delta"], pl.col(name), [name, f"{name}_low", f"{name}_high"])
        for name in ("aligned", "retained")
    )
    table = table.join(aligned, keys).join(retained, [*keys, "delta"]).sort(*keys, "delta")
    lost = study.out_of_reach.with_columns(lost=True)
    table = table.join(lost, keys, "left", maintain_order="left").select(
        pl.exclude("floor", "lost"),
        retained_floor="floor",
        out_of_reach=pl.when("lost").then("runs").otherwise(0),
        aliased=pl.col("design_id").is_in(study.aliased),
    )
    return measured.selection.labelled(table, measured.name)


def for_files(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(finite_or_null(*HALF))
