"""qml-essentials' expressibility and entangling capability: warm calls, as its docs write them."""

import json
import statistics
import sys

import jax
from harness import timed

jax.config.update("jax_enable_x64", True)

from qml_essentials.entanglement import Entanglement  # noqa: E402
from qml_essentials.expressibility import Expressibility  # noqa: E402
from qml_essentials.model import Model  # noqa: E402

qubits, layers, number, samples = map(int, sys.argv[1:])
model = Model(qubits, max(layers, 1), f"Circuit_{number}", data_reupload=layers > 0)
calls = {
    "expressibility": lambda: Expressibility.kl_divergence_to_haar(
        model, samples, 75, jax.random.key(0)
    ),
    "entangling_capability": lambda: Entanglement.meyer_wallach(model, samples, jax.random.key(0)),
}
found = {}
for name, call in calls.items():
    (first, value), *warm = (timed(lambda c=call: float(jax.numpy.mean(c()))) for _ in range(6))
    seconds = statistics.median(each for each, _ in warm)
    found[name] = {"first": first, "seconds": seconds, "value": value}
print(json.dumps(found))
