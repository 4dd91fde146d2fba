"""The paper's claims, each as an effect and the range in which the claim puts it.

The rule is the same for all: supported if the effect's 95% interval lies inside the range, not
supported if it lies wholly outside, and otherwise inconclusive. The ranges follow from the
paper's wording, not from results. "Slower" or "more" must be by 10% at least, "equal rates" within
a factor of two from the lowest frequency to the highest, and "strongly correlated" above 0.5.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

import specsweep
from specsweep.analysis import bias
from specsweep.analysis.coefficient_figures import run_figures
from specsweep.analysis.intervals import FEWEST_SEEDS, Estimate, resampled
from specsweep.analysis.measured import Measured
from specsweep.analysis.perturbations import half_deltas
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import Selection, select
from specsweep.analysis.study import Study
from specsweep.analysis.summaries import bounded_medians, difference, seed_matrix
from specsweep.tables.rows import View, completeness
from specsweep.tables.text import bounded_texts

ENCODINGS = ("constant", "linear", "exponential")
SEEDS = ["seed", "phase_seed"]
VALUE, LOW, HIGH = pl.col("value"), pl.col("low"), pl.col("high")
# What a factor between frequencies 1 and 7 amounts to in the exponent of T ∝ k^α.
SOME_BIAS, LITTLE_BIAS = math.log(1.1, 7), math.log(2, 7)


class Evidence:
    """A quantity's `value` for each seed, null if censored, and its bounds `low` and `high`."""

    def __init__(self, results: specsweep.Results, where: dict) -> None:
        self.everything, self.where = select(results), where

    def design(self, **changes) -> Selection:
        chosen = select(self.everything.results, where=self.where | changes)
        if chosen.keys:
            raise specsweep.InputError(
                f"these runs also vary in {', '.join(chosen.keys)}; "
                "run the paper's job into a folder of its own"
            )
        return chosen

    def times(self, **changes) -> pl.DataFrame:
        return Study(self.design(**changes), Rule()).times

    def bias(self, **changes) -> pl.DataFrame:
        return bias.run_biases(self.times(**changes))

    def log_time_at_seven(self, **changes) -> pl.DataFrame:
        return bias.log_times(self.times(**changes)).filter(frequency=7)

    def coefficients(self, figure: pl.Expr, **changes) -> pl.DataFrame:
        rows = Measured(self.design(**changes), "coefficients").collect(run_figures)
        return rows.filter(epoch=0).with_columns(value=figure, low=figure, high=figure)

    def log_half_delta_ratio(self, **changes) -> pl.DataFrame:
        measured = Measured(self.design(**changes), "robustness")
        half, largest = pl.col("half_delta"), max(measured.options["deltas"])
        rows = measured.collect(half_deltas)
        rows = rows.with_columns(low=half.clip(upper_bound=largest).log(), high=half.log())
        rows = rows.with_columns(value=pl.when(LOW == HIGH).then(LOW))
        return minus(rows.filter(frequency=1), rows.filter(frequency=7))

    def margins(self) -> pl.DataFrame:
        """Each seed's tightest margin over all periodic designs, before and after training."""
        periodic = select(self.everything.results, where={"input_scale": "2pi"})
        rows, margin = Measured(periodic, "coefficients").collect(run_figures), "log10_margin"
        return rows.group_by(SEEDS).agg(low=pl.min(margin), high=pl.min(margin))

    def worst_power_ratio(self) -> Estimate:
        """The largest ratio over ω of mean power at σ = 10 to that at σ = 0.01."""
        power = pl.col("re") ** 2 + pl.col("im") ** 2
        narrow, wide = (
            Measured(self.design(init_std=std), "coefficients")
            .collect(lambda rows: rows.filter(pl.col("epoch") == 0, pl.col("omega") >= 0))
            .select(*SEEDS, "omega", "below_floor", power=power)
            for std in (0.01, 10)
        )
        both = narrow.join(wide, [*SEEDS, "omega"]).sort(*SEEDS, "omega")
        noise = pl.col("below_floor") | pl.col("below_floor_right")
        both = both.filter(~noise.any().over("omega"))
        seeds = seed_matrix(both.unique(SEEDS, maintain_order=True))
        a, b = (both[name].to_numpy().reshape(len(seeds), -1) for name in ("power", "power_right"))
        return resampled(lambda runs: float(np.max(b[runs].mean(0) / a[runs].mean(0))), seeds)


def minus(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    return a.join(b, SEEDS).select(*SEEDS, **difference())


def least(*parts: pl.DataFrame) -> pl.DataFrame:
    rows = pl.concat(part.select(*SEEDS, VALUE, LOW, HIGH) for part in parts)
    low, high = (pl.coalesce(VALUE, bound).min() for bound in (LOW, HIGH))
    return (
        rows.filter(pl.len().over(SEEDS) == len(parts))
        .group_by(SEEDS)
        .agg(LOW.min(), HIGH.min(), value=pl.when(low == high).then(low))
    )


def ratio(logarithms: pl.DataFrame) -> pl.DataFrame:
    return logarithms.with_columns(VALUE.exp(), LOW.exp(), HIGH.exp())


def tightest(margins: pl.DataFrame) -> Estimate:
    """A theorem is judged by every case, so its interval is the whole range."""
    return Estimate(margins["low"].min(), margins["low"].min(), margins["low"].max())


class Claim(NamedTuple):
    name: str
    measure: str
    evidence: Callable[[Evidence], pl.DataFrame | Estimate]
    above: float = -math.inf
    below: float = math.inf


def follows_redundancy(e: Evidence, figure: str) -> pl.DataFrame:
    return least(*(e.coefficients(pl.col(figure), encoding=name) for name in ENCODINGS))


def linear_between(e: Evidence) -> pl.DataFrame:
    constant, linear, exponential = (e.bias(encoding=name) for name in ENCODINGS)
    return least(minus(constant, linear), minus(linear, exponential))


def slower(e: Evidence, key: str, slow, fast) -> pl.DataFrame:
    return ratio(minus(e.log_time_at_seven(**{key: slow}), e.log_time_at_seven(**{key: fast})))


def more_bias(e: Evidence, key: str, more, less) -> pl.DataFrame:
    return minus(e.bias(**{key: more}), e.bias(**{key: less}))


def power_ratio(e: Evidence) -> pl.DataFrame:
    return ratio(minus(*(e.coefficients(pl.col("power").log(), init_std=s) for s in (10, 0.01))))


CLAIMS = [
    Claim(
        "Theorem 1's bound holds",
        "least log10(bound / gradient), periodic reading (interval: range over seeds)",
        lambda e: tightest(e.margins()),
        above=0,
    ),
    Claim(
        "Coefficients follow redundancy",
        "rank correlation, weakest encoding",
        lambda e: follows_redundancy(e, "coefficient_rho"),
        above=0.5,
    ),
    Claim(
        "Gradients follow redundancy",
        "rank correlation, weakest encoding",
        lambda e: follows_redundancy(e, "gradient_rho"),
        above=0.5,
    ),
    Claim(
        "Constant encoding: low frequencies come first",
        "bias",
        lambda e: e.bias(),
        above=SOME_BIAS,
    ),
    Claim(
        "Linear encoding: bias in between",
        "smaller of the two gaps in bias",
        linear_between,
        above=SOME_BIAS,
    ),
    Claim(
        "Exponential encoding: equal rates",
        "bias",
        lambda e: e.bias(encoding="exponential"),
        above=-LITTLE_BIAS,
        below=LITTLE_BIAS,
    ),
    Claim(
        "Constant encoding: low frequencies are more robust",
        "half delta at frequency 1 over that at 7",
        lambda e: ratio(e.log_half_delta_ratio()),
        above=1.1,
    ),
    Claim(
        "Exponential encoding: equally robust",
        "half delta at frequency 1 over that at 7",
        lambda e: ratio(e.log_half_delta_ratio(encoding="exponential")),
        above=1 / 1.1,
        below=1.1,
    ),
    Claim(
        "Entanglement reduces bias",
        "bias of cascade minus all-to-all",
        lambda e: more_bias(e, "entanglement", "cascade", "all_to_all"),
        above=SOME_BIAS,
    ),
    Claim(
        "All-to-all entanglement has the least bias",
        "bias of looped cascade minus all-to-all",
        lambda e: more_bias(e, "entanglement", "cascade_looped", "all_to_all"),
        above=SOME_BIAS,
    ),
    Claim(
        "The loop speeds up high frequencies",
        "time at frequency 7, cascade over looped",
        lambda e: slower(e, "entanglement", "cascade", "cascade_looped"),
        above=1.1,
    ),
    Claim(
        "Large sigma suppresses total power",
        "initial power, sigma 10 over 0.01",
        power_ratio,
        below=1 / 1.1,
    ),
    Claim(
        "Large sigma suppresses power at every frequency",
        "largest such ratio of mean power over omega",
        Evidence.worst_power_ratio,
        below=1,
    ),
    Claim(
        "Large sigma slows the learning of high frequencies",
        "time at frequency 7, sigma 10 over 0.01",
        lambda e: slower(e, "init_std", 10, 0.01),
        above=1.1,
    ),
    Claim(
        "Large sigma worsens bias",
        "bias at sigma 10 minus 0.01",
        lambda e: more_bias(e, "init_std", 10, 0.01),
        above=SOME_BIAS,
    ),
]


def verdict(low: float | None, high: float | None, above: float, below: float) -> str:
    if low is None or high is None:
        return "inconclusive"
    if above <= low and high <= below:
        return "supported"
    return "not supported" if high < above or low > below else "inconclusive"


def judged(claim: Claim, evidence: Evidence) -> dict:
    found = claim.evidence(evidence)
    if isinstance(found, Estimate):
        value, low, high = (None if math.isnan(number) else number for number in found)
        figures = dict.fromkeys(["effect", "effect_min", "effect_max"], value)
        figures |= {"ci_low": low, "ci_high": high}
    else:
        found = found.sort(SEEDS).with_columns(group=0)
        figures = bounded_medians(found, ["group"], "effect").drop("group").row(0, named=True)
    outcome = verdict(figures["ci_low"], figures["ci_high"], claim.above, claim.below)
    about = {"claim": claim.name, "measure": claim.measure}
    return about | figures | {"above": claim.above, "below": claim.below, "verdict": outcome}


def claims_table(results: specsweep.Results, baseline: dict, claims: list[Claim] = CLAIMS) -> View:
    evidence = Evidence(results, baseline)
    rows = [judged(claim, evidence) for claim in claims]
    shown = [
        {"claim": row["claim"], "measure": row["measure"]}
        | bounded_texts(row, "effect")
        | {"claimed": f"{row['above']:.2g} to {row['below']:.2g}", "verdict": row["verdict"]}
        for row in rows
    ]
    notes = [
        "Supported: the interval lies inside the claimed range. Not supported: wholly outside."
    ]
    if any(row["ci_low"] is None for row in rows):
        notes.append(f"An interval, and so a verdict, needs {FEWEST_SEEDS} seeds.")
    notes += [str(Rule()), *evidence.everything.outdated_notes, completeness(evidence.everything)]
    return View(pl.DataFrame(rows), shown, notes)
