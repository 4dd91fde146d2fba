"""Predict how fast each target frequency is learnt, from the Jacobian J at initialisation.

The tangent kernel projected on frequency k is K_k = ‖∂c_k/∂θ‖². Under gradient descent at rate η
with a fixed kernel, the residual on the training points evolves through all of it:

    r_t = (1 − 2η J Jᵀ / N)^t r_0

Adam moves every parameter at about the same rate, so what counts there is ‖∂c_k/∂θ‖₁. It is
averaged with its value a short random step away, as training soon leaves a special starting point.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from specsweep.arrays import Complexes, Floats
from specsweep.criteria import TOLERANCE
from specsweep.errors import InputError
from specsweep.measurements.measuring import Columns, Cost, Measurement, Subject, frequency_columns
from specsweep.training import cost as costs
from specsweep.training.losses import LeastSquares
from specsweep.training.model import Model
from specsweep.training.optimisers.sgd import Sgd
from specsweep.training.run_parts import Parts
from specsweep.training.schedules import Constant

_ROUNDING = 1e-12
_STEP = 0.25
_EPOCHS = np.unique(np.append(0, np.geomspace(1, 1e8, 161).round())).astype(int)


def _decay(pulls: Floats, momentum: float, n_batches: int) -> Floats:
    """Each mode's r_t / r_0 at `_EPOCHS`, from r_{t+1} = r_t − pull · r_t + μ (r_t − r_{t−1})."""
    steps = (_EPOCHS * n_batches)[:, None].astype(float)
    middle = (1 + momentum - pulls) / 2
    gap = np.sqrt(middle**2 - momentum + 1e-18j)  # so that the two roots never coincide
    share = (1 - pulls - middle + gap) / (2 * gap)
    left: Floats = (share * (middle + gap) ** steps + (1 - share) * (middle - gap) ** steps).real
    return left


def _descent_errors(model: Model, descent: Sgd, outputs: Floats, jacobian: Floats) -> Floats:
    """|c − c*| / |c*| at each of `_EPOCHS` and each target frequency."""
    objective, targeted = model.objective, model.parts.tracking.target_places
    assert isinstance(objective, LeastSquares)
    weighted = jacobian * np.reshape(objective.weights, (-1, 1))
    modes, strengths, directions = np.linalg.svd(weighted, full_matrices=False)
    kept = strengths > 1e-12 * strengths.max(initial=0)
    modes, strengths, directions = modes[:, kept], strengths[kept], directions[kept]
    wanted: Complexes = model.target_spectrum[targeted]
    with np.errstate(over="ignore", invalid="ignore"):  # too large a rate diverges
        pulls = 2 * descent.learning_rate * strengths**2
        learnt = 1 - _decay(pulls, descent.momentum, model.n_batches)
        moved = -learnt * (objective.residuals(outputs) @ modes) / strengths
        spectra = model.spectrum(outputs + moved @ (directions @ jacobian.T))
        errors = np.abs(spectra[:, targeted] - wanted) / np.abs(wanted)
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


def _gradient_sizes(model: Model, jacobian: Floats) -> Floats:
    """|∂c_k/∂θ|, one row a parameter and one column a target frequency."""
    return np.abs(model.spectrum(jacobian.T)[:, model.parts.tracking.target_places])


def _nearby_gradient_sizes(model: Model) -> Floats:
    seeds, parameters = model.parts.seeds, model.initial_parameters()
    apart = [] if seeds.training_is_random else [seeds.phase_seed]  # seeds that start alike
    parameters[: model.n_angles] += seeds.stream("forecast", *apart).normal(
        0, _STEP, model.n_angles
    )
    return _gradient_sizes(model, model.simulator.jacobian(parameters, model.objective.nodes)[1])


class Forecast(Measurement):
    name = "forecast"
    needs_targets = True
    scope = "run"
    depends_on = tuple(
        slot for slot in Measurement.depends_on if slot not in ("duration", "engine")
    )

    def cost(self, parts: Parts) -> Cost:
        by_descent = isinstance(parts.optimiser, Sgd)
        if by_descent:  # its equation knows only these two settings
            known = {key: getattr(parts.optimiser, key) for key in ("learning_rate", "momentum")}
            by_descent = parts.optimiser == Sgd(**known)
        if not (by_descent or parts.optimiser.moves_by_sign):
            raise InputError("cannot predict this optimizer; it can for adam and sgd")
        if by_descent and not isinstance(parts.schedule, Constant):
            raise InputError("cannot predict sgd under a schedule, only at a constant rate")
        if not (parts.is_circuit or by_descent):
            raise InputError("can predict a classical model only under sgd")
        if not parts.estimator.is_exact:
            raise InputError("cannot predict training with shots or spsa, only exact gradients")
        if not parts.loss.is_quadratic:
            raise InputError("cannot predict this loss, only mse")
        nodes, parameters = costs.nodes(parts), int(parts.model.size.parameters)
        seconds = 0.002 + 2 * costs.gradient_seconds(parts, nodes)
        if by_descent:
            seconds += 3e-9 * nodes * parameters * min(nodes, parameters)
        return Cost(nodes * (64 * parameters + 32 * len(_EPOCHS)), seconds)

    def measure(self, subject: Subject) -> Columns:
        model, tracking, optimiser = subject.model, subject.parts.tracking, subject.parts.optimiser
        frequencies = tracking.vectors[tracking.target_places]
        outputs, jacobian = model.simulator.jacobian(
            model.initial_parameters(), model.objective.nodes
        )
        gradients, count = _gradient_sizes(model, jacobian), len(frequencies)
        epochs: Any = pa.nulls(count, pa.float64())
        times: list[Any] = [None] * count
        curves: list[Any] = [None] * count
        if isinstance(optimiser, Sgd):
            errors = _descent_errors(model, optimiser, outputs, jacobian)
            stays = np.minimum.accumulate(errors[::-1] <= TOLERANCE)[::-1]
            epochs = np.where(stays[-1], _EPOCHS[stays.argmax(axis=0)], np.inf)
            speed, times, curves = 1 / np.maximum(epochs, 1), [_EPOCHS] * count, list(errors.T)
        else:
            speed = (gradients + _nearby_gradient_sizes(model)).sum(axis=0) / 2
        return {
            **frequency_columns(frequencies, 1),
            "speed": np.where(speed > _ROUNDING, speed, 0),
            "kernel": (gradients**2).sum(axis=0),
            "beyond_reach": np.array([not model.parts.model.can_reach(k) for k in frequencies]),
            "predicted_epochs": epochs,
            "at_epochs": pa.array(times, pa.list_(pa.int64())),
            "predicted_error": pa.array(curves, pa.list_(pa.float64())),
        }
