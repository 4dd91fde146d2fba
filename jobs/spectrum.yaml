description: Do coefficients and their gradients follow redundancy before training? (Fig. 3 of the paper)
fixed:
  epochs: 0
grid:
  encoding: [constant, linear, exponential]
seeds: 10
measure:
  coefficients: {}
