description: The paper's experiments under the periodic reading, with encoding angles of 2πβx.
fixed:
  input_scale: 2pi
cases:
  - {encoding: constant}                          # the baseline
  - {encoding: linear}                            # Figs. 3 to 5
  - {encoding: exponential}
  - {entanglement: cascade}                       # Fig. 6
  - {entanglement: cascade_looped}
  - {entanglement: all_to_all}
  - {init_std: 0.01}                              # Figs. 7 and 8
  - {init_std: 0.1}
  - {init_std: 3.1622776601683795}                # the square root of 10
  - {init_std: 10}
seeds: 20
measure:
  coefficients: {}
  robustness: {}
