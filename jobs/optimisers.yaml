description: Does a second-order optimiser remove the spectral bias that Adam shows?
fixed:
  eval_every: 1                # Gauss-Newton needs so few epochs that each of them counts
  track_frequencies: [0]       # and the target's, which keeps so many records small
cases:
  - {optimizer: adam, epochs: 6000}
  - {optimizer: gauss_newton, epochs: 300}
grid:
  encoding: [constant, linear, exponential]
seeds: 20
