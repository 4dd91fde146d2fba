description: What each frequency costs in shots, and how shots change bias and robustness.
fixed:
  n_qubits: 3
  n_layers: 12
  frequencies: [1, 2, 3]
  amplitudes: [0.15, 0.15, 0.15]
  n_points: 64
  learning_rate: 0.002
  epochs: 2500
  eval_every: 2
grid:
  encoding: [constant, linear, exponential]
  shots: [exact, 1000, 30, 3]
seeds: 16
measure:
  robustness: {directions: 30}
