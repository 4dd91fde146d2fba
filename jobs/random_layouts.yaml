description: Spectral bias against measured entanglement, over random layouts.
fixed:
  entanglement: random
  n_qubits: 5
  n_layers: 12
  frequencies: [1, 3]
  learning_rate: 1e-3
grid:
  n_entanglers: [1, 2, 3, 5, 8]
seeds: 20
measure:
  entangling_capability: {samples: 2000}
  expressibility: {}
