"""The work that the training-step benchmark covers. A new shape is one more line."""

from typing import Any, NamedTuple

from specsweep import Settings

COMPILED = ("qml_essentials", "tensorcircuit")
"""The peers that compete for first place. The others are slow, so few shapes ask for them."""

_WITH_TORCH = (*COMPILED, "pennylane_torch")
_ALL = (*_WITH_TORCH, "pennylane_lightning")
_TINY_STEP, _TINY_NOISY_STEP = 2e-4, 1e-3
IRREGULAR = "irregular.csv"
"""500 random points, which the benchmark writes in its working folder."""


class Shape(NamedTuple):
    name: str
    settings: dict[str, Any]
    target: float = 10
    peers: tuple[str, ...] = COMPILED

    def target_against(self, peer_seconds: float) -> float:
        """A tiny step is mostly the cost of a call from Python, which leaves little to win."""
        if Settings(**self.settings).parts.model.rates:
            return min(self.target, 5) if peer_seconds < _TINY_NOISY_STEP else self.target
        return min(self.target, 2) if peer_seconds < _TINY_STEP else self.target


def _size(n_qubits: int, n_layers: int, n_points: int, **others: Any) -> dict[str, Any]:
    return {"n_qubits": n_qubits, "n_layers": n_layers, "n_points": n_points, **others}


SHAPES = (
    Shape("paper", {}, 40, _WITH_TORCH),
    Shape("linear", {"encoding": "linear"}, 20),
    Shape("exponential", {"encoding": "exponential"}, 20),
    Shape("cascade", {"entanglement": "cascade"}, 20),
    Shape("cascade_looped", {"entanglement": "cascade_looped"}, 20),
    Shape("all_to_all", {"entanglement": "all_to_all"}, 20),
    Shape("periodic", {"input_scale": "2pi"}, 20),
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
    Shape("lightning", {"engine": "lightning"}, 80, ("pennylane_lightning",)),
    Shape("jax", {"engine": "jax"}, 3),
    Shape("jax_deep", {"engine": "jax", "n_layers": 100}, 3, ("tensorcircuit",)),
)

_RATE = 0.002
NOISY_SHAPES = (
    Shape("paper", {"depolarizing": _RATE}, 100),
    Shape("damping", {"amplitude_damping": _RATE}, 30),
    Shape("1_qubit", _size(1, 10, 200, depolarizing=_RATE), 30),
    Shape("2_qubits", _size(2, 5, 200, bit_flip=_RATE, phase_damping=_RATE), 30),
    Shape("3_qubits", _size(3, 6, 200, depolarizing_2q=_RATE, angle_jitter=0.05), 30),
    Shape(
        "periodic",
        _size(4, 8, 200, encoding="exponential", input_scale="2pi", phase_flip=_RATE),
        30,
    ),
    Shape("controlled", _size(4, 4, 200, ansatz="sim19", amplitude_damping=_RATE), 30),
    Shape("6_qubits", _size(6, 4, 64, entanglement="ring", depolarizing=_RATE), 30),
    Shape("8_qubits", _size(8, 2, 16, entanglement="ring", depolarizing=_RATE), 30),
)
