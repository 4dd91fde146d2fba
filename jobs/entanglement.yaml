description: Does entanglement soften spectral bias? (Fig. 6 of the paper)
grid:
  entanglement: [ladder, cascade, cascade_looped, all_to_all]
seeds: 10
