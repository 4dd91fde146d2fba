"""The choice between state vectors and, under noise, the Pauli basis."""

from functools import lru_cache, partial
from typing import Any

import jax

from specsweep.circuits.gates import Circuit
from specsweep.engines.jax.pauli_scans import PauliForm, PauliKernel, tabulate_paulis
from specsweep.engines.jax.scans import Kernel, Points
from specsweep.engines.jax.stage_arrays import Form, tabulate

type AnyForm = Form | PauliForm


@lru_cache(maxsize=2)
def tabulated(circuit: Circuit, precision: str) -> tuple[Any, AnyForm]:
    if circuit.light_cone.n_channels:
        return tabulate_paulis(circuit, precision)
    return tabulate(circuit, precision)


def kernel_of(form: AnyForm, tables: Any, n_features: int) -> Kernel | PauliKernel:
    if isinstance(form, PauliForm):
        return PauliKernel(tables, form)
    return Kernel(tables, form, n_features)


@partial(jax.jit, static_argnums=0)
def prepared(form: AnyForm, tables: Any, x: Any) -> Points:
    """Call this outside other compiled code, or XLA moves its cosines into the innermost loop."""
    return kernel_of(form, tables, x.shape[1]).prepare(x)
