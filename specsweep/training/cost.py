"""What a run will need, from what its parts say, without building anything large."""

from specsweep import limits
from specsweep.circuits.bases import bases_of
from specsweep.engines import mixed
from specsweep.engines.lightning import REFERENCE
from specsweep.errors import InputError, Problem
from specsweep.training.rule_kinds import RuleKind
from specsweep.training.run_parts import Parts

_DRAW_SECONDS = 5e-8


def _rule(parts: Parts) -> RuleKind | None:
    kinds = parts.rule_kinds(parts.model.size.band, parts.data.span, parts.data.n_train)
    return kinds[0] if kinds else None


def _rule_cost(parts: Parts) -> tuple[float, float]:
    """Seconds and bytes, with those of the test points."""
    kind, points = _rule(parts), parts.data.n_train
    return (1.5 * kind.seconds(points), kind.memory_bytes(points)) if kind else (0, 0)


def nodes(parts: Parts) -> int:
    """How many points a loss over the whole data set evaluates, or more if they repeat."""
    kind = _rule(parts)
    return kind.nodes if kind else parts.data.n_train


def _records(parts: Parts) -> int:
    """The numbers that a run records."""
    return parts.duration.n_records * (len(parts.tracking.track_frequencies) + 1)


def host_bytes(parts: Parts) -> int:
    """What a run keeps while it trains in a batch."""
    return 800_000 + 100 * parts.data.n_train + 40 * _records(parts)


def _n_words(parts: Parts) -> int:
    """The simulators that shots are drawn from."""
    bases = bases_of(parts.circuit.measured) if parts.estimator.shots else []
    return sum(len(basis.products) for basis in bases)


def simulation_bytes(parts: Parts) -> int:
    size, points = parts.model.size, nodes(parts)
    each = parts.engine.memory_bytes(size, points)
    if parts.estimator.gradient != "parameter_shift":
        return int(each * (1 + _n_words(parts)))
    shifting = parts.engine.shifting_bytes(size, points) + 100 * size.parameters * min(points, 2000)
    return int(each + _n_words(parts) * shifting)


def _check_bytes(parts: Parts) -> float:
    size = parts.model.size
    if size.channels:
        return mixed.memory_bytes(size)
    return 0 if parts.engine == REFERENCE else REFERENCE.memory_bytes(size, nodes(parts))


def _memory_by_cause(parts: Parts) -> dict[tuple[str, ...], float]:
    """Bytes, under the settings that decide them."""
    size, points = parts.model.size, nodes(parts)
    # A stretch of records is a million outputs at most. The operator of a spectrum has up to one
    # row for each frequency.
    rows = 0 if parts.data.is_evenly_spaced else len(parts.tracking.track_frequencies)
    per_point = 560 + 40 * parts.data.n_features * (1 + parts.tracking.trend) + 64 * rows
    per_point += 40 * (parts.model.n_inputs - parts.data.n_features)
    noises = parts.circuit.rates if parts.is_circuit else {}
    outputs = 64 * min(parts.duration.n_records * points, 2**20)
    return {
        (*parts.model.size_settings, *noises): simulation_bytes(parts) + _check_bytes(parts),
        ("epochs", "eval_every", "track_frequencies"): 200 * _records(parts),
        parts.data.size_settings: outputs + parts.data.n_train * per_point + _rule_cost(parts)[1],
        ("optimizer",): parts.optimiser.extra_cost(points, size.parameters)[1],
    }


def memory_bytes(parts: Parts) -> int:
    """Peak memory beyond that of the libraries."""
    return int(sum(_memory_by_cause(parts).values()))


def too_much_memory(needed: float) -> str | None:
    if needed <= limits.RUN_MEMORY_BYTES:
        return None
    limit = limits.RUN_MEMORY_BYTES // 2**30
    return f"a run would need about {needed / 2**30:,.0f} GiB, past the limit of {limit} GiB"


def check_memory(parts: Parts) -> None:
    causes = _memory_by_cause(parts)
    if excess := too_much_memory(sum(causes.values())):
        key, *others = keys = max(causes, key=causes.__getitem__)
        message = f"{excess}; change {' or '.join(keys)}"
        raise InputError(Problem(message, key, related=tuple(others)))


def disk_bytes(parts: Parts) -> int:
    fits, parameters = (
        (34 + 10 * parts.data.n_features) * parts.data.n_train,
        32 * parts.model.size.parameters,
    )
    return int(18_000 + 14 * _records(parts) + fits + parameters)


def gradient_seconds(parts: Parts, points: int) -> float:
    is_even = parts.data.is_evenly_spaced and points == parts.data.n_train
    return parts.engine.gradient_seconds(parts.model.size, points, evenly_spaced=is_even)


def output_seconds(parts: Parts) -> float:
    """Of the outputs at the nodes, and their spectrum."""
    return gradient_seconds(parts, nodes(parts)) / 3 + 3e-7 * len(parts.tracking.track_frequencies)


def _step_seconds(parts: Parts) -> float:
    size, batches, words = parts.model.size, parts.batches, _n_words(parts)
    points = nodes(parts) if batches.count == 1 else batches.size
    exact, draws = gradient_seconds(parts, points), _DRAW_SECONDS * words * batches.size
    if parts.estimator.gradient == "parameter_shift":
        exact = 1e-4 + words * parts.engine.shifting_seconds(size, points)
        return exact + 2 * size.parameters * draws
    if parts.estimator.gradient == "spsa":
        return 1e-4 + max(words, 1) * exact * 2 / 3 + 2 * draws
    extra = parts.optimiser.extra_cost(points, size.parameters)[0]
    if not parts.loss.is_quadratic:  # it needs the outputs first, and a call for each step
        extra += 1e-5 + exact / 3
    return parts.optimiser.gradients_per_step * exact + extra


def finishing_seconds(parts: Parts) -> float:
    """Building the model, its checks on all points and on PennyLane, and writing its tables."""
    size, n_train = parts.model.size, parts.data.n_train
    building = 0.008 + 4e-5 * size.gates + _rule_cost(parts)[0]
    checks = mixed.seconds(size) if size.channels else 3 * REFERENCE.gradient_seconds(size, 1)
    return building + checks + gradient_seconds(parts, n_train) * 2 / 3


def training_seconds(parts: Parts) -> float:
    """With its finishing."""
    steps = (parts.duration.epochs + 1) * parts.batches.count
    training = steps * _step_seconds(parts) + parts.duration.n_records * output_seconds(parts)
    if parts.batches.count > 1:  # shuffling
        training += parts.duration.epochs * (2e-5 + 1e-8 * parts.data.n_train)
    return parts.engine.start_seconds + training + finishing_seconds(parts)
