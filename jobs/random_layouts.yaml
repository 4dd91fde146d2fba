description: Spectral bias against measured entanglement, over random layouts.
fixed:
  entanglement: random
  n_qubits: 5
  n_layers: 7
  input_scale: 3
  frequencies: [1, 3]
  learning_rate: 1e-3
grid:
  n_entanglers: [0, 1, 2, 4]
seeds: 30
measure:
  entangling_capability: {samples: 2000}
  expressibility: {}
