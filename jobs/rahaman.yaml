description: >-
  Rahaman and others (2019), On the Spectral Bias of Neural Networks: a ReLU network learns low
  frequencies first. One seed takes about seven minutes.
fixed:
  model: mlp
  width: 256
  depth: 5                   # six layers of weights
  frequencies: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  amplitudes: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
  learning_rate: 3e-4
  epochs: 60000
  eval_every: 50
  precision: float32
