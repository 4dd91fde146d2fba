"""The work that the training-step benchmark covers. A new shape is one more line."""

from typing import Any, NamedTuple

COMPILED = ("qml_essentials", "tensorcircuit")
"""The peers that compete for first place. The others are slow, so few shapes ask for them."""

_ALL = (*COMPILED, "pennylane_lightning")
IRREGULAR = "irregular.csv"
"""500 random points, which the benchmark writes in its working folder."""


class Shape(NamedTuple):
    name: str
    settings: dict[str, Any]
    peers: tuple[str, ...] = COMPILED


def _size(n_qubits: int, n_layers: int, n_points: int, **others: Any) -> dict[str, Any]:
    return {"n_qubits": n_qubits, "n_layers": n_layers, "n_points": n_points, **others}


SHAPES = (
    Shape("paper", {}),
    Shape("linear", {"encoding": "linear"}),
    Shape("exponential", {"encoding": "exponential"}),
    Shape("cascade", {"entanglement": "cascade"}),
    Shape("cascade_looped", {"entanglement": "cascade_looped"}),
    Shape("all_to_all", {"entanglement": "all_to_all"}),
    Shape("periodic", {"input_scale": "2pi"}),
    Shape("tiny", _size(1, 1, 16), peers=_ALL),
    Shape("small", _size(2, 5, 200), peers=_ALL),
    Shape("deep", _size(2, 100, 200)),
    Shape("many_points", _size(3, 4, 20_000, encoding="binary", input_scale="2pi")),
    # Under a shallow ladder, qubit 0 feels only its neighbours and specsweep would skip the rest.
    # A ring makes it simulate every qubit.
    Shape("8_qubits", _size(8, 6, 200, entanglement="ring", input_scale="2pi")),
    Shape("12_qubits", _size(12, 3, 64, entanglement="ring")),
    Shape("16_qubits", _size(16, 2, 16, entanglement="ring")),
    Shape("controlled", _size(4, 6, 200, ansatz="sim19", input_scale="2pi", encoding="linear")),
    Shape("all_controlled", _size(4, 3, 200, ansatz="sim6", input_scale="2pi", encoding="binary")),
    Shape("trainable_scales", _size(4, 10, 200, trainable_scales=True)),
    Shape("irregular", {"n_qubits": 4, "n_layers": 10, "encoding": "linear", "dataset": IRREGULAR}),
    Shape("float32", {"precision": "float32"}),
    Shape("lightning", {"engine": "lightning"}, ("pennylane_lightning",)),
    Shape("jax", {"engine": "jax"}),
    Shape("jax_deep", {"engine": "jax", "n_layers": 100}, ("tensorcircuit",)),
)

_RATE = 0.002
NOISY_SHAPES = (
    Shape("paper", {"depolarizing": _RATE}),
    Shape("damping", {"amplitude_damping": _RATE}),
    Shape("1_qubit", _size(1, 10, 200, depolarizing=_RATE)),
    Shape("2_qubits", _size(2, 5, 200, bit_flip=_RATE, phase_damping=_RATE)),
    Shape("3_qubits", _size(3, 6, 200, depolarizing_2q=_RATE, angle_jitter=0.05)),
    Shape(
        "periodic",
        _size(4, 8, 200, encoding="exponential", input_scale="2pi", phase_flip=_RATE),
    ),
    Shape("controlled", _size(4, 4, 200, ansatz="sim19", amplitude_damping=_RATE)),
    Shape("6_qubits", _size(6, 4, 64, entanglement="ring", depolarizing=_RATE)),
    Shape("8_qubits", _size(8, 2, 16, entanglement="ring", depolarizing=_RATE)),
)
