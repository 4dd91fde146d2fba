"""How the learning rate changes over training, as optax's schedules of the same names do."""

from typing import Annotated, Any

from specsweep import limits, values
from specsweep.parts import Follows, Part, Setting, by_name


class Schedule(Part):
    def factor(self, epochs_done: Any, maths: Any) -> Any:
        """What multiplies the learning rate. `maths` is NumPy, or JAX's inside a batch.

        With mini-batches, `epochs_done` grows by a fraction with each step.
        """
        raise NotImplementedError


class Constant(Schedule):
    name = "constant"

    def factor(self, epochs_done: Any, maths: Any) -> float:
        return 1.0


class Decaying(Schedule):
    decay_epochs: Annotated[
        int,
        Setting(
            values.whole(1, limits.EPOCHS),
            "The epochs in which `cosine` falls to 0, or `exponential` by `decay_rate`.",
            Follows("`epochs`", lambda known: known.epochs),
        ),
    ]


class Cosine(Decaying):
    name = "cosine"

    def factor(self, epochs_done: Any, maths: Any) -> Any:
        return (1 + maths.cos(maths.pi * maths.minimum(epochs_done / self.decay_epochs, 1))) / 2


def _decay_rate(value: Any) -> float:
    if not 0 < values.number(value) < 1:
        raise values.needs("a number above 0 and below 1", value)
    return values.number(value)


class Exponential(Decaying):
    name = "exponential"

    decay_rate: Annotated[
        float,
        Setting(_decay_rate, "The factor on the learning rate after each `decay_epochs` epochs."),
    ] = 0.1

    def factor(self, epochs_done: Any, maths: Any) -> Any:
        return self.decay_rate ** (epochs_done / self.decay_epochs)


SCHEDULES: dict[str, type[Schedule]] = by_name(Constant, Cosine, Exponential)
