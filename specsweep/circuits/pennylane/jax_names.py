"""PennyLane 0.45 calls two functions by names that JAX has since removed from `jax.core`."""

import jax
from jax._src import core


def restore_jax_names() -> None:
    """Without them, no QNode can be traced or compiled by JAX."""
    for name in ("is_concrete", "concrete_or_error"):
        vars(jax.core).setdefault(name, getattr(core, name))
