description: How noise in training changes bias and robustness, and whether it is a low-pass filter.
fixed:
  n_qubits: 3
  frequencies: [1, 3, 5]
  amplitudes: [0.15, 0.15, 0.15]   # small enough to stay in range at the highest rate
  learning_rate: 0.001
  epochs: 3500
  eval_every: 2
grid:
  encoding: [constant, linear, exponential]
cases:
  - {}
  - {depolarizing: 0.002}
  - {depolarizing: 0.005}
  - {amplitude_damping: 0.005}
seeds: 16
measure:
  robustness: {directions: 30}
  noise_response: {depolarizing: [0.002, 0.005], amplitude_damping: [0.005], angle_jitter: [0.1]}
