"""A summary of any measurement that has no table of its own, such as a user's."""

import polars as pl

from specsweep.analysis.measured import Measured
from specsweep.analysis.summaries import count_of, medians
from specsweep.settings import SEEDS


def _labels(rows: pl.DataFrame, columns: list[str], owner: str) -> list[str] | None:
    """The first columns, as many as it takes to tell one run's rows apart."""
    for count in range(len(columns)):
        if not rows.select(owner, *columns[:count]).is_duplicated().any():
            return columns[:count]
    return None


def summary_table(measured: Measured) -> tuple[pl.DataFrame, list[str], list[str]]:
    """Medians over seeds, with the columns that label its rows and those that hold figures."""
    rows, owner = measured.collect(), "run_id"
    if measured.kind.scope == "design":  # its random layouts take the place of seeds
        owner = "subject_id"
        rows = rows.with_columns(pl.col(owner).rank("dense").alias(seed) for seed in SEEDS)
    own = [name for name in rows.columns if name not in (owner, "design_id", *SEEDS)]
    own = [name for name in own if not rows.schema[name].is_nested()]
    ours = {f"{name}_{end}" for name in own for end in ("low", "high", "runs")}
    taken = {*measured.selection.keys, "runs", "failed", "row", *ours}.intersection(own)
    rows = rows.rename({name: f"measured_{name}" for name in taken})
    own = [f"measured_{name}" if name in taken else name for name in own]

    labels = _labels(rows, own, owner)
    if labels is None:
        rows, labels = rows.with_columns(row=pl.int_range(pl.len()).over(owner)), ["row"]
    others = (name for name in own if name not in labels)
    figures = [
        name for name in others if rows.schema[name].is_numeric() or rows.schema[name] == pl.Boolean
    ]
    keys = ["design_id", *labels]
    table = rows.group_by(keys, maintain_order=True).agg(runs=pl.len().cast(pl.Int64))
    for name in figures:
        estimates = medians(rows, keys, pl.col(name), [name, f"{name}_low", f"{name}_high"])
        table = table.hstack(estimates.drop(keys))
        present = count_of(pl.col(name).cast(pl.Float64).is_not_nan()).alias(f"{name}_runs")
        counts = rows.group_by(keys, maintain_order=True).agg(present).drop(keys)
        if (counts.to_series() < table["runs"]).any():
            table = table.hstack(counts)
    return measured.selection.labelled(table, measured.name), labels, figures
