description: A target of two inputs, whose frequencies are vectors.
fixed:
  n_qubits: 4
  n_layers: 8
  input_scale: 3
  frequencies: [[1, 0], [1, 1], [2, -1]]
  n_points: 12
  learning_rate: 5e-3
  epochs: 2000
grid:
  encoding: [constant, linear]
seeds: 2
