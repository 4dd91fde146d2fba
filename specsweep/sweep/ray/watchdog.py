"""Notice when the Ray under the driver dies, for which Tune would wait for ever."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray.experimental.internal_kv import internal_kv_get_gcs_client

from specsweep.sweep.signals import StopRequest

_PAUSE_SECONDS = 1
_ANSWER_SECONDS = 5
_MOST_SILENCES = 4  # counted, not timed, so that a driver that was suspended raises no alarm


@contextmanager
def watching_ray(stop: StopRequest) -> Iterator[None]:
    """From a thread, since the main one may be stuck in a call to Ray."""
    context, ended = ray.get_runtime_context(), threading.Event()
    gcs, gcs_address = internal_kv_get_gcs_client(), context.gcs_address
    node, node_address = ray.NodeID.from_hex(context.get_node_id()), ray.util.get_node_ip_address()

    def fail(cause: str) -> None:
        stop.fail(f"{cause}. Written runs are safe, and the same command goes on from them.")

    def watch() -> None:
        silences = 0
        while not ended.wait(_PAUSE_SECONDS):
            try:
                (alive,) = gcs.check_alive([node], timeout=_ANSWER_SECONDS)
            except ray.exceptions.RayError:
                silences += 1
            else:
                silences = 0
                if not alive:
                    return fail(f"Ray's raylet on the driver's node ({node_address}) has died")
            if silences == _MOST_SILENCES:
                return fail(f"Ray's head (its GCS server at {gcs_address}) has stopped answering")
        return None

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
