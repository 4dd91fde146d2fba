"""Group runs into trials. A trial costs the driver about 10 ms, so short runs travel together."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from specsweep.sweep.planning import Work

_LIBRARY_BYTES = 400 * 2**20
_TRIAL_SECONDS = 10.0
_TRIALS_PER_WORKER = 20  # so that the last trials leave workers idle only briefly
_MOST_RUNS = 100


class Batch(NamedTuple):
    run_ids: tuple[str, ...]
    memory: int


def declared_memory(work: Work) -> int:
    """Rounded up to a few sizes, since Tune reuses an actor only for the same request."""
    needed = _LIBRARY_BYTES + work.memory_bytes
    grain = max(2**28, 1 << (needed.bit_length() - 3))
    return -(-needed // grain) * grain


def batches(work: Iterable[Work], workers: int) -> list[Batch]:
    """The largest runs come first."""
    by_memory: defaultdict[int, list[tuple[str, float]]] = defaultdict(list)
    for each in work:
        by_memory[declared_memory(each)].append((each.settings.run_id, each.seconds))
    total = sum(seconds for runs in by_memory.values() for _, seconds in runs)
    enough = min(_TRIAL_SECONDS, total / (workers * _TRIALS_PER_WORKER))
    made = []
    for memory, runs in sorted(by_memory.items(), reverse=True):
        groups: list[list[str]] = []
        filled = float("inf")
        for run_id, seconds in runs:
            if filled + seconds > enough or len(groups[-1]) == _MOST_RUNS:
                groups.append([])
                filled = 0.0
            groups[-1].append(run_id)
            filled += seconds
        made += [Batch(tuple(group), memory) for group in groups]
    return made
