description: The job behind format_1/, which later releases must go on reading. Never rewrite that folder.
fixed: {epochs: 20, eval_every: 10, learning_rate: 0.05}
cases:
  - {n_qubits: 2, n_layers: 2, frequencies: [1], n_points: 8, input_scale: 2pi}
  - circuit: ../../jobs/examples/model.py:circuit
    weights_shape: [1, 2, 3, 3]
    circuit_args: {depth: 1}
    dataset: ../../jobs/examples/sunspots.csv
    x_columns: [year]
    y_column: sunactivity
    track_frequencies: [1]
measure:
  coefficients: {}
  robustness: {deltas: [1], directions: 2}
  forecast: {}
  trainability: {samples: 20}
  expressibility: {pairs: 20}
  entangling_capability: {samples: 20}
  correlation: {samples: 20}
