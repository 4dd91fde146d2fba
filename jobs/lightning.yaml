description: A sweep trained wholly on PennyLane's lightning.qubit, with adjoint gradients.
fixed:
  engine: lightning
  n_qubits: 3
  n_layers: 10
  frequencies: [1, 3]
  n_points: 32
  learning_rate: 5e-3
  epochs: 600
grid:
  encoding: [constant, linear]
seeds: 6
