"""A user's own circuit, as the gates that tracing their function gave."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from specsweep import values
from specsweep.attachments import Attachment
from specsweep.circuits import serial
from specsweep.circuits.gates import ABSENT, Circuit, Gate, Monomial, Rotation
from specsweep.circuits.models import CircuitModel
from specsweep.errors import InputError, Problem, blamed_on
from specsweep.own_code.loading import function_and_label, names_function
from specsweep.parts import Setting


def _circuit(value: Any) -> Any:
    if values.is_word(value, "none"):
        return None
    if not names_function(value):
        raise values.needs("a file and a function in it, such as model.py:circuit", value)
    return value


def _shape(value: Any) -> tuple[int | str, ...]:
    def size(item: Any) -> int | str:
        if isinstance(item, str) and item.isidentifier():
            return item
        return values.whole(0, 10**6)(item)

    return values.list_of(size, "[3, 4, 2]")(value if values.is_list(value) else [value])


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
        tuple[int | str, ...] | None,
        Setting(
            _shape, "The shape of its weights: numbers, or names in `circuit_args`.", in_id=False
        ),
    ] = None
    circuit_args: Annotated[
        str, Setting(values.keywords, "Its other arguments, such as `{depth: 3}`.", in_id=False)
    ] = "{}"

    def conflicts(self) -> Iterator[Problem]:
        if self.gates.n_features != self.n_features:
            yield Problem("was traced for another number of features; name its file", "circuit")

    def build(self) -> Circuit:
        def rescaled(term: Monomial) -> Monomial:
            if term.feature == ABSENT:
                return term
            return term._replace(coefficient=term.coefficient * self.input_scale)

        def with_input_scale(gate: Gate) -> Gate:
            if not isinstance(gate, Rotation):
                return gate
            return gate._replace(angle=tuple(map(rescaled, gate.angle)))

        traced = serial.from_json(self.circuit.content.decode())
        return replace(traced, gates=tuple(map(with_input_scale, traced.gates)))


def attach_circuit(
    source: Any, shape: tuple[int | str, ...] | None, arguments: str, n_features: int
) -> Attachment:
    """Trace a function, or the one that `file.py:name` names."""
    from specsweep.circuits.pennylane import tracing  # PennyLane is slow to import

    keywords = json.loads(arguments)
    sizes = tuple(keywords.get(size) if isinstance(size, str) else size for size in shape or ())
    valid = all(type(size) is int and size >= 0 for size in sizes)
    if not (sizes and valid and math.prod(sizes) <= 200_000):
        message = (
            "a circuit needs the shape of its weights, of up to 200,000 in all: whole "
            "numbers, or names of whole numbers in circuit_args, such as [depth, 4, 3]"
        )
        raise InputError(Problem(message, "weights_shape", related=("circuit",)))
    with blamed_on("circuit"), tracing.precise_jax(), function_and_label(source) as found:
        function, label = found
        traced = tracing.trace(function, sizes, n_features, keywords)
    return Attachment.of(label, serial.to_json(traced).encode())
