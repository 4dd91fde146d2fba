description: >-
  Schuld, Sweke and Meyer (2021): L encodings reach frequency L, and the power of the
  frequencies beyond stays as loss. Each of these carries 0.2² / 2 = 0.02.
fixed:
  n_qubits: 1
  ansatz: rot
  input_scale: 2pi
  frequencies: [1, 2, 3]
  amplitudes: [0.2, 0.2, 0.2]
  learning_rate: 0.02
  epochs: 1000
grid:
  n_layers: [1, 2, 3]
seeds: 3
