description: One qubit tells the inside of a circle from its outside, on made-up points.
fixed:
  dataset: circle.csv
  x_columns: [a, b]
  y_column: side
  track_frequencies: [[1, 0], [0, 1]]
  circuit: reuploading_classifier.py:classifier
  weights_shape: {omega: [6, 1, 3], theta: [6, 1, 3]}
  input_scale: pi            # with the shift, each feature runs from -pi/2 to pi/2
  input_shift: -pi/2
  init_std: 0.3
  learning_rate: 0.02
  epochs: 300
grid:
  loss: [mse, cross_entropy]
seeds: 3
