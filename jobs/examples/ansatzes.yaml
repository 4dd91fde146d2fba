description: Does the trainable block change the order of learning?
fixed: {n_qubits: 4, n_layers: 8, frequencies: [1, 3], learning_rate: 5e-3, epochs: 600}
grid:
  ansatz: [ry_rx, rot, strongly_entangling, basic_entangler, sim9, sim15, sim19]
seeds: 2
