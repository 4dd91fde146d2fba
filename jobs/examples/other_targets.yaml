description: Waves with many harmonics, and a random series, with and without label noise.
fixed: {n_qubits: 4, n_layers: 10, encoding: linear, learning_rate: 5e-3, epochs: 500}
grid:
  target: [square, sawtooth, random]
  noise_std: [0, 0.1]
seeds: 2
