"""One figure for spectral bias, and comparisons between designs, both honest under censoring.

A censored time is only known to lie between the epochs that the run lasted and infinity, so every
quantity here is a pair of bounds, `low` and `high`, which agree when nothing is censored.
"""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from specsweep.analysis.convergence import Rule, Study
from specsweep.analysis.selection import By, Selection, Source, Where, by_setting
from specsweep.analysis.summaries import bounded_medians, grouped_rows
from specsweep.errors import InputError
from specsweep.settings import SEEDS
from specsweep.values import as_label

_LOW, _HIGH = pl.col("low"), pl.col("high")


def log_times(times: pl.DataFrame) -> pl.DataFrame:
    """Bounds on ln T for each run and frequency. Epoch 0 counts as the first record after it."""
    shortest = pl.col("eval_every").fill_null(1)
    return times.select(
        "design_id",
        *SEEDS,
        "frequency",
        "length",
        low=pl.max_horizontal("at_least", shortest).log(),
        high=pl.max_horizontal(pl.col("converged").cast(float).fill_null(math.inf), shortest).log(),
    )


def run_biases(times: pl.DataFrame) -> pl.DataFrame:
    """Bounds on each run's α in T ∝ k^α, between its lowest and highest target frequency."""
    span = (pl.col("length").last() / pl.col("length").first()).log()
    return (
        log_times(times)
        .sort("design_id", *SEEDS, "frequency")
        .filter(pl.col("length").n_unique().over("design_id", *SEEDS) > 1)
        .group_by("design_id", *SEEDS, maintain_order=True)
        .agg(low=(_LOW.last() - _HIGH.first()) / span, high=(_HIGH.last() - _LOW.first()) / span)
    )


def bias_table(study: Study) -> pl.DataFrame:
    biases = run_biases(study.times)
    if biases.is_empty():
        raise InputError("spectral bias needs runs with target frequencies of two or more sizes")
    counts = biases.group_by("design_id").agg(
        runs=pl.len().cast(pl.Int64), censored=(_LOW != _HIGH).sum().cast(pl.Int64)
    )
    estimates = bounded_medians(biases, ["design_id"], "bias")
    return study.selection.labelled(counts.join(estimates, "design_id"))


def references(study: Study, against: Mapping[str, Any] | None) -> pl.DataFrame:
    """Each `design_id` beside the `reference_id` that it is compared with."""
    selection = study.selection
    designs = selection.designs
    if against:
        wanted = {k: selection.cells(k, v) for k, v in by_setting("against", against).items()}
        if unknown := [key for key in wanted if key not in selection.keys]:
            raise InputError(
                f"against {unknown[0]}: needs a setting that varies among these runs "
                f"({', '.join(selection.keys) or 'none does'})"
            )
        bases = designs.filter(pl.col(key).is_in(cells) for key, cells in wanted.items())
        if bases.is_empty():
            present = (
                f"{key}={','.join(map(as_label, designs[key].drop_nulls().unique()))}"
                for key in wanted
            )
            raise InputError(
                f"against: no design has those values; there are {' and '.join(present)}"
            )
        held = [key for key in selection.keys if key not in wanted and key != study.best]
    else:  # the design nearest to the defaults
        nearest = min(designs["design_id"], key=lambda d: _departure_count(selection, d))
        bases, held = designs.filter(design_id=nearest), []
    # A setting without effect on one side matches any value on the other.
    same = (pl.col(key).eq(pl.col(f"{key}_right")).fill_null(True) for key in held)
    pairs = (
        designs.join(bases, how="cross", maintain_order="left_right")
        .filter(~pl.col("design_id").is_in(bases["design_id"].implode()), *same)
        .select("design_id", reference_id="design_id_right")
    )
    if pairs.is_empty():
        raise InputError(
            "no two designs to compare; a comparison needs a setting that varies, and a design "
            "that has the values in --against and otherwise equals another"
        )
    return pairs


def _departure_count(selection: Selection, design_id: str) -> int:
    return len(selection.settings[design_id].departures.keys() - set(SEEDS))


def paired(bounds: pl.DataFrame, pairs: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Bounds on design minus reference, for the runs that have the same seeds in both."""
    ours, theirs = (pl.col("design_id"), pl.col("reference_id"))
    shared = [key for key in SEEDS if not bounds[key].has_nulls()]
    reference = bounds.with_columns(reference_id=ours).drop("design_id")
    same = (pl.col(k).eq(pl.col(f"{k}_right")).fill_null(True) for k in SEEDS if k not in shared)
    return (
        pairs.join(bounds, "design_id", maintain_order="left_right")
        .join(reference, ["reference_id", *shared, *on], maintain_order="left")
        .filter(True, *same)
        .select(
            ours,
            theirs,
            *on,
            *(key if key in shared else pl.coalesce(key, f"{key}_right") for key in SEEDS),
            low=_LOW - pl.col("high_right"),
            high=_HIGH - pl.col("low_right"),
        )
    )


def _summary(differences: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    pairs = pl.Series([len(rows) for rows in grouped_rows(differences, keys)], dtype=pl.Int64)
    return bounded_medians(differences, keys, "effect").with_columns(pairs=pairs)


def comparison_table(study: Study, against: Mapping[str, Any] | None) -> pl.DataFrame:
    pairs, keys = references(study, against), ["design_id", "reference_id"]
    figures = ["effect", "effect_min", "effect_max", "ci_low", "ci_high"]
    ratios = _summary(paired(log_times(study.times), pairs, ["frequency"]), [*keys, "frequency"])
    shifts = _summary(paired(run_biases(study.times), pairs, []), keys)
    both = [
        ratios.with_columns(pl.col(figures).exp(), quantity=pl.lit("time ratio")),
        shifts.with_columns(quantity=pl.lit("bias difference")),
    ]
    table = pl.concat(both, how="diagonal").select(
        *keys, "quantity", "frequency", "pairs", *figures
    )
    labelled = study.selection.labelled(table).join(
        pairs, "design_id", "semi", maintain_order="left"
    )
    return labelled.select(pl.exclude("reference_id"), "reference_id")


def spectral_bias(
    results: Source, by: By = None, where: Where = None, *, best: str | None = None, **rule: Any
) -> pl.DataFrame:
    """For each design, the median α in T ∝ k^α; 0 means that all frequencies come together.

    `rule` and `best` are as for `convergence`.
    """
    return bias_table(Study(Selection(results, by, where), Rule(**rule), best))


def compare(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    against: Mapping[str, Any] | None = None,
    best: str | None = None,
    **rule: Any,
) -> pl.DataFrame:
    """Each design against a reference, paired by seed: ratios of times and the shift in bias.

    The reference is the same design with the settings in `against`, or by default the one design
    nearest to the defaults.
    """
    return comparison_table(Study(Selection(results, by, where), Rule(**rule), best), against)
