"""How good predictions are, in the data's units, and what the simplest models would predict."""

import numpy as np

from specsweep.arrays import Floats
from specsweep.data.points import Sample


def rmse(predicted: Floats | float, labels: Floats, y_scale: float) -> float | None:
    return y_scale * float(np.sqrt(np.mean((predicted - labels) ** 2))) if len(labels) else None


def r2(predicted: Floats | float, labels: Floats) -> float | None:
    """Against the labels' own mean, so it has no value if they are all equal."""
    if not len(labels) or not np.ptp(labels):
        return None
    return 1 - float(np.mean((predicted - labels) ** 2) / np.var(labels))


def baselines(train: Sample, x: Floats) -> dict[str, Floats | float]:
    """Predictions at x from the training points alone. The last value is only for beyond them."""
    centre, size, mean = train.x.mean(axis=0), np.ptp(train.x, axis=0), float(train.y.mean())
    size[size == 0] = 1
    slopes = np.linalg.lstsq((train.x - centre) / size, train.y - mean)[0]
    found: dict[str, Floats | float] = {"mean": mean, "linear": mean + (x - centre) / size @ slopes}
    if x[:, 0].min() > (end := train.x[:, 0].max()):
        found["last_value"] = float(train.y[train.x[:, 0] == end].mean())
    return found
