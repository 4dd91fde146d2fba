"""Names for the array types in signatures, and the library that an array belongs to."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Complexes: TypeAlias = NDArray[np.complex128]
Integers: TypeAlias = NDArray[np.int64]


def maths_of(array: Any) -> Any:
    """NumPy, or JAX's NumPy for one of its arrays."""
    return array.__array_namespace__()
