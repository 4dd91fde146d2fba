"""The parts that say what a run is trained on, and which frequencies are followed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

from specsweep import values
from specsweep.arrays import Floats
from specsweep.data.frequencies import Frequency, as_vectors, feature_conflicts, read_frequency
from specsweep.data.points import Classes, Sample, Scaling, Transform
from specsweep.errors import Problem
from specsweep.parts import Follows, Part, Setting
from specsweep.randomness import stream


class DataSource(Part):
    """Where a method takes a seed, that is the run's `phase_seed`."""

    size_settings: ClassVar[tuple[str, ...]]
    """Those to change if there are too many points."""
    has_own_peaks: ClassVar[bool] = False
    """Whether its frequencies and trend are found in its values."""

    noise_std: Annotated[
        float,
        Setting(
            values.non_negative,
            "The standard deviation of normal noise on the training labels. Test labels get none.",
        ),
    ] = 0.0
    validating: Annotated[
        bool,
        Setting(
            values.switch,
            "Marks the runs of a search. They are tested on a fifth of a data set's training rows, "
            "never see its test rows, and are left out of tables and charts.",
        ),
    ] = False

    @property
    def n_features(self) -> int:
        raise NotImplementedError

    @property
    def n_train(self) -> int:
        raise NotImplementedError

    @property
    def is_random(self) -> bool:
        return self.noise_std > 0

    @property
    def is_evenly_spaced(self) -> bool:
        return False

    @property
    def span(self) -> float:
        """The length that the training points cover along the first feature."""
        return 1

    @property
    def points_along_axis(self) -> float | None:
        """In a length of 1, which sets the frequency above which the points alias a model."""
        raise NotImplementedError

    @property
    def label_range(self) -> tuple[float, float]:
        """No clean label lies outside it."""
        raise NotImplementedError

    @property
    def scale(self) -> Scaling:
        return Scaling.none(self.n_features)

    @property
    def tested(self) -> str | None:
        """Where the test points lie, as a key of `description.TESTS`. None if there are none."""
        return "between"

    @property
    def column_names(self) -> list[str]:
        """Of the features, and then of the label."""
        return ["x" if self.n_features == 1 else f"x{at}" for at in range(self.n_features)] + ["y"]

    @property
    def date_patterns(self) -> list[str | None]:
        """For each column, how its dates were written. None if it has plain numbers."""
        return [None] * (self.n_features + 1)

    @property
    def notes(self) -> list[str]:
        """What a reader must know about how it was read."""
        return []

    @property
    def all_points(self) -> Floats:
        """Those of training and of the test, which no seed changes."""
        raise NotImplementedError

    @property
    def some_points(self) -> Floats:
        x = self.all_points
        return x[[len(x) // 7, len(x) * 3 // 7, len(x) * 5 // 6]]

    @property
    def classes(self) -> Classes | None:
        """If the labels have just two values."""
        return None

    def fitted_to(self, output_range: tuple[float, float], *, to_the_ends: bool) -> Self:
        """With its labels scaled for a model of this range, if they are scaled at all."""
        return self

    def clean_samples(self, seed: int) -> tuple[Sample, Sample]:
        raise NotImplementedError

    def samples(self, seed: int) -> tuple[Sample, Sample]:
        """The training points and the test points."""
        train, test = self.clean_samples(seed)
        if not self.noise_std:
            return train, test
        noise = stream(seed, "noise").normal(0, self.noise_std, len(train.y))
        return Sample(train.x, train.y + noise), test

    def spectrum_over(self, x: Floats, frequencies: Floats, trend: int) -> Transform:
        """For values at the training points x. cos 2πx gives 0.5 at frequency 1."""
        raise NotImplementedError

    def usual_frequencies(self) -> tuple[Frequency, ...]:
        """Those that are tracked unless the user lists others."""
        raise NotImplementedError

    def usual_trend(self, tracked: tuple[Frequency, ...]) -> int:
        return 0

    def targets_among(self, tracked: tuple[Frequency, ...]) -> tuple[Frequency, ...]:
        """The frequencies whose learning is analysed."""
        raise NotImplementedError

    def tracking_conflicts(
        self, tracked: tuple[Frequency, ...], trend: int, seed: int
    ) -> Iterator[Problem]:
        raise NotImplementedError


def _degree(value: Any) -> int:
    return 0 if values.is_word(value, "none") else values.whole(0, 8)(value)


class Tracking(Part):
    data: DataSource
    phase_seed: int
    track_frequencies: Annotated[
        tuple[Frequency, ...],
        Setting(
            values.list_of(read_frequency, "[0, 2]"),
            "The frequencies whose coefficients are recorded. The target's are always added.",
            Follows(
                "0 to twice the highest target; for vectors, 0 and the targets; a data set's peaks",
                lambda known: known.data.usual_frequencies(),
            ),
        ),
    ]
    trend: Annotated[
        int,
        Setting(
            _degree,
            "The degree of the polynomial that is fitted together with a data set's "
            "sinusoids, or `none`.",
            Follows(
                "the data's own", lambda known: known.data.usual_trend(known.track_frequencies)
            ),
        ),
    ]

    def idle(self) -> Iterator[str]:
        if not (self.data.has_own_peaks and self.targets):
            yield "trend"

    def conflicts(self) -> list[Problem]:
        tracked, trend = self.track_frequencies, self.trend
        misshapen = list(feature_conflicts("track_frequencies", tracked, self.data.n_features))
        return misshapen or list(self.data.tracking_conflicts(tracked, trend, self.phase_seed))

    def canonical(self) -> Self:
        tracked = tuple(sorted({*self.track_frequencies, *self.targets}))
        return (
            self if tracked == self.track_frequencies else replace(self, track_frequencies=tracked)
        )

    @property
    def targets(self) -> tuple[Frequency, ...]:
        return self.data.targets_among(self.track_frequencies)

    @property
    def vectors(self) -> Floats:
        return as_vectors(self.track_frequencies)

    @property
    def target_places(self) -> list[int]:
        """Where the target frequencies stand among the tracked ones, in ascending order."""
        targets = set(self.targets)
        return [at for at, k in enumerate(self.track_frequencies) if k in targets]
