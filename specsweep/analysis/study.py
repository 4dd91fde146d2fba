"""Chosen runs with the bounds on their convergence times."""

from functools import cached_property

import polars as pl

from specsweep.analysis.best import Best
from specsweep.analysis.caveats import ALIASED, outside_spectrum
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import Selection
from specsweep.settings import SEEDS
from specsweep.values import as_text

_SERIES = ["run_id", "frequency"]


def at_targets(spectra: pl.LazyFrame, targets: pl.DataFrame) -> pl.LazyFrame:
    """A quick first cut to frequencies that are some run's target. Join `targets` for the rest."""
    return spectra.filter(pl.col("frequency").is_in(targets["frequency"].unique().implode()))


def _outside_spectrum(selection: Selection) -> pl.DataFrame:
    return selection.remembered("outside", lambda: outside_spectrum(selection))


def run_times(selection: Selection, rule: Rule, stride: int = 1) -> pl.DataFrame:
    """`Rule.times` at each run's target frequencies, with its design, seeds and caveats.

    Only every `stride`-th epoch and the last count, as if no others had been recorded.
    """
    targets = selection.frequencies.targets
    about = selection.runs.select(
        "run_id", "design_id", "subject_id", *SEEDS, budget="epochs", aliased=ALIASED
    )

    def timed(spectra: pl.LazyFrame) -> pl.LazyFrame:
        spectra, epoch = at_targets(spectra, targets), pl.col("epoch")
        if stride > 1:
            spectra = spectra.filter((epoch % stride == 0) | (epoch == epoch.max().over("run_id")))
        return rule.times(spectra)

    times = selection.remembered((rule, stride), lambda: selection.collect("spectra", timed))
    outside = _outside_spectrum(selection).with_columns(out_of_reach=True)
    # On a finite interval, a frequency just past the spectrum's end can be learnt after all.
    unlearnt = pl.coalesce("converged", "entered").is_null().all().over("subject_id", "frequency")
    return (
        targets.join(times, _SERIES, "left")
        .join(outside, _SERIES, "left")
        .join(about, "run_id")
        .with_columns(pl.col("out_of_reach").fill_null(False) & unlearnt)
        .drop("subject_id")
        .sort("design_id", "frequency", *SEEDS)
    )


class Study:
    """With each design at its `best` value of an axis, if one is named."""

    def __init__(self, selection: Selection, rule: Rule, best: str | None = None) -> None:
        self.rule, self._all = rule, selection
        self.best = Best(selection, best.lower()) if best else None

    @cached_property
    def selection(self) -> Selection:
        return self.best.chosen(run_times(self._all, self.rule)) if self.best else self._all

    @cached_property
    def times(self) -> pl.DataFrame:
        times = run_times(self._all, self.rule)
        return times.join(self.selection.runs, "run_id", "semi", maintain_order="left")

    @property
    def keys(self) -> list[str]:
        """The settings that tell designs apart, less the one at its best."""
        return [key for key in self.selection.keys if not (self.best and key == self.best.axis)]

    @cached_property
    def out_of_reach(self) -> pl.DataFrame:
        """The `design_id` and `frequency` that half of a design's runs or more cannot reach."""
        point = ["design_id", "frequency"]
        outside = _outside_spectrum(self.selection)
        if outside.is_empty():  # which spares a pass over the spectra
            return outside.rename({"run_id": "design_id"})
        shares = self.times.group_by(point, maintain_order=True).agg(pl.mean("out_of_reach"))
        return shares.filter(pl.col("out_of_reach") >= 0.5).select(point)

    @cached_property
    def aliased(self) -> set[str]:
        """The designs that have an aliased run."""
        return set(self.selection.runs.filter(ALIASED)["design_id"])

    @cached_property
    def marks(self) -> dict[str, str]:
        """The caveats of whole designs in words, by design id."""
        marks = {}
        lost = self.selection.frequencies.with_data_units(self.out_of_reach)
        for (design_id,), rows in lost.group_by("design_id"):
            listed = [as_text(frequency) for frequency in rows["frequency"]]
            if "data_period" in rows.columns and rows["data_period"].count():
                listed = [f"period {period:.4g}" for period in rows["data_period"]]
            if len(listed) > 4:
                listed[2:-1] = ["..."]
            marks[design_id] = f"out of reach: {', '.join(listed)}"
        for design_id in self.aliased:
            marks[design_id] = f"{marks[design_id]}; aliased" if design_id in marks else "aliased"
        return marks
