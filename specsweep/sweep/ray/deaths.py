"""Find out why a worker died, and claim no more than Ray and the worker's node can show."""

import pickle
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray._private import state
from ray.air.execution._internal.event_manager import RayEventManager
from ray.exceptions import ActorUnavailableError, RayActorError, RayError, RayTaskError
from ray.tune.experiment import Trial
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from specsweep.errors import SweepError
from specsweep.version import build_name

_ANSWER_SECONDS = 60
_LOG_CHARACTERS = 50_000


class Death(NamedTuple):
    reason: str
    may_be_the_run: bool = False
    node_lost: bool = False


class DeathAwareEvents(RayEventManager):
    """Tune crashes on errors that it does not expect, and OutOfMemoryError is one of them."""

    def track_future(
        self,
        future: Any,
        on_result: Callable[[Any], None] | None = None,
        on_error: Callable[[Exception], None] | None = None,
    ) -> None:
        def as_death(error: Exception) -> None:
            if not isinstance(error, RayActorError | RayTaskError):
                error = RayActorError(error_msg=f"{type(error).__name__}: {error}")
            if on_error is None:
                raise error
            on_error(error)

        super().track_future(future, on_result, as_death)


def _node(node_id: str) -> dict[str, Any]:
    return next((node for node in ray.nodes() if node["NodeID"] == node_id), {})


def node_name(node_id: str) -> str:
    if node := _node(node_id):
        return f"node {node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
    return f"node {node_id}"


def last_line(error: object) -> str:
    return str(error).strip().rpartition("\n")[2].strip()


def unfit(node: str, cause: str) -> SweepError:
    """Every other trial on that node would meet the same error."""
    return SweepError(
        f"{node} cannot run specsweep: {cause}\nInstall specsweep {build_name()} and its "
        "libraries on every node. No run is stored as failed for this."
    )


@ray.remote(num_cpus=0, max_retries=0)
def _error_log(pid: int) -> str:
    """On a worker's node, which need not have specsweep: the end of the worker's stderr."""
    time.sleep(1)  # a node that is shutting down may end its workers first
    # By its full name, since Ray sends this function by value, with the globals that it uses.
    node: Any = ray._private.worker.global_worker.node
    logs = Path(node.get_logs_dir_path()).glob(f"worker-*-{pid}.err")
    return "".join(log.read_text(errors="replace") for log in logs)[-_LOG_CHARACTERS:]


class Inquest:
    """Ray's error does not tell a dead worker from a dead node, so the node is asked."""

    def __init__(self, trial: Trial) -> None:
        if trial.pickled_error_file is None:  # no worker's death, so a fault of Tune's own
            raise SweepError(f"Ray Tune failed: {last_line(Path(trial.error_file).read_text())}")
        # `get_pickled_error` looks in the experiment's storage, where the file arrives much later.
        self._error = error = pickle.loads(Path(trial.pickled_error_file).read_bytes())
        if isinstance(error, RayTaskError):  # a run's own errors come back as data
            raise unfit(f"node {error.ip}", last_line(error))
        self._answer = None
        self._deadline = time.monotonic() + _ANSWER_SECONDS
        if actor := error.actor_id and state.actors(error.actor_id):
            self._node_id = node_id = actor["Address"]["NodeID"]
            self._node = node_name(node_id)
            if error.actor_init_failed:
                raise unfit(self._node, last_line(error))
            if not ray.NodeID.from_hex(node_id).is_nil():
                there = NodeAffinitySchedulingStrategy(node_id, soft=False)
                ask = _error_log.options(scheduling_strategy=there)
                self._answer = ask.remote(actor["Pid"])

    def verdict(self) -> Death | None:
        """None while the node may yet answer."""
        if self._answer is None:
            return _as_ray_reports(str(self._error))
        if ray.wait([self._answer], timeout=0)[0]:
            try:
                return self._on_a_live_node(ray.get(self._answer))
            except RayError:
                if not _node(self._node_id).get("Alive"):
                    return Death(f"{self._node} was lost", node_lost=True)
        if time.monotonic() < self._deadline:
            return None
        ray.cancel(self._answer)
        return Death(f"{self._node} stopped answering", node_lost=True)

    def _on_a_live_node(self, log: str) -> Death:
        text, node = str(self._error), self._node
        if "Failed to load actor class" in log:
            errors = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", log, re.MULTILINE)
            raise unfit(node, errors[-1] if errors else last_line(log))
        in_python = re.search(r"Fatal Python error: (.+)", log)
        if crash := in_python or re.search(r"\*\*\* (SIG(?!TERM)\w+) received", log):
            return Death(f"it crashed on {node}: {crash[1]}", may_be_the_run=True)
        if isinstance(self._error, ActorUnavailableError):
            return Death(f"Ray lost contact with it, although {node} answers")
        if "*** SIGTERM received" in log or "receives a SIGTERM" in text:
            return Death(f"it was ended by SIGTERM on {node}", may_be_the_run=True)
        if "connection error code" in text:
            reason = (
                f"it vanished from {node}, as on SIGKILL; `dmesg` there shows whether the kernel "
                "killed it for lack of memory"
            )
            # A library that calls exit() looks the same, but may have said why.
            if said := last_line(re.sub(r"^:\w+:.*", "", log, flags=re.MULTILINE)):  # Ray's tags
                reason += f". Its log ends: {said}"
            return Death(reason, may_be_the_run=True)
        reported = f"Ray reports from {node}: {last_line(text).rstrip('.')}"
        return Death(reported, may_be_the_run="worker process has died" in text)


def _as_ray_reports(text: str) -> Death:
    if text.startswith("OutOfMemoryError"):
        usage = re.search(r"IP: ([^,]+),.* was (.+? limit)", text)
        node = f"node {usage[1]} ran out of memory ({usage[2]})" if usage else "memory ran out"
        reason = f"Ray killed it because {node}; use fewer workers or larger nodes"
        return Death(reason, may_be_the_run=True)
    return Death(f"Ray reports: {last_line(text).rstrip('.')}")
