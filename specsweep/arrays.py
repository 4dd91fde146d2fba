"""Names for the array types in signatures, and the library that an array belongs to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Complexes = NDArray[np.complex128]
type Integers = NDArray[np.int64]


def maths_of(array: Any) -> Any:
    """NumPy, or JAX's NumPy for one of its arrays."""
    return array.__array_namespace__()
