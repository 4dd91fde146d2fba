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
from specsweep.circuits.spectrum import can_reach
from specsweep.criteria import TOLERANCE
from specsweep.measurements import Columns, Cost, frequency_columns
from specsweep.settings import Settings
from specsweep.training import cost as costs
from specsweep.training.model import Model

IGNORES = ("epochs", "eval_every", "engine", "precision")
OPTIONS: dict[str, Any] = {}
_ROUNDING = 1e-12
_STEP = 0.25
_EPOCHS = np.unique(np.append(0, np.geomspace(1, 1e8, 161).round())).astype(int)


def cost(settings: Settings) -> Cost:
    nodes, parameters = costs.nodes(settings), int(costs.size(settings).parameters)
    modes = 3e-9 * nodes * parameters * min(nodes, parameters) * (settings.optimizer == "sgd")
    seconds = 0.002 + 2 * nodes * costs.gradient_seconds(settings, 1) + modes
    return Cost(nodes * (64 * parameters + 32 * len(_EPOCHS)), seconds)


def _decay(pulls: Floats, settings: Settings) -> Floats:
    """Each mode's r_t / r_0 at `_EPOCHS`, from r_{t+1} = r_t − pull · r_t + μ (r_t − r_{t−1})."""
    steps, momentum = (_EPOCHS * settings.n_batches)[:, None].astype(float), settings.momentum
    middle = (1 + momentum - pulls) / 2
    gap = np.sqrt(middle**2 - momentum + 1e-18j)  # so that the two roots never coincide
    share = (1 - pulls - middle + gap) / (2 * gap)
    left: Floats = (share * (middle + gap) ** steps + (1 - share) * (middle - gap) ** steps).real
    return left


def _descent_errors(model: Model, outputs: Floats, jacobian: Floats, wanted: Complexes) -> Floats:
    """|c − c*| / |c*| at each of `_EPOCHS` and each target frequency."""
    settings, rule = model.settings, model.train_rule
    modes, strengths, directions = np.linalg.svd(
        jacobian * rule.weights[:, None], full_matrices=False
    )
    kept = strengths > 1e-12 * strengths.max(initial=0)
    modes, strengths, directions = modes[:, kept], strengths[kept], directions[kept]
    with np.errstate(over="ignore", invalid="ignore"):  # too large a rate diverges
        learnt = 1 - _decay(2 * settings.learning_rate * strengths**2, settings)
        moved = -learnt * ((rule.weights * outputs - rule.targets) @ modes) / strengths
        spectra = model.spectrum(outputs + moved @ (directions @ jacobian.T))
        errors = np.abs(spectra[:, model.data.targeted] - wanted) / np.abs(wanted)
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


def _gradient_sizes(model: Model, jacobian: Floats) -> Floats:
    """|∂c_k/∂θ|, one row a parameter and one column a target frequency."""
    return np.abs(model.spectrum(jacobian.T)[:, model.data.targeted])


def measure(model: Model) -> Columns:
    data, parameters = model.data, model.initial_parameters()
    frequencies, wanted = data.tracked[data.targeted], data.spectrum(data.train.y)[data.targeted]
    outputs, jacobian = model.jacobian(parameters, model.train_rule.nodes)
    gradients = _gradient_sizes(model, jacobian)
    by_descent = model.settings.optimizer == "sgd"
    curves, epochs = [None] * len(wanted), np.full(len(wanted), np.inf)
    if by_descent:
        errors = _descent_errors(model, outputs, jacobian, wanted)
        stays = np.minimum.accumulate(errors[::-1] <= TOLERANCE)[::-1]
        curves, epochs = list(errors.T), np.where(stays[-1], _EPOCHS[stays.argmax(axis=0)], np.inf)
        speed = 1 / np.maximum(epochs, 1)
    else:
        settings = model.settings  # where all seeds start alike, they still step apart
        apart = [settings.record["phase_seed"] or 0] * (settings.record["seed"] is None)
        step = settings.stream("forecast", *apart).normal(0, _STEP, model.n_angles)
        parameters[: model.n_angles] += step
        nearby = _gradient_sizes(model, model.jacobian(parameters, model.train_rule.nodes)[1])
        speed = (gradients + nearby).sum(axis=0) / 2
    columns: dict[str, Any] = {
        **frequency_columns(frequencies, 1),
        "speed": np.where(speed > _ROUNDING, speed, 0),
        "kernel": (gradients**2).sum(axis=0),
        "beyond_reach": np.array([not can_reach(model.circuit, k) for k in frequencies]),
        "predicted_epochs": np.ma.array(epochs, mask=not by_descent),
        "at_epochs": pa.array(
            [_EPOCHS if by_descent else None] * len(wanted), pa.list_(pa.int64())
        ),
        "predicted_error": pa.array(curves, pa.list_(pa.float64())),
    }
    return columns
