description: An optimiser of one's own beside Adam, at a constant and at a falling rate.
fixed:
  n_qubits: 3
  n_layers: 8
  frequencies: [1, 3]
  n_points: 40
  encoding: linear
  learning_rate: 0.005
  epochs: 400
grid:
  optimizer: [adam, mine.py:lion]
  schedule: [constant, cosine]
seeds: 2
