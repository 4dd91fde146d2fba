"""Hand a user's function its weights and its data, in whichever places and form it takes them."""

import copy
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from specsweep.circuits.pennylane.from_pennylane import Refusal
from specsweep.circuits.weights import Shapes, by_name

_DATA_NAMES = ("x", "inputs", "features", "data")
_DATA_WORDS = {*_DATA_NAMES, "xs", "input", "feature", "sample", "point", "datapoint"}
_WEIGHT_WORDS = {"w", "weight", "weights", "params", "parameters", "theta", "thetas", "var"}
_Parameter = inspect.Parameter


def _likeness_to_data(name: str) -> int:
    """0 if the name says nothing, and below that if it sounds like weights."""
    words = set(name.lower().split("_"))
    if name.lower() in _DATA_NAMES:
        return 2
    if words & _WEIGHT_WORDS:
        return -1
    return 1 if words & _DATA_WORDS else 0


@dataclass
class Caller:
    function: Callable[..., Any]
    shapes: Shapes
    keywords: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    @property
    def n_parameters(self) -> int:
        shapes = self.shapes.values() if isinstance(self.shapes, dict) else [self.shapes]
        return sum(map(math.prod, shapes))

    def _places(self, names: list[str]) -> tuple[str, str]:
        """The argument that takes all the weights, if one does, and that which takes the data."""
        is_spread = isinstance(self.shapes, dict) and set(self.shapes) <= set(names)
        free = [name for name in names if not (is_spread and name in self.shapes)]
        if len(free) < (1 if is_spread else 2):
            raise Refusal("the function needs one argument for its weights and one for the data")
        if is_spread:
            return "", max(free, key=lambda name: name.lower() in _DATA_NAMES)
        first, second, *others = free
        named = [name for name in others if name.lower() in _DATA_NAMES]
        data = max([second, first, *named], key=_likeness_to_data)
        if data == second and _likeness_to_data(first) == _likeness_to_data(second):
            self.notes = [
                f"its argument {first} gets the weights and {second} the data; to say so, or the "
                "opposite, name them weights and x"
            ]
        return second if data == first else first, data

    def __call__(self, flat: Any, x: Any) -> Any:
        weights, keywords = by_name(flat, self.shapes), copy.deepcopy(self.keywords)
        signature = inspect.signature(self.function)
        kinds = {name: each.kind for name, each in signature.parameters.items()}
        stars = _Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD
        names = [name for name in kinds if kinds[name] not in stars and name not in keywords]
        if _Parameter.VAR_POSITIONAL in kinds.values() and len(names) < 2:
            return self.function(weights, x, **keywords)
        whole, data = self._places(names)
        given = ({whole: weights} if whole else weights) | {data: x}
        needed = (name for name in names if signature.parameters[name].default is _Parameter.empty)
        if lacking := [name for name in needed if name not in given]:
            raise Refusal(
                f"nothing gives the function its {', '.join(lacking)}; name several arrays of "
                "weights as in weights_shape: {a: [3], b: [2, 2]}, and the rest in circuit_args"
            )
        bound = signature.bind_partial()
        bound.arguments.update(given)
        return self.function(*bound.args, **bound.kwargs, **keywords)
