description: Random entanglers, a sum as the observable, and an output scale for a tall target.
fixed:
  n_qubits: 3
  n_layers: 8
  entanglement: random
  observable: 0.5 Z0 + 0.25 Z1 Z2 - 0.25 X1
  frequencies: [1, 2]
  amplitudes: [1, 1]
  learning_rate: 0.01
  epochs: 600
grid:
  n_entanglers: [1, 4]
  trainable_output: [false, true]
seeds: 2
