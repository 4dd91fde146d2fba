"""Chosen runs with the bounds on their convergence times."""

from functools import cached_property

import polars as pl

from specsweep.analysis.best import Best
from specsweep.analysis.caveats import ALIASED, outside_spectrum
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import Selection
from specsweep.settings import SEEDS
from specsweep.store.stays import STAY_FIELDS
from specsweep.values import as_text

_SERIES = ["run_id", "frequency"]


def at_targets(spectra: pl.LazyFrame, targets: pl.DataFrame) -> pl.LazyFrame:
    """A quick first cut to frequencies that are some run's target. Join `targets` for the rest."""
    return spectra.filter(pl.col("frequency").is_in(targets["frequency"].unique().implode()))


def _stored_stays(runs: pl.DataFrame, targets: pl.DataFrame) -> pl.LazyFrame:
    """`Rule.stays` under the default band, as each run noted them when it was written."""
    numbers = runs.select("run_id", "band_stays").explode("band_stays").drop_nulls()
    fields = numbers["band_stays"].cast(pl.Int64).to_numpy().reshape(-1, len(STAY_FIELDS))
    stays = pl.DataFrame(fields, STAY_FIELDS, orient="row").with_columns(
        numbers["run_id"].gather_every(len(STAY_FIELDS)), pl.col("inside") == 1
    )
    places = targets.with_columns(target=pl.int_range(pl.len()).over("run_id"))
    return stays.lazy().join(places.lazy(), ["run_id", "target"], maintain_order="left")


def _bounds(selection: Selection, rule: Rule, stride: int) -> pl.DataFrame:
    targets = selection.frequencies.targets

    def timed(spectra: pl.LazyFrame) -> pl.LazyFrame:
        spectra, epoch = at_targets(spectra, targets), pl.col("epoch")
        if stride > 1:
            spectra = spectra.filter((epoch % stride == 0) | (epoch == epoch.max().over("run_id")))
        return rule.times(rule.stays(spectra))

    is_stored = pl.col("band_stays").is_not_null() & (rule.has_stored_stays and stride == 1)
    stored, others = selection.runs.filter(is_stored), selection.runs.filter(~is_stored)
    parts = [rule.times(_stored_stays(stored, targets)).collect()]
    if len(others):
        parts.append(selection.collect("spectra", timed, others["run_id"].to_list()))
    return pl.concat(parts)


def run_times(selection: Selection, rule: Rule, stride: int = 1) -> pl.DataFrame:
    """`Rule.times` at each run's target frequencies, with its design, seeds and caveats.

    Only every `stride`-th epoch and the last count, as if no others had been recorded.
    """
    targets = selection.frequencies.targets
    about = selection.runs.select(
        "run_id", "design_id", "subject_id", *SEEDS, budget="epochs", aliased=ALIASED
    )

    def with_caveats() -> pl.DataFrame:
        times = targets.join(_bounds(selection, rule, stride), _SERIES, "left").join(
            about, "run_id"
        )
        # On a finite interval, a frequency just past the spectrum's end can be learnt after all.
        learnt = pl.coalesce("converged", "entered").is_not_null()
        unlearnt = times.filter(~learnt.any().over("subject_id", "frequency"))
        outside = outside_spectrum(selection, unlearnt).with_columns(out_of_reach=True)
        return (
            times.join(outside, _SERIES, "left")
            .with_columns(pl.col("out_of_reach").fill_null(False))
            .drop("subject_id")
            .sort("design_id", "frequency", *SEEDS)
        )

    return selection.remembered((rule, stride), with_caveats)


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
