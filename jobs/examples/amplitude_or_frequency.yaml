description: Is a component learnt first because it is low, or because it is large?
fixed: {n_qubits: 4, n_layers: 12, frequencies: [1, 4], learning_rate: 2e-3, epochs: 1500}
grid:
  encoding: [constant, exponential]
  amplitudes: [[0.5, 0.1], [0.1, 0.5]]
seeds: 3
