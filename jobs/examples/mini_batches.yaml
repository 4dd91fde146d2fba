description: Plain gradient descent, with mini-batches and with momentum.
fixed: {n_qubits: 3, n_layers: 10, frequencies: [1, 3], optimizer: sgd, learning_rate: 0.02, epochs: 400}
grid:
  batch_size: [full, 25]
  momentum: [0, 0.9]
seeds: 2
