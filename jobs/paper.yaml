description: Every experiment of Duffy and Jastrzebski (arXiv 2506.22555), with twice its seeds.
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
  - {input_scale: 2pi, encoding: constant}        # Theorem 1 needs a periodic target
  - {input_scale: 2pi, encoding: linear}
  - {input_scale: 2pi, encoding: exponential}
seeds: 20
measure:
  coefficients: {}
  robustness: {}
