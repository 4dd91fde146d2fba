"""Each design against a reference, in pairs of runs with the same seeds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from specsweep.analysis.bias import WIDEST_BIAS, log_times, run_biases
from specsweep.analysis.selection import Selection, by_setting
from specsweep.analysis.study import Study, run_times
from specsweep.analysis.summaries import bounded_medians, caveat_counts, difference
from specsweep.errors import InputError
from specsweep.settings import SEEDS, SETTINGS
from specsweep.settings.catalogue import setting_text

_PAIR = ["design_id", "reference_id"]
_FIGURES = ["effect", "effect_min", "effect_max", "ci_low", "ci_high"]
_WIDEST_RATIO = 2


def _is_same(key: str) -> pl.Expr:
    """A setting without effect on one side matches any value on the other."""
    if SETTINGS[key].null_is_a_value:
        return pl.col(key).eq_missing(pl.col(f"{key}_right"))
    return pl.col(key).eq(pl.col(f"{key}_right")).fill_null(True)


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
        bases = designs.filter(
            pl.col(key).is_in(
                pl.Series(cells, dtype=designs.schema[key]).implode(), nulls_equal=True
            )
            for key, cells in wanted.items()
        )
        if bases.is_empty():
            present = (
                f"{key}={','.join(setting_text(key, cell) for cell in designs[key].unique())}"
                for key in wanted
            )
            raise InputError(
                f"against: no design has those values; there are {' and '.join(present)}"
            )
        held = [key for key in study.keys if key not in wanted]
    else:  # the design nearest to the defaults
        nearest = min(designs["design_id"], key=lambda d: _departure_count(selection, d))
        bases, held = designs.filter(design_id=nearest), []
    same = map(_is_same, held)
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
    """Design minus reference, for the runs that have the same seeds in both."""
    shared = [key for key in SEEDS if not bounds[key].has_nulls()]
    reference = bounds.rename({"design_id": "reference_id"})
    same = (pl.col(k).eq(pl.col(f"{k}_right")).fill_null(True) for k in SEEDS if k not in shared)
    return (
        pairs.join(bounds, "design_id", maintain_order="left_right")
        .join(reference, ["reference_id", *shared, *on], maintain_order="left")
        .filter(True, *same)
        .select(
            *_PAIR,
            *on,
            *(key if key in shared else pl.coalesce(key, f"{key}_right") for key in SEEDS),
            *(pl.col(name) | pl.col(f"{name}_right") for name in ("out_of_reach", "aliased")),
            **difference(),
            own_caveat=pl.col("value").is_null() | pl.col("aliased").fill_null(False),
            other_caveat=pl.col("value_right").is_null() | pl.col("aliased_right").fill_null(False),
        )
    )


def _on_common_records(
    study: Study, pairs: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Groups of pairs, each with its times.

    Finer records see relapses that coarser ones miss. So two designs are compared at the epochs
    that both recorded, where the same training gives the same times.
    """
    selection = study.selection
    every = dict(selection.runs.select("design_id", pl.col("eval_every").fill_null(1)).rows())
    groups = defaultdict(list)
    for pair in pairs.rows():
        spacings = {every.get(design_id, 1) for design_id in pair}
        groups[math.lcm(*spacings) if len(spacings) > 1 else 1].append(pair)
    for stride, rows in groups.items():
        group = pl.DataFrame(rows, pairs.schema, orient="row")
        if stride == 1:
            yield group, study.times
        else:
            involved = pl.col("design_id").is_in([each for pair in rows for each in pair])
            yield group, run_times(selection.narrowed(involved), study.rule, stride)


def _summary(differences: pl.DataFrame, keys: list[str], widest: float) -> pl.DataFrame:
    own, other = pl.col("own_caveat").any(), pl.col("other_caveat").any()
    side = pl.when(own & other).then(pl.lit("both")).when(own).then(pl.lit("this design"))
    counts = differences.group_by(keys).agg(
        pl.len().cast(pl.Int64).alias("pairs"),
        **caveat_counts(),
        caveat_of=side.when(other).then(pl.lit("the reference")),
    )
    estimates = bounded_medians(differences, keys, "effect", widest)
    return estimates.join(counts, keys, maintain_order="left")


def comparison_table(study: Study, against: Mapping[str, Any] | None) -> pl.DataFrame:
    study.selection.need_peaks()
    pairs, parts = references(study, against), []
    for group, times in _on_common_records(study, pairs):
        by_frequency = paired(log_times(times), group, ["frequency"])
        ratios = _summary(by_frequency, [*_PAIR, "frequency"], math.log(_WIDEST_RATIO))
        shifts = _summary(paired(run_biases(times), group, []), _PAIR, 2 * WIDEST_BIAS)
        parts.append(ratios.with_columns(pl.col(_FIGURES).exp(), quantity=pl.lit("time ratio")))
        parts.append(shifts.with_columns(quantity=pl.lit("bias difference")))
    table = pl.concat(parts, how="diagonal").select(
        *_PAIR, "quantity", "frequency", "pairs", *caveat_counts(), "caveat_of", *_FIGURES
    )
    labelled = study.selection.labelled(table).join(
        pairs, "design_id", "semi", maintain_order="left"
    )
    return labelled.select(pl.exclude("reference_id"), "reference_id")
