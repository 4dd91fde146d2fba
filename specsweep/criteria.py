"""When a frequency counts as learnt, unless a table is asked for something else."""

TOLERANCE = 0.2
"""The band around a target coefficient c*: |c − c*| ≤ TOLERANCE · |c*|."""

HOLD = 100
"""The epochs for which a coefficient must stay in the band."""
