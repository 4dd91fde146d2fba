description: Which model predicts the yearly sunspot numbers best, and does it beat a simple one?
fixed:
  dataset: examples/sunspots.csv
  x_columns: year
  y_column: sunactivity
  epochs: 900
grid:
  n_qubits: {from: 1, to: 4}
  n_layers: {from: 2, to: 24}
  encoding: [constant, linear, exponential]
  entanglement: [ladder, ring]
  input_scale: {from: 1, to: 30, log: true}
  learning_rate: {from: 1e-3, to: 1e-1, log: true}
search: {objective: loss, budget: 60}
seeds: 6
