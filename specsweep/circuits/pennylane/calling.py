"""Hand a user's function its weights and its data, in whichever places and form it takes them."""

import copy
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from specsweep.circuits.pennylane.from_pennylane import Refusal
from specsweep.circuits.weights import Shapes, by_name

_DATA_NAMES = ("x", "inputs", "features", "data")
_WEIGHT_NAMES = ("w", "weights", "params", "parameters", "theta", "thetas")
_Parameter = inspect.Parameter


def _places(names: list[str], shapes: Shapes) -> tuple[str, str]:
    """The argument that takes all the weights, if one does, and that which takes the data."""
    spread = isinstance(shapes, dict) and set(shapes) <= set(names)
    free = [name for name in names if not (spread and name in shapes)]
    if len(free) < (1 if spread else 2):
        raise Refusal("the function needs one argument for its weights and one for the data")
    data = [name for name in free if name.lower() in _DATA_NAMES]
    if spread:
        return "", (data or free)[0]
    if data:
        chosen = data[1] if data[:2] == free[:2] else data[0]
    else:
        is_weights = [name.lower() in _WEIGHT_NAMES for name in free[:2]]
        chosen = free[0] if is_weights == [False, True] else free[1]
    return next(name for name in free if name != chosen), chosen


@dataclass(frozen=True)
class Caller:
    function: Callable[..., Any]
    shapes: Shapes
    keywords: dict[str, Any]

    @property
    def n_parameters(self) -> int:
        shapes = self.shapes.values() if isinstance(self.shapes, dict) else [self.shapes]
        return sum(map(math.prod, shapes))

    def __call__(self, flat: Any, x: Any) -> Any:
        weights, keywords = by_name(flat, self.shapes), copy.deepcopy(self.keywords)
        signature = inspect.signature(self.function)
        kinds = {name: each.kind for name, each in signature.parameters.items()}
        stars = _Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD
        names = [name for name in kinds if kinds[name] not in stars and name not in keywords]
        if _Parameter.VAR_POSITIONAL in kinds.values() and len(names) < 2:
            return self.function(weights, x, **keywords)
        whole, data = _places(names, self.shapes)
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
