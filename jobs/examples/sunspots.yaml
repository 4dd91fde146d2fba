description: >-
  Yearly sunspot numbers, 1700 to 2008. The data are in the public domain, from NOAA's National
  Geophysical Data Center, as shipped in statsmodels.
fixed:
  dataset: sunspots.csv
  x_columns: [year]
  y_column: sunactivity
  n_qubits: 4
  n_layers: 15
  encoding: exponential
  learning_rate: 5e-3
  epochs: 1500
grid:
  split: [random, end]       # filling in between the years, and forecasting the last 62
seeds: 3
