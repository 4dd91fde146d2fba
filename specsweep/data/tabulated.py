"""What data sets and users' target functions share: values at points, with peaks to be found."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.data.fourier import fitting_operator, inseparable
from specsweep.data.frequencies import Frequency, as_vectors, components, from_vector
from specsweep.data.points import Sample, Scaling, Transform, each_row_times
from specsweep.data.sources import DataSource
from specsweep.data.splitting import Rows
from specsweep.errors import Problem

_MOST_FITTED = 200
_MOST_POINTS_CHECKED = 20_000


def _some_of(rows: np.ndarray) -> np.ndarray:
    """At random, since every n-th point would alias frequencies that all of them separate."""
    if len(rows) <= _MOST_POINTS_CHECKED:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), _MOST_POINTS_CHECKED, replace=False)]


class Tabulated(DataSource):
    has_own_peaks = True

    @property
    def rows(self) -> Rows:
        raise NotImplementedError

    def training_rows(self, seed: int) -> np.ndarray:
        """Which of the pool's."""
        return np.ones(len(self.rows.pool.y), bool)

    def clean_samples(self, seed: int) -> tuple[Sample, Sample]:
        (x, y), trains = self.rows.pool, self.training_rows(seed)
        if trains.all():
            return self.rows.pool, self.rows.held_out
        return Sample(x[trains], y[trains]), Sample(x[~trains], y[~trains])

    @property
    def n_features(self) -> int:
        return len(self.rows.spans)

    @property
    def n_train(self) -> int:
        return len(self.rows.pool.y)

    @property
    def span(self) -> float:
        return float(self.rows.spans[0])

    @property
    def points_along_axis(self) -> float | None:
        return self.n_train / self.span if self.n_features == 1 else None

    @property
    def label_range(self) -> tuple[float, float]:
        return self.rows.label_range

    @property
    def all_points(self) -> Floats:
        return np.vstack([self.rows.pool.x, self.rows.held_out.x])

    @property
    def scale(self) -> Scaling:
        return self.rows.scaling

    def spectrum_over(self, x: Floats, frequencies: Floats, trend: int) -> Transform:
        return partial(each_row_times, matrix=fitting_operator(x, frequencies, trend))

    def usual_frequencies(self) -> tuple[Frequency, ...]:
        vectors = [[0] * self.n_features, *self.rows.structure.frequencies.tolist()]
        return tuple(sorted(map(from_vector, vectors)))

    def usual_trend(self, tracked: tuple[Frequency, ...]) -> int:
        """The data's own, or as much of it as the points can tell from the tracked frequencies."""
        degree, vectors = self.rows.structure.trend, [components(k) for k in tracked]
        if set(tracked) <= set(self.usual_frequencies()):
            return degree
        if len(vectors) > _MOST_FITTED + 1 or {len(k) for k in vectors} != {self.n_features}:
            return 0  # which `tracking_conflicts` then refuses
        x = _some_of(self.rows.pool.x)
        while degree and len(inseparable(x, as_vectors(tracked), degree, least=0.3)):
            degree -= 1
        return degree

    def targets_among(self, tracked: tuple[Frequency, ...]) -> tuple[Frequency, ...]:
        return tuple(k for k in tracked if any(components(k)))

    def tracking_conflicts(
        self, tracked: tuple[Frequency, ...], trend: int, seed: int
    ) -> Iterator[Problem]:
        key, related = "track_frequencies", ("test_share", "dataset")
        if (count := len(self.targets_among(tracked))) > _MOST_FITTED:
            yield Problem(f"takes up to {_MOST_FITTED} frequencies here", key, related=related)
        elif count:
            x = self.rows.pool.x[_some_of(np.flatnonzero(self.training_rows(seed)))]
            if len(confused := inseparable(x, as_vectors(tracked), trend)):
                named = values.as_text([k if len(k) > 1 else k[0] for k in confused.tolist()])
                message = (
                    f"the {self.n_train} training points cannot separate {named} from each other, "
                    "from their aliases or from the trend; track fewer, about a cycle or more apart"
                )
                yield Problem(message, key, related=related)
