description: Which frequencies survive a random step in the parameters? (Fig. 5 of the paper)
grid:
  encoding: [constant, linear, exponential]
seeds: 10
measure:
  robustness: {deltas: [0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5], directions: 100}
