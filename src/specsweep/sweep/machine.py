"""What this machine offers a sweep."""

import contextlib
import os
from importlib.metadata import entry_points
from pathlib import Path


def usable_cores() -> int:
    """Within the CPU affinity, which is how Slurm allocates, and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores or 1, quota // period)
    return max(1, cores or 1)


def has_gpu_support() -> bool:
    """Whether JAX has a plugin for a GPU, such as the `cuda` extra installs."""
    return bool(entry_points(group="jax_plugins"))
