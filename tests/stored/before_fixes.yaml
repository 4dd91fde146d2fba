description: The job behind format_1_before_fixes/, which 0.1.0 wrote with the faults that it had.
fixed: {n_qubits: 2, n_layers: 4, eval_every: 10, learning_rate: 0.05}
cases:
  - {dataset: decades.csv, track_frequencies: [1], epochs: 20}
  - {dataset: ../../jobs/examples/sunspots.csv, x_columns: [year], y_column: sunactivity,
     track_frequencies: [1], epochs: 20}
  - {frequencies: [1], n_points: 8, optimizer: sgd, epochs: 0}
seeds: [1]
measure:
  forecast: {}
  trainability: {samples: 20}
  robustness: {deltas: [1], directions: 2}
