description: Spectral bias in a small circuit. Low frequencies come first, unless the encoding is wide.
fixed:
  n_qubits: 4
  n_layers: 16
  frequencies: [1, 3, 5]
  learning_rate: 1e-3
  epochs: 2000
grid:
  encoding: [constant, linear, exponential]
seeds: 6
