description: How far does the tangent kernel drift in training? `specsweep table DIR drift` says.
fixed:
  n_qubits: 3
  n_layers: 8
  frequencies: [1, 3]
  n_points: 40
  learning_rate: 0.01
  epochs: 300
  eval_every: 10
grid:
  encoding: [constant, linear]
seeds: 6
measure:
  mine.py:drift: {step: 10}
