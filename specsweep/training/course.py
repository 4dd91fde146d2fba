"""The parts that set the course of a run: its length, its batches and its seeds."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from specsweep import limits, values
from specsweep.parts import Follows, Part, Setting
from specsweep.randomness import stream

read_seed = values.whole(0, 2**63 - 1)


class Duration(Part):
    epochs: Annotated[
        int,
        Setting(values.whole(0, limits.EPOCHS), "Passes over the points. At 0 nothing is trained."),
    ] = 5000
    eval_every: Annotated[
        int,
        Setting(
            values.whole(1, limits.EPOCHS),
            "Epochs between records. Epoch 0 and the last are always recorded.",
        ),
    ] = 5

    def idle(self) -> Iterator[str]:
        if self.epochs == 0:
            yield "eval_every"

    @property
    def n_records(self) -> int:
        return -(-self.epochs // self.eval_every) + 1


def _batch_size(value: Any) -> int | None:
    try:
        return None if values.is_word(value, "full") else values.whole(1, limits.POINTS)(value)
    except ValueError:
        raise values.needs("a number of points, or full", value) from None


class Batches(Part):
    n_train: int
    batch_size: Annotated[
        int | None,
        Setting(
            _batch_size,
            "The points in a step, which are shuffled anew each epoch.",
            Follows("`full`", lambda known: None),
            when_null="full",
        ),
    ]

    def idle(self) -> Iterator[str]:
        if self.count == 1:
            yield "batch_size"

    @property
    def size(self) -> int:
        return self.batch_size or self.n_train

    @property
    def count(self) -> int:
        return -(-self.n_train // self.size)


class Seeds(Part):
    training_is_random: bool
    data_is_random: bool
    seed: Annotated[
        int,
        Setting(
            read_seed,
            "Draws the initial angles, batches, layouts and shots. A job's `seeds` sets it.",
        ),
    ] = 0
    phase_seed: Annotated[
        int,
        Setting(
            read_seed,
            "Draws all that is random in the data: phases, amplitudes, noise and the split.",
            Follows("`seed`", lambda known: known.seed),
        ),
    ]

    def idle(self) -> Iterator[str]:
        if not self.training_is_random:
            yield "seed"
        if not self.data_is_random:
            yield "phase_seed"

    def stream(self, purpose: str, *counters: int) -> np.random.Generator:
        return stream(self.seed, purpose, *counters)
