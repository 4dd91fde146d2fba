description: Does redundancy cause the bias? The circuit beside its Fourier surrogates and a network.
fixed:
  eval_every: 2
grid:
  encoding: [constant, exponential]
cases:
  - {model: circuit}
  - {model: fourier, fourier_weights: redundancy, learning_rate: 0.01}
  - {model: fourier, fourier_weights: flat, learning_rate: 0.01}
  - {model: mlp, learning_rate: 0.01}     # with about the circuit's 210 parameters
seeds: 12
