"""Group runs into trials. A trial costs the driver about 10 ms, so short runs travel together."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from specsweep.sweep.planning import Work
from specsweep.training import cost

_LIBRARY_BYTES = 400 * 2**20
_TRIAL_SECONDS = 10.0
_TRIALS_PER_WORKER = 20  # so that the last trials leave workers idle only briefly
_FINISHING_SECONDS = 0.5  # a GPU hands runs over faster than the driver could start trials
_MOST_RUNS = 100
_MOST_ON_GPU = 1024
_BATCH_BYTES = 2 * 2**30


class Bundle(NamedTuple):
    run_ids: tuple[str, ...]
    memory: int
    gpu: bool = False
    cores: int = 1  # more than Ray is asked for, where those would otherwise be idle


def _declared(needed: int) -> int:
    """Rounded up to a few sizes, since Tune reuses an actor only for the same request."""
    grain = max(2**28, 1 << (needed.bit_length() - 3))
    return -(-needed // grain) * grain


def _groups(work: list[Work], seconds: float, most: int) -> Iterator[list[Work]]:
    group: list[Work] = []
    filled = 0.0
    for each in work:
        if group and (filled + each.seconds > seconds or len(group) >= most):
            yield group
            group, filled = [], 0.0
        group.append(each)
        filled += each.seconds
    yield group


def asks_for_gpu(work: Work) -> bool:
    return work.train and not work.handed_over and work.settings.parts.engine.trains_batches


def suits_a_gpu(work: Work) -> bool:
    return work.train and not work.handed_over and work.settings.parts.suits_a_gpu


def batches(work: Collection[Work], workers: int, gpus: int = 0) -> list[Bundle]:
    """The largest runs come first. If there are GPUs, they train all that the JAX engine may."""
    kinds: defaultdict[tuple[bool, int, bool], list[Work]] = defaultdict(list)
    for each in work:
        gpu = gpus > 0 and suits_a_gpu(each)
        memory = _declared(_LIBRARY_BYTES + each.memory_bytes)
        kinds[gpu, memory, gpu or asks_for_gpu(each)].append(each)
    total = sum(each.seconds for each in work)
    enough = min(_TRIAL_SECONDS, total / (workers * _TRIALS_PER_WORKER))
    if all(each.handed_over for each in work):
        enough = max(enough, _FINISHING_SECONDS)
    made = []
    for (gpu, memory, together), alike in sorted(kinds.items(), reverse=True):
        most = min(_MOST_ON_GPU, -(-len(alike) // gpus)) if gpu else _MOST_RUNS
        records = max(cost.host_bytes(each.settings.parts) for each in alike) if together else 0
        if together:  # the records of all its runs are in memory at once
            most = min(most, max(1, _BATCH_BYTES // records))
            engine = alike[0].settings.parts.engine.chosen(has_gpu=gpu)
            memory = _declared(memory + engine.library_bytes + records * min(most, len(alike)))
        for group in _groups(alike, math.inf if gpu else enough, most):
            made.append(Bundle(tuple(each.settings.run_id for each in group), memory, gpu))
    return made
