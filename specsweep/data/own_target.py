"""A user's function of x as the target. Its values on the grid are all that a run keeps of it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from specsweep import limits
from specsweep.attachments import Attachment
from specsweep.data.frequencies import Frequency, components, feature_conflicts
from specsweep.data.made_up import MadeUp, grids
from specsweep.data.splitting import Rows, decoded, encoded
from specsweep.data.tabulated import Tabulated
from specsweep.errors import InputError, Problem, blamed_on
from specsweep.own_code.loading import function_and_label
from specsweep.own_code.places import problem_of
from specsweep.parts import Setting


def attach_target(source: Any, frequencies: tuple[Frequency, ...] | None, count: int) -> Attachment:
    """It gets all points at once: a vector, or with several features a row for each point."""
    features = len(components(frequencies[0])) if frequencies else 1
    if count**features > limits.POINTS:
        raise InputError(Problem(f"makes more than {limits.POINTS:,} points; lower it", "n_points"))
    x = np.vstack(grids(count, features))
    with blamed_on("target"), function_and_label(source) as (function, label):
        try:
            y = np.asarray(function(x[:, 0].copy() if features == 1 else x.copy()))
        except (Exception, SystemExit) as error:
            problem = f"{problem_of(error)} (it gets all points at once, as a NumPy array)"
            raise InputError(problem) from None
        is_real = y.shape in ((len(x),), (len(x), 1)) and y.dtype.kind in "biuf"
        if not (is_real and np.isfinite(y).all() and np.ptp(y[: count**features].astype(float))):
            raise InputError(f"{label} must give a finite real number for each x, not all equal")
    return Attachment.of(label, encoded(np.column_stack([x, y]) + 0.0))


@lru_cache(maxsize=8)
def _rows(target: Attachment, count: int) -> Rows:
    table = decoded(target)
    return Rows.of(*np.split(table, [count ** (table.shape[1] - 1)]), scales_x=False, ends=None)


def _like(key: str) -> Setting:
    return Setting(MadeUp.settings[key].read, "", names_file=MadeUp.settings[key].names_file)


class OwnTarget(Tabulated):
    """Its settings are some of `MadeUp`'s. Without `frequencies`, its peaks are the targets."""

    size_settings = ("n_points",)

    target: Annotated[Attachment, _like("target")]
    frequencies: Annotated[tuple[Frequency, ...] | None, _like("frequencies")] = None
    n_points: Annotated[int, _like("n_points")] = MadeUp.n_points

    def conflicts(self) -> Iterator[Problem]:
        return feature_conflicts("frequencies", self.frequencies or (), self.n_features)

    @property
    def rows(self) -> Rows:
        return _rows(self.target, self.n_points)

    def usual_frequencies(self) -> tuple[Frequency, ...]:
        if self.frequencies is None:
            return super().usual_frequencies()
        return tuple(
            sorted({(0,) * self.n_features if self.n_features > 1 else 0, *self.frequencies})
        )

    def usual_trend(self, tracked: tuple[Frequency, ...]) -> int:
        return 0 if self.frequencies else super().usual_trend(tracked)

    def targets_among(self, tracked: tuple[Frequency, ...]) -> tuple[Frequency, ...]:
        return super().targets_among(self.frequencies or tracked)
