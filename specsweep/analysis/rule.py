"""What counts as converged, and what a run's records say about when that happened.

A frequency has converged at the first epoch from which |c − c*| ≤ tolerance · |c*| holds for
`hold` epochs. Between two records on one side of that band a run is taken to stay there. Between
records on different sides, it may have crossed at any epoch.
"""

from dataclasses import dataclass
from typing import Any

import polars as pl

from specsweep import criteria, values

_SERIES = ("run_id", "frequency")


def _hold(value: Any) -> int | str:
    if isinstance(value, str) and value.lower() == "end":
        return "end"
    try:
        return values.whole(0, 2**62)(value)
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
    """`criterion="amplitude"` compares magnitudes and ignores phase."""

    tolerance: float = criteria.TOLERANCE
    hold: int | str = criteria.HOLD
    criterion: str = "complex"

    @classmethod
    def read(cls, **given: Any) -> Rule:
        """From a user's options."""
        return cls(**values.read_keys(given, _READERS, "option"))

    def __str__(self) -> str:
        error = "|c - c*|" if self.criterion == "complex" else "||c| - |c*||"
        span = "to the end" if self.hold == "end" else f"for {self.hold} epochs"
        return f"Converged: {error} <= {self.tolerance:g} |c*| holds {span}."

    @property
    def inside(self) -> pl.Expr:
        if self.criterion == "amplitude":
            error = (magnitude("model") - magnitude("target")).abs()
        else:
            parts = ((pl.col(f"model_{p}") - pl.col(f"target_{p}")) ** 2 for p in ("re", "im"))
            error = pl.sum_horizontal(parts, ignore_nulls=False).sqrt()
        return (error <= self.tolerance * magnitude("target")).fill_null(False)

    @property
    def has_stored_stays(self) -> bool:
        return (self.tolerance, self.criterion) == (Rule.tolerance, Rule.criterion)

    def stays(self, spectra: pl.LazyFrame) -> pl.LazyFrame:
        """For each run and frequency, its stretches of records on one side of the band."""
        return (
            spectra.select(*_SERIES, "epoch", inside=self.inside)
            .sort(*_SERIES, "epoch")
            .group_by(pl.struct(*_SERIES, "inside").rle_id().alias("stay"))
            .agg(pl.col(*_SERIES, "inside").first(), first=pl.min("epoch"), last=pl.max("epoch"))
            .sort("stay")
        )

    def times(self, stays: pl.LazyFrame) -> pl.LazyFrame:
        """For each run and frequency, the time of convergence lies from `at_least` to `converged`.

        `converged` is the first record from which the band is seen to hold, or null if there is
        none. `entered` is then the first record of a stay in the band that the run's end cut short.
        """
        first, last, inside = pl.col("first"), pl.col("last"), pl.col("inside")
        earliest, latest = last.shift(1, fill_value=-1) + 1, first.shift(-1) - 1
        is_final = last == last.max()
        if self.hold == "end":
            holds = may_hold = is_final
        else:
            holds, may_hold = last - first >= self.hold, is_final | (latest - earliest >= self.hold)
        converged = first.filter(inside & holds).min()
        return stays.group_by(_SERIES).agg(
            converged=converged,
            at_least=earliest.filter(inside & may_hold).min().fill_null(last.max() + 1),
            entered=pl.when(converged.is_null()).then(first.filter(inside & is_final).min()),
            relapsed=(first.max() > converged).fill_null(False),
        )
