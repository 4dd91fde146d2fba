description: Stored by 0.1.0 in format_1_old_peaks, with the peaks and the split of that release.
fixed: {dataset: seasons.csv, n_qubits: 1, n_layers: 2, epochs: 2}
cases:
  - {y_column: rising}
  - {y_column: rising, track_frequencies: [6]}
  - {y_column: level}
  - {y_column: level, x_columns: [again], track_frequencies: [6]}
