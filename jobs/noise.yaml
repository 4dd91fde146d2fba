description: How noise in training changes bias and robustness, and whether it is a low-pass filter.
fixed:
  n_qubits: 3
  frequencies: [1, 3, 5]
  learning_rate: 0.001
  epochs: 3500
  eval_every: 2
grid:
  encoding: [constant, linear, exponential]
cases:
  - &large {amplitudes: [0.15, 0.15, 0.15]}    # near the range that the highest rate leaves
  - {<<: *large, depolarizing: 0.002}
  - {<<: *large, depolarizing: 0.005}
  - {<<: *large, amplitude_damping: 0.005}
  - &small {amplitudes: [0.05, 0.05, 0.05]}    # well inside it
  - {<<: *small, depolarizing: 0.005}
seeds: 16
measure:
  robustness: {directions: 30}
  noise_response: {depolarizing: [0.002, 0.005], amplitude_damping: [0.005], angle_jitter: [0.1]}
