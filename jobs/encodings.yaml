description: Does the encoding decide which frequencies are learnt first? (Fig. 4 of the paper)
grid:
  encoding: [constant, linear, exponential]
seeds: 10
