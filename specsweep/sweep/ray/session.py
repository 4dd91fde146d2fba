"""Connect to Ray: a private instance on this machine, or a cluster that is already running."""

import logging
import os
import re
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache, partialmethod
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import ray
from ray._private import ray_constants, services, utils, worker
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node

from specsweep.errors import InputError
from specsweep.sweep.machine import has_gpu_support
from specsweep.sweep.ray import janitor
from specsweep.sweep.signals import StopRequest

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
def replaced(module: ModuleType | type, name: str, value: object) -> Iterator[None]:
    """For what Ray has no switch for, or reads on an import that the caller may have done."""
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


@contextmanager
def _scratch() -> Iterator[Path]:
    """A temporary folder, which the janitor deletes."""
    root = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    short = len(root) <= _LONGEST_TEMP_ROOT or sys.platform == "win32"
    folder = tempfile.mkdtemp(prefix="ss", dir=root if short else "/tmp")
    command = [sys.executable, "-P", janitor.__file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)


def _start_private(scratch: Path, workers: int) -> str:
    """Start Ray on loopback, and return a line about its dashboard."""
    ensure_token_if_auth_enabled()
    home = Path.home()
    token = os.environ.get("RAY_AUTH_TOKEN_PATH", str(home / ".ray" / "auth_token"))
    # Unless its home holds this file, Ray asks cloud metadata addresses where it is running.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    for_ray = {
        janitor.MARK: str(scratch),
        "SPT_NOENV": "1",  # or a process that sets its title overwrites that mark
        "HOME": str(scratch),
        "USERPROFILE": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(home / ".cache")),
        "RAY_AUTH_TOKEN_PATH": token,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        **_ONE_THREAD,
    }
    if not has_gpu_support():  # else a worker must first tell JAX whether it has the GPU
        for_ray["RAY_enable_worker_prestart"] = "1"
        for_ray["RAY_num_workers_soft_limit"] = str(workers)  # or Ray ends them as idle
        for_ray["RAY_preload_python_modules"] = "specsweep.sweep.ray.preloading"
    # Ray would wait for its dashboard before it started the first worker.
    start_dashboard, postponed = Node.start_api_server, []

    def postpone(node: Node, **options: Any) -> None:
        postponed.append((node, options))

    with (
        environment(for_ray),
        replaced(Node, "start_api_server", postpone),
        replaced(Node, "start_log_monitor", lambda node: None),  # it only copies logs to drivers
        # Ray would import the dashboard's libraries to see that they are there. We require them.
        replaced(utils, "get_dashboard_dependency_error", lambda: None),
    ):
        ray.init(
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
        for node, options in postponed:
            start_dashboard(node, **options)
    metrics = f"http://127.0.0.1:{ray.nodes()[0]['MetricsExportPort']}/metrics"
    return f"Ray dashboard: http://{node.webui_url} (token in {token}); metrics: {metrics}"


def _kill_at_once(node: Node, kill: Callable[..., None], **options: Any) -> None:
    kill(node, **options | {"allow_graceful": False})


def _join(address: str) -> str:
    if "://" in address:
        raise InputError(
            f"the Ray address {address} (from --address or RAY_ADDRESS) needs the form HOST:PORT "
            "or auto, on a node of the cluster. From elsewhere, use `ray job submit`."
        )
    try:
        # Ray would keep trying for many minutes, even if `auto` leads to a cluster long gone.
        found = services.canonicalize_bootstrap_address(address) if address == "auto" else address
        host, _, port = str(found).rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        with replaced(ray_constants, "NUM_REDIS_GET_RETRIES", 1):
            context = ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
    return f"Joined the Ray cluster at {address}; dashboard: http://{context.dashboard_url}"


@contextmanager
def connected(
    address: str | None, workers: int, say: Callable[[str], None], stop: StopRequest
) -> Iterator[Session]:
    """Use the caller's Ray if it has one, else the cluster at `address`, else a private one."""

    say_once = cache(say)

    def relay(notice: dict[str, Any], ignore_prefix: bool) -> None:
        sentence = re.split(r"\. |\n", notice["lines"][0])[0]
        if not sentence.startswith(("A worker died", "Traceback")):  # deaths.py explains those
            say_once(f"Ray: {sentence}")

    def disconnect() -> None:
        # Half disconnected, Ray would wait a minute at exit for processes that are gone.
        # A private Ray keeps nothing, so its processes need no time to tidy up.
        at_once = partialmethod(_kill_at_once, Node.kill_all_processes)
        with stop.uninterrupted(), replaced(Node, "kill_all_processes", at_once):
            ray.shutdown()

    with ExitStack() as stack:
        scratch = stack.enter_context(_scratch())
        if ray.is_initialized():
            yield Session(scratch, private=False)
            return
        # Under `uv run`, Ray would upload the working folder, results and all.
        stack.enter_context(replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        # Ray's own handler would exit in the middle of starting, with a code of its own.
        stack.enter_context(replaced(utils, "set_sigterm_handler", lambda handler: None))
        # Ray would print its notices among the results, each with a page of possible causes.
        stack.enter_context(replaced(worker, "print_to_stdstream", relay))
        stack.callback(disconnect)
        private = address in (None, "", "local")
        if address and not private:
            say(_join(address))
        else:
            # Otherwise Ray looks up a route to a public address and listens on every interface.
            stack.enter_context(replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
            say(_start_private(scratch, workers))
        yield Session(scratch, private)
