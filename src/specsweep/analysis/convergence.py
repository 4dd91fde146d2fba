"""When each target frequency is learnt.

A frequency has converged at the first recorded epoch from which |c − c*| ≤ tolerance · |c*| is
seen to hold for `hold` epochs. A run that never gets there is censored, never dropped.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from specsweep import values
from specsweep.analysis.best import at_best
from specsweep.analysis.selection import By, Selection, Source, Where
from specsweep.analysis.summaries import finite_or_null, medians
from specsweep.settings import SEEDS


def _hold(value: Any) -> int | str:
    if isinstance(value, str) and value.lower() == "end":
        return "end"
    try:
        return values.whole(0, 2**62)(int(value) if str(value).isdecimal() else value)
    except ValueError:
        raise values.needs("a number of epochs, or end", value) from None


_READERS: dict[str, values.Reader[Any]] = {
    "tolerance": values.positive,
    "hold": _hold,
    "criterion": values.name(["complex", "amplitude"]),
}


def magnitude(prefix: str) -> pl.Expr:
    """|c| of the model or the target in the `spectra` table."""
    return (pl.col(f"{prefix}_re") ** 2 + pl.col(f"{prefix}_im") ** 2).sqrt()


@dataclass(frozen=True)
class Rule:
    """What counts as converged. `criterion="amplitude"` compares magnitudes and ignores phase."""

    tolerance: float = 0.2
    hold: int | str = 100
    criterion: str = "complex"

    def __post_init__(self) -> None:
        self.__dict__.update(values.read_keys(self.__dict__, _READERS, "option"))

    @property
    def inside(self) -> pl.Expr:
        if self.criterion == "amplitude":
            error = (magnitude("model") - magnitude("target")).abs()
        else:
            parts = ((pl.col(f"model_{p}") - pl.col(f"target_{p}")) ** 2 for p in ("re", "im"))
            error = pl.sum_horizontal(parts, ignore_nulls=False).sqrt()
        return (error <= self.tolerance * magnitude("target")).fill_null(False)

    def times(self, spectra: pl.LazyFrame) -> pl.LazyFrame:
        """For each run and frequency: `converged` (null if never), and `relapsed` after that.

        `at_least` is the earliest that the run can have converged had it gone on.
        """
        series = ["run_id", "frequency"]
        first, last, inside = pl.col("first"), pl.col("last"), pl.col("inside")
        lasts = last == last.max() if self.hold == "end" else last - first >= self.hold
        converged = first.filter(inside & lasts).min()
        return (
            spectra.select(*series, "epoch", inside=self.inside)
            .sort(*series, "epoch")
            .group_by(pl.struct(*series, "inside").rle_id().alias("streak"))
            .agg(
                pl.col(*series, "inside").first(),
                first=pl.col("epoch").min(),
                last=pl.col("epoch").max(),
            )
            .group_by(series)
            .agg(
                converged=converged,
                relapsed=(first.max() > converged).fill_null(False),
                at_least=converged.fill_null(pl.when(inside).then(first).otherwise(last).max()),
            )
        )


def at_targets(spectra: pl.LazyFrame, targets: pl.DataFrame) -> pl.LazyFrame:
    """A quick first cut to frequencies that are some run's target. Join `targets` for the rest."""
    return spectra.filter(pl.col("frequency").is_in(targets["frequency"].unique().implode()))


def run_times(selection: Selection, rule: Rule) -> pl.DataFrame:
    """Each run's convergence at each of its target frequencies, with its design and seeds."""
    targets = selection.frequencies.targets
    times = selection.collect("spectra", lambda spectra: rule.times(at_targets(spectra, targets)))
    about = selection.runs.select("run_id", "design_id", *SEEDS, "eval_every", budget="epochs")
    joined = targets.join(times, ["run_id", "frequency"], "left").join(about, "run_id")
    return joined.sort("design_id", "frequency", *SEEDS)


def convergence_table(selection: Selection, times: pl.DataFrame) -> pl.DataFrame:
    """With censored medians and interval ends as infinity, and the design's epochs as `budget`."""
    keys, converged = ["design_id", "frequency"], pl.col("converged")
    counts = times.group_by(keys, maintain_order=True).agg(
        runs=pl.len().cast(pl.Int64),
        reached=converged.count().cast(pl.Int64),
        relapsed=pl.col("relapsed").sum().cast(pl.Int64),
        budget=pl.col("budget").first(),
    )
    censored = converged.cast(pl.Float64).fill_null(math.inf)
    estimates = medians(times, keys, censored, ["median_epochs", "ci_low", "ci_high"])
    train, test = pl.col("train_loss"), pl.col("test_loss")
    aliased = (test > 2 * train) & (test - train > 0.1 * pl.col("target_power"))
    losses = selection.runs.group_by("design_id").agg(
        train.median(),
        test.median(),
        aliased=pl.when(pl.col("dataset").count() == 0).then(aliased.any()),
    )
    table = counts.join(estimates, keys).join(losses, "design_id").sort(keys)
    return selection.labelled(table)


class Study:
    """Chosen runs and their convergence times, with each design at its `best` value of an axis."""

    def __init__(self, selection: Selection, rule: Rule, best: str | None = None) -> None:
        self.rule, self.best, self._all = rule, best and best.lower(), selection

    @cached_property
    def _all_times(self) -> pl.DataFrame:
        known = self._all.times_by_rule
        if self.rule not in known:
            known[self.rule] = run_times(self._all, self.rule)
        return known[self.rule]

    @cached_property
    def selection(self) -> Selection:
        return at_best(self._all, self._all_times, self.best) if self.best else self._all

    @cached_property
    def times(self) -> pl.DataFrame:
        return self._all_times.join(self.selection.runs, "run_id", "semi", maintain_order="left")


def convergence(
    results: Source,
    by: By = None,
    where: Where = None,
    *,
    tolerance: float = Rule.tolerance,
    hold: int | str = Rule.hold,
    criterion: str = Rule.criterion,
    best: str | None = None,
) -> pl.DataFrame:
    """Median epochs to converge for each design and target frequency, with a 95% interval.

    A median or an end of its interval is null where it lies past the last epoch, and the
    interval is null below six seeds.
    """
    study = Study(Selection(results, by, where), Rule(tolerance, hold, criterion), best)
    return for_files(convergence_table(study.selection, study.times))


def for_files(table: pl.DataFrame) -> pl.DataFrame:
    finite = table.with_columns(finite_or_null("median_epochs", "ci_low", "ci_high"))
    return finite.rename({"budget": "last_epoch"})
