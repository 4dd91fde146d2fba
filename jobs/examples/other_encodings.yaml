description: Other ways to encode x, by axis, by layer and by an optimal Golomb ruler.
fixed: {n_qubits: 2, n_layers: 4, frequencies: [1, 3], learning_rate: 0.01, epochs: 600}
cases:
  - {encoding: linear, encoding_axis: z}
  - {layer_scales: exponential}
  - {encoding: [[1, 2], [3, 4], [5, 6], [7, 8]]}
  - {encoding: golomb}
seeds: 2
