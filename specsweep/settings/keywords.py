"""The keywords of `Settings`, for editors. docs/generate.py writes this file."""

from typing import Any, TypedDict


class Keywords(TypedDict, total=False):
    n_qubits: int | None
    n_layers: int | None
    ansatz: Any
    encoding: Any
    encoding_axis: Any
    layer_scales: Any
    input_scale: float | str | None
    input_shift: float | str | None
    input_map: Any
    trainable_scales: bool | None
    entanglement: Any
    n_entanglers: int | None
    entangler: Any
    observable: Any
    trainable_output: bool | None
    depolarizing_2q: float | str | None
    depolarizing: float | str | None
    bit_flip: float | str | None
    phase_flip: float | str | None
    amplitude_damping: float | str | None
    phase_damping: float | str | None
    noise_on: Any
    angle_jitter: float | str | None
    readout_error: Any
    circuit: Any
    weights_shape: Any
    circuit_args: Any
    model: Any
    fourier_weights: Any
    width: Any
    depth: int | None
    init: Any
    init_std: float | str | None
    target: Any
    frequencies: Any
    amplitudes: Any
    phases: Any
    n_points: int | None
    noise_std: float | str | None
    validating: bool | None
    dataset: Any
    x_columns: Any
    y_column: Any
    missing: Any
    missing_values: Any
    date_format: Any
    decimal: Any
    outliers: Any
    split: Any
    test_share: float | str | None
    test_dataset: Any
    scaling: Any
    loss: Any
    shots: Any
    gradient: Any
    spsa_step: float | str | None
    optimizer: Any
    beta1: float | str | None
    beta2: float | str | None
    learning_rate: float | str | None
    momentum: float | str | None
    damping: float | str | None
    schedule: Any
    decay_epochs: int | None
    decay_rate: float | str | None
    batch_size: Any
    epochs: int | None
    eval_every: int | None
    track_frequencies: Any
    trend: int | None
    engine: Any
    precision: Any
    seed: int | None
    phase_seed: int | None
