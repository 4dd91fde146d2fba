"""A measurement and an optimiser of one's own: see own_measurement.yaml and own_optimiser.yaml."""

import numpy as np

import specsweep


def drift(run, step=1):
    """How far the tangent kernel K = J Jᵀ has moved from its start, at every `step`-th record.

    `change` is |K − K₀| / |K₀|. `alignment` is the cosine between K and K₀, which a mere growth
    of the kernel leaves at 1.
    """
    snapshots = []
    # The same run again, seen on the way.
    specsweep.train(run.settings, run.initial_parameters, callback=snapshots.append)

    def kernel(parameters):
        jacobian = run.jacobian(parameters=parameters)
        return jacobian @ jacobian.T

    first = kernel(run.initial_parameters)
    columns = {"epoch": [], "change": [], "alignment": []}
    for snapshot in snapshots[::step]:
        now = kernel(snapshot.parameters)
        columns["epoch"].append(snapshot.epoch)
        columns["change"].append(np.linalg.norm(now - first) / np.linalg.norm(first))
        columns["alignment"].append(
            np.sum(now * first) / np.linalg.norm(now) / np.linalg.norm(first)
        )
    return columns


def lion(parameters, gradient, state, step, learning_rate):
    """Lion (Chen and others, 2023): steps of one size, along the sign of a smoothed gradient."""
    mean = state.get("mean", 0.0)
    direction = np.sign(0.9 * mean + 0.1 * gradient)
    return parameters - learning_rate * direction, {"mean": 0.99 * mean + 0.01 * gradient}
