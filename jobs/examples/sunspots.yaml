description: >-
  Yearly sunspot numbers, 1700 to 2008. The data are in the public domain, from NOAA's National
  Geophysical Data Center, as shipped in statsmodels.
fixed:
  dataset: sunspots.csv
  x_columns: [year]
  y_column: sunactivity
  test_share: 0.2
  n_qubits: 4
  n_layers: 15
  learning_rate: 5e-3
  epochs: 1000
grid:
  encoding: [linear, exponential]
seeds: 3
