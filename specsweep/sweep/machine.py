"""What this machine offers a sweep."""

import contextlib
import os
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path, PurePosixPath


def _cpu_groups(root: Path) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, whose limits bind too."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):  # version 2 names none
                mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                group = PurePosixPath(path.lstrip("/"))
                yield from (mount / each for each in (group, *group.parents))


def cpu_quota(root: Path = Path("/")) -> float | None:
    """The cores that control groups, of version 1 or 2, allow this process."""
    quotas = []
    for group in _cpu_groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # no limit reads "max" or -1
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    quotas.append(quota / period)
    return min(quotas, default=None)


def usable_cores() -> int:
    """Within the CPU affinity, which is how Slurm allocates, and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    return max(1, int(min(cores, cpu_quota() or cores)))


def has_gpu_support() -> bool:
    """Whether JAX has a plugin for a GPU, such as the `cuda` extra installs."""
    return bool(entry_points(group="jax_plugins"))


def gpu_problem() -> str | None:
    """Start JAX in this process, and say why it cannot compute on a GPU, if it cannot."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or it takes 75% of the memory
    try:
        import jax

        if jax.default_backend() != "gpu":
            return 'JAX finds no GPU; it needs an NVIDIA one, its driver and the "cuda" extra'
        jax.numpy.arange(2).sum().block_until_ready()  # a GPU that is too old fails only here
    except Exception as error:
        return f"{type(error).__name__}: {error}".splitlines()[0]
    return None
