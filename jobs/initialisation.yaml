description: Does a wide initialisation suppress power and slow learning? (Figs. 7 and 8 of the paper)
grid:
  init_std: [0.01, 0.1, 1, 3.1622776601683795, 10]
seeds: 10
measure:
  coefficients: {}
