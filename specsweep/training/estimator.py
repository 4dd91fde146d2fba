"""The part that says how a gradient is found: exactly, or as hardware would find it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from specsweep import values
from specsweep.circuits.bases import bases_of
from specsweep.circuits.gates import is_trainable
from specsweep.circuits.models import CircuitModel
from specsweep.errors import Problem
from specsweep.parts import Follows, Part, Setting

_MOST_SHOTS = 10**9


def _shots(value: Any) -> int | None:
    try:
        return None if values.is_word(value, "exact") else values.whole(1, _MOST_SHOTS)(value)
    except ValueError:
        raise values.needs(f"a whole number from 1 to {_MOST_SHOTS:,}, or exact", value) from None


class Estimator(Part):
    shots: Annotated[
        int | None,
        Setting(
            _shots,
            "The shots for each circuit that training evaluates.",
            Follows("`exact`", lambda known: None),
            when_null="exact",
        ),
    ]
    gradient: Annotated[
        str,
        Setting(
            values.name(["exact", "parameter_shift", "spsa"]),
            "`exact`, `parameter_shift` or `spsa`. Without shots, `parameter_shift` equals "
            "`exact`.",
            Follows(
                "`exact`; with shots `parameter_shift`",
                lambda known: "parameter_shift" if known.shots else "exact",
            ),
        ),
    ]
    spsa_step: Annotated[
        float, Setting(values.positive, "How far `spsa` moves each parameter to either side.")
    ] = 0.2

    def conflicts(self) -> Iterator[Problem]:
        if self.shots and self.gradient == "exact":
            message = "cannot be exact with shots; use parameter_shift, which is exact without them"
            yield Problem(message, "gradient", related=("shots",))

    def idle(self) -> Iterator[str]:
        if self.gradient != "spsa":
            yield "spsa_step"

    def canonical(self) -> Self:
        is_exact = self.gradient == "parameter_shift" and not self.shots
        return replace(self, gradient="exact") if is_exact else self

    @property
    def is_exact(self) -> bool:
        return self.gradient == "exact"

    def shots_per_point(self, model: CircuitModel) -> int:
        """In one step. A controlled rotation is shifted as the plain ones that it consists of."""
        assert self.shots
        circuits = 2
        if self.gradient == "parameter_shift":
            trained = (g for g in model.gates.light_cone.rotations if is_trainable(g.angle))
            circuits = 2 * sum(2 ** len(gate.controls) for gate in trained)
            circuits += 2 if model.trainable_output else 1
        return self.shots * circuits * len(bases_of(model.measured))
