"""Connect to Ray: a private instance on this machine, or a cluster that is already running."""

import logging
import os
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import psutil
import ray
from ray._private import ray_constants, utils
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

from specsweep.errors import InputError
from specsweep.sweep import janitor
from specsweep.sweep.machine import has_gpu_support

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_LONGEST_TEMP_ROOT = 24  # Ray's socket paths must stay under 104 bytes on macOS, 107 on Linux


class Session(NamedTuple):
    scratch: Path
    private: bool


@contextmanager
def environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {key: os.environ.get(key) for key in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for key, value in before.items():
            if value is None:
                os.environ.pop(key, None)
            else:
                os.environ[key] = value


@contextmanager
def _replaced(module: ModuleType, name: str, value: object) -> Iterator[None]:
    """Ray reads its switches on import, which the caller's program may have done already."""
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


@contextmanager
def _scratch() -> Iterator[tuple[Path, Callable[[], None]]]:
    """A temporary folder, and a function that puts our new processes on the janitor's list."""
    root = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    short = len(root) <= _LONGEST_TEMP_ROOT or sys.platform == "win32"
    folder = tempfile.mkdtemp(prefix="ss", dir=root if short else "/tmp")
    command = [sys.executable, "-P", janitor.__file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        strangers = set(psutil.Process().children())

        def enlist() -> None:
            assert process.stdin is not None
            for child in set(psutil.Process().children()) - strangers:
                for member in (child, *child.children(recursive=True)):
                    process.stdin.write(b"%d\n" % member.pid)
            process.stdin.flush()

        yield Path(folder), enlist


def _start_private(scratch: Path, workers: int) -> str:
    """Start Ray on loopback, and return a line about its dashboard."""
    ensure_token_if_auth_enabled()
    home = Path.home()
    token = os.environ.get("RAY_AUTH_TOKEN_PATH", str(home / ".ray" / "auth_token"))
    # Unless its home holds this file, Ray asks cloud metadata addresses where it is running.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    for_ray = {
        "HOME": str(scratch),
        "USERPROFILE": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(home / ".cache")),
        "RAY_AUTH_TOKEN_PATH": token,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        **_ONE_THREAD,
    }
    with environment(for_ray):
        context = ray.init(
            address="local",  # a bare init would join any cluster running on this machine
            num_cpus=workers,
            num_gpus=None if has_gpu_support() else 0,
            object_store_memory=2**28,
            include_dashboard=True,
            dashboard_host="127.0.0.1",
            _temp_dir=str(scratch),
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    metrics = f"http://127.0.0.1:{ray.nodes()[0]['MetricsExportPort']}/metrics"
    return f"Ray dashboard: http://{context.dashboard_url} (token in {token}); metrics: {metrics}"


def _join(address: str) -> str:
    if "://" in address:
        raise InputError(
            f"the Ray address {address} (from --address or RAY_ADDRESS) needs the form HOST:PORT "
            "or auto, on a node of the cluster. From elsewhere, use `ray job submit`."
        )
    try:
        if address != "auto":  # Ray would keep trying for many minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        context = ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
    return f"Joined the Ray cluster at {address}; dashboard: http://{context.dashboard_url}"


@contextmanager
def connected(address: str | None, workers: int, say: Callable[[str], None]) -> Iterator[Session]:
    """Use the caller's Ray if it has one, else the cluster at `address`, else a private one."""
    with ExitStack() as stack:
        scratch, enlist = stack.enter_context(_scratch())
        if ray.is_initialized():
            yield Session(scratch, private=False)
            return
        # Under `uv run`, Ray would upload the working folder, results and all.
        stack.enter_context(_replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        # Ray's own handler would exit in the middle of starting, with a code of its own.
        stack.enter_context(_replaced(utils, "set_sigterm_handler", lambda handler: None))
        stack.callback(ray.shutdown)
        private = address in (None, "", "local")
        if address and not private:
            say(_join(address))
        else:
            # Otherwise Ray looks up a route to a public address and listens on every interface.
            stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
            try:
                say(_start_private(scratch, workers))
            finally:
                enlist()
        yield Session(scratch, private)
