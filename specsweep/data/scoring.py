"""How good predictions are, in the data's units, and what the simplest models would predict."""

from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Classes, Sample


def rmse(predicted: Floats | float, labels: Floats, y_scale: float) -> float | None:
    return y_scale * float(np.sqrt(np.mean((predicted - labels) ** 2))) if len(labels) else None


def r2(predicted: Floats | float, labels: Floats) -> float | None:
    """Against the labels' own mean, so it has no value if they are all equal."""
    if not len(labels) or not np.ptp(labels):
        return None
    return 1 - float(np.mean((predicted - labels) ** 2) / np.var(labels))


def accuracy(outputs: Floats, labels: Floats, classes: Classes) -> float:
    return float(np.mean(classes.is_second(outputs) == classes.is_second(labels)))


def scores_of(
    outputs: Floats, labels: Floats, y_scale: float, classes: Classes | None
) -> dict[str, float | None]:
    right = None
    if classes and len(labels):
        right = accuracy(outputs, labels, classes)
    errors = {"test_rmse": rmse(outputs, labels, y_scale), "test_r2": r2(outputs, labels)}
    return errors | {"test_accuracy": right}


def logistic_scores(train_x: Floats, is_second: np.ndarray, x: Floats) -> Floats:
    """Log-odds at x, by logistic regression on standardised features with a penalty of ½|w|²."""
    from scipy.optimize import minimize  # slow to import
    from scipy.special import expit

    centre, size = train_x.mean(axis=0), train_x.std(axis=0)
    size[size == 0] = 1
    features, signs = (train_x - centre) / size, np.where(is_second, 1, -1)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        slopes, margins = weights[1:], signs * (weights[0] + features @ weights[1:])
        pulls = -signs * expit(-margins)
        loss = np.logaddexp(0, -margins).sum() + slopes @ slopes / 2
        return loss, np.append(pulls.sum(), pulls @ features + slopes)

    weights = minimize(loss_and_gradient, np.zeros(1 + len(centre)), jac=True, method="L-BFGS-B").x
    return np.asarray(weights[0] + (x - centre) / size @ weights[1:])


def class_baselines(train: Sample, x: Floats, classes: Classes) -> dict[str, Any]:
    """The labels that they would give at x."""
    is_second = classes.is_second(train.y)
    said = {"majority": np.full(len(x), is_second.mean() > 0.5)}
    said["logistic"] = logistic_scores(train.x, is_second, x) > 0
    return {name: np.where(each, classes.high, classes.low) for name, each in said.items()}


def baselines(train: Sample, x: Floats) -> dict[str, Floats | float]:
    """Predictions at x from the training points alone. The last value is only for beyond them."""
    centre, size, mean = train.x.mean(axis=0), np.ptp(train.x, axis=0), float(train.y.mean())
    size[size == 0] = 1
    slopes = np.linalg.lstsq((train.x - centre) / size, train.y - mean)[0]
    found: dict[str, Floats | float] = {"mean": mean, "linear": mean + (x - centre) / size @ slopes}
    if x[:, 0].min() > (end := train.x[:, 0].max()):
        found["last_value"] = float(train.y[train.x[:, 0] == end].mean())
    return found
