description: Everything that can be said of the paper's three circuits before training them.
fixed:
  epochs: 0
grid:
  encoding: [constant, linear, exponential]
seeds: 6
measure:
  forecast: {}
  trainability: {}
  expressibility: {x: 1}
  entangling_capability: {x: 1}
  correlation: {}
