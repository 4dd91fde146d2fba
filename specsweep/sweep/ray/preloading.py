"""What a private Ray's workers import as they start, while the dashboard is still coming up."""

import gc
from importlib import import_module

_NEEDED = (
    "specsweep.sweep.ray.worker",
    "specsweep.engines.numba.numba_simulator",
    "specsweep.engines.lightning.lightning_simulator",
)

gc.disable()  # imports leave little garbage, and looking for it takes a fifth of their time
try:
    for name in _NEEDED:
        import_module(name)
    gc.freeze()
finally:
    gc.enable()
