description: A PennyLane function from a file, with its depth as an axis.
fixed:
  circuit: model.py:circuit
  weights_shape: [depth, 2, 3, 3]
  frequencies: [1, 3]
  learning_rate: 5e-3
  epochs: 800
grid:
  circuit_args: [{depth: 3}, {depth: 8}]
seeds: 3
