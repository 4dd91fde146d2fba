"""A user's own circuit, as the gates that tracing their function gave."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

import numpy as np

from specsweep import values
from specsweep.arrays import Floats
from specsweep.attachments import Attachment
from specsweep.circuits import serial
from specsweep.circuits.formulas import substituted
from specsweep.circuits.gates import Angle, Circuit, Gate, Monomial, Rotation
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.weights import by_name, read_shape, resolved
from specsweep.errors import Problem, blamed_on
from specsweep.own_code.loading import function_and_label, names_function
from specsweep.parts import Setting


def _circuit(value: Any) -> Any:
    if values.is_word(value, "none"):
        return None
    if not names_function(value):
        raise values.needs("a file and a function in it, such as model.py:circuit", value)
    return value


class Traced(CircuitModel):
    size_settings = ("circuit",)

    circuit: Annotated[
        Attachment,
        Setting(
            _circuit,
            "Your own PennyLane function, as `file.py:name`, in place of the built-in circuit.",
            names_file=True,
        ),
    ]
    weights_shape: Annotated[
        tuple[int | str, ...] | str | None,
        Setting(
            read_shape,
            "The shape of your circuit's weights: numbers, or names in `circuit_args`. "
            "Several arrays go by "
            "name, as in `{theta: [3, 2], bias: []}`.",
            in_id=False,
        ),
    ] = None
    circuit_args: Annotated[
        str,
        Setting(
            values.keywords, "Your circuit's other arguments, such as `{depth: 3}`.", in_id=False
        ),
    ] = "{}"

    def conflicts(self) -> Iterator[Problem]:
        if self.gates.n_features != self.n_features:
            yield Problem("was traced for another number of features; name its file", "circuit")

    def build(self) -> Circuit:
        def in_x(term: Monomial) -> Angle:
            return self.linear_term(*term) if 0 <= term.feature < self.n_features else (term,)

        def with_angle_in_x(gate: Gate) -> Gate:
            if not isinstance(gate, Rotation):
                return gate
            return gate._replace(angle=tuple(chain.from_iterable(map(in_x, gate.angle))))

        traced = serial.from_json(self.circuit.content.decode())
        formulas = tuple(substituted(formula, self.u) for formula in traced.formulas)
        return replace(traced, gates=tuple(map(with_angle_in_x, traced.gates)), formulas=formulas)

    @property
    def notes(self) -> list[str]:
        return [f"{self.circuit.label}: {note}" for note in self.circuit.details.get("notes", ())]

    def weights(self, parameters: Floats) -> Any:
        shapes = resolved(self.weights_shape, json.loads(self.circuit_args))
        return by_name(parameters[: self.gates.n_parameters], shapes)


def attach_circuit(
    source: Any, shape: Any, arguments: str, points: tuple[tuple[float, ...], ...]
) -> Attachment:
    """Trace a function, or the one that `file.py:name` names, and check it at some `points`."""
    from specsweep.circuits.pennylane import tracing  # PennyLane is slow to import

    keywords = json.loads(arguments)
    shapes = resolved(shape, keywords)
    with blamed_on("circuit"), tracing.precise_jax(), function_and_label(source) as found:
        function, label = found
        traced, notes = tracing.trace(function, shapes, np.array(points), keywords)
    return Attachment.of(
        label, serial.to_json(traced).encode(), {"notes": notes} if notes else None
    )
