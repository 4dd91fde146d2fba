"""Stand-ins for JAX on a GPU. Each gives the environment of a machine that has one."""

from processes import with_module

_FAILING = """
from jax._src import xla_bridge

def start():
    raise RuntimeError("the driver is too old")

def initialize():
    xla_bridge.register_backend_factory("fake", start, priority=500, fail_quietly=False)
"""

_WORKING = """
import importlib.util, sys

class Finder:
    def find_spec(self, name, path, target):
        if name == "jax":
            sys.meta_path.remove(self)
            spec = importlib.util.find_spec(name)
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda jax: (
                load(jax), setattr(jax, "default_backend", lambda: "gpu")
            )
            return spec

sys.meta_path.insert(0, Finder())
"""


def failing_gpu(folder):
    """A plug-in registered as CUDA's is, so that JAX raises its error on first use."""
    return with_module(folder / "failing", "jax_plugins.fake", _FAILING)


def working_gpu(folder):
    """JAX computes on the CPU, and calls it a GPU."""
    return with_module(folder / "working", "sitecustomize", _WORKING)
