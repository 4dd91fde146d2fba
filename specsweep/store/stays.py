"""A summary of a run's records, from which tables get its convergence times without its spectra."""

import numpy as np

from specsweep.arrays import Complexes, Floats
from specsweep.criteria import TOLERANCE
from specsweep.data.sources import Tracking
from specsweep.training.state import History

STAY_FIELDS = ["target", "inside", "first", "last"]


def _size(numbers: Complexes) -> Floats:
    """Rounded just as `Rule.inside` rounds it, which `abs` is not."""
    return np.sqrt(numbers.real**2 + numbers.imag**2)


def band_stays(history: History, target: Complexes, tracking: Tracking) -> Floats:
    """The `STAY_FIELDS` of each stretch of records on one side of the default band, in a row."""
    # In the order of `target_frequencies`, which is the user's and need not ascend.
    place_of = {frequency: at for at, frequency in enumerate(tracking.track_frequencies)}
    places = [place_of[frequency] for frequency in tracking.targets]
    wanted = target[places]
    inside = (_size(history.spectra[:, places] - wanted) <= TOLERANCE * _size(wanted)).T
    starts, ends = np.ones((2, *inside.shape), bool)
    starts[:, 1:] = ends[:, :-1] = inside[:, 1:] != inside[:, :-1]
    (which, first), last = np.nonzero(starts), np.nonzero(ends)[1]
    fields = which, inside[which, first], history.epochs[first], history.epochs[last]
    return np.column_stack(fields).astype(float).ravel()
