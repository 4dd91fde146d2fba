description: Trainable scales stretch a spectrum that ends short of the target.
fixed:
  n_qubits: 2
  n_layers: 2
  input_scale: 3
  frequencies: [3]
  amplitudes: [0.6]
  learning_rate: 0.02
  epochs: 800
grid:
  trainable_scales: [false, true]
seeds: 3
