"""A data set's trend and peaks.

Sinusoids are added one by one, and the trend and the background fitted anew each time. Those that
the likelihood does not need are then taken out again. What is left is a peak only if it also stands
above its own neighbourhood, which no model of the background is trusted to describe.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from specsweep.arrays import Floats
from specsweep.data.fourier import inseparable, waves
from specsweep.data.peaks.background import Backgrounds
from specsweep.data.peaks.candidates import AcrossFeatures, AlongOneFeature
from specsweep.data.peaks.explanations import Explanation, distances
from specsweep.randomness import stream

_MOST_POINTS = 10_000
_MOST_POINTS_OF_SEVERAL = 3_000  # features
_MOST_PEAKS = 8
_MOST_SINUSOIDS = 12
_FALSE_ALARMS = 0.005
_WEAKEST_SHARE = 0.1  # of the strongest peak
_ROUNDING = 1e-5  # of the labels' range: anything this small is no structure
_HIGHEST_OF_A_SERIES = 32
# In cycles:
_REPEATED = 1.9
_TOUCHING, _NEIGHBOURING = 1.7, 2.7
_CYCLES_A_DEGREE = 0.4  # what a curved trend can imitate


class Structure(NamedTuple):
    """The degree of the trend, and the peaks in cycles over [0, 1), strongest first."""

    trend: int
    frequencies: Floats
    amplitudes: Floats
    untracked: Floats  # sinusoids at the Nyquist frequency, of which the points show only one phase


def _distinct_points(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """With their mean labels. A random thinning, unlike an even one, hides no period."""
    most = _MOST_POINTS if x.shape[1] == 1 else _MOST_POINTS_OF_SEVERAL
    chosen = stream(0, "peaks").permutation(len(y))[:most]
    points, rows = np.unique(x[chosen], axis=0, return_inverse=True)
    return points, np.bincount(rows, y[chosen]) / np.bincount(rows)


def _along_time(x: Floats, y: Floats) -> tuple[Floats, Floats, int]:
    """Sorted along the feature over which the labels change most smoothly, with its number."""
    ties = stream(0, "ties").random(len(y))
    orders = [np.lexsort((ties, column)) for column in x.T]
    feature = int(np.argmin([np.abs(np.diff(y[order])).sum() for order in orders]))
    return x[orders[feature]], y[orders[feature]], feature


class _Search:
    def __init__(self, x: Floats, y: Floats) -> None:
        self._features, steps = x.shape[1], [np.diff(np.unique(each)) for each in x.T]
        least = _ROUNDING * np.ptp(y)
        x, y, time = _along_time(*_distinct_points(x, y))
        axes = [AlongOneFeature(*each) for each in zip(x.T, steps, strict=True)]
        self._nyquists = np.array([axis.nyquist for axis in axes])
        self._proposer = axes[0] if self._features == 1 else AcrossFeatures(x, axes)
        self._backgrounds = Backgrounds(x[:, time], stream(0, "rounding").normal(0, least, len(y)))
        self._start = Explanation(x, y, self._backgrounds.white, 0, np.zeros((0, self._features)))
        self._price_of_degree = self._features + 3.5 * math.sqrt(2 * self._features) + 1
        self._highest_degree = 8 if self._features == 1 else min(3, 64 // self._features)

    def _threshold(self, frequency: Floats) -> float:
        """The gain that noise alone rarely gives at any of the frequencies searched."""
        # Each octave gets its share of the false alarms, and a slow one has few frequencies.
        tried = min(self._nyquists[0], 40 * abs(frequency[0])) if self._features == 1 else 20_000
        usual = 2 * math.log(3 * max(tried, 10) / _FALSE_ALARMS)
        # Of two aliases the slower is believed, unless the faster fits clearly better.
        excess = float((np.abs(frequency) / self._nyquists).max())
        return usual + 8 + 2 * math.log(excess) if excess > 1.001 else usual

    def _price(self, known: Explanation) -> float:
        of_trend = self._price_of_degree * known.degree
        return float(sum(map(self._threshold, known.frequencies)) + of_trend)

    def _margin(self, known: Explanation, other: Explanation) -> float:
        """By how much the first is the better."""
        return known.gain_over(other) - self._price(known) + self._price(other)

    def _with_background(self, known: Explanation) -> Explanation:
        return replace(known, background=self._backgrounds.likeliest(known.residual))

    def _with_trend(self, known: Explanation, highest: int) -> Explanation:
        """With the degree and the background that suit its sinusoids."""
        best = tried = self._with_background(replace(known, degree=0))
        while tried.degree < min(highest, best.degree + 3):
            tried = self._with_background(replace(tried, degree=tried.degree + 1))
            if tried.has_points_to_spare and self._margin(tried, best) > 0:
                best = tried
        return best

    def _with_next_sinusoid(self, known: Explanation) -> Explanation | None:
        found = self._proposer.candidates(known.innovations)
        found = found[distances(found, known.frequencies).min(axis=1, initial=1) >= 0.75]
        ranked = found[np.argsort(-known.shares(found))]
        slow = ranked[(np.abs(ranked) <= self._nyquists).all(axis=1)]
        tried = [
            known.plus(each).refined(slice(-1, None))
            for each in np.unique([*ranked[:3], *slow[:1]], axis=0)
        ]
        if known.background.memory and len(found):  # it may have swallowed a slow sinusoid
            plain = replace(known, background=self._backgrounds.white)
            largest = plain.plus(found[np.argmax(plain.shares(found))])
            tried.append(self._with_background(largest.refined(slice(-1, None))))
        return min(tried, key=lambda each: each.deviance + self._price(each), default=None)

    def _grown(self, highest: int) -> Explanation:
        """A few more sinusoids are tried than pay, since peaks of one size hide each other."""
        best = known = self._with_trend(self._start, highest)
        while len(known.frequencies) < min(_MOST_SINUSOIDS, len(best.frequencies) + 4):
            grown = self._with_next_sinusoid(known)
            if grown is None or not grown.has_points_to_spare:
                break
            grown = self._with_trend(grown.refined(), highest).refined()
            # Noise alone gains about as much as the threshold less the odds against an alarm.
            by_chance = self._threshold(grown.frequencies[-1]) + 2 * math.log(_FALSE_ALARMS / 3)
            if grown.gain_over(known) < by_chance + 3:
                break
            known = grown
            if self._margin(known, best) > 0:
                best = known
        return best

    def _pruned(self, known: Explanation) -> Explanation:
        while places := range(len(known.frequencies)):
            simpler = min(
                (self._with_background(known.without(place)) for place in places),
                key=lambda each: self._margin(known, each),
            )
            simpler = self._with_trend(simpler, self._highest_degree).refined()
            if self._margin(known, simpler) > 0:
                break
            known = simpler
        return known

    def explanation(self) -> Explanation:
        known = self._grown(self._highest_degree)
        if known.degree > 1 and self._features == 1:  # the trend may have swallowed a slow sinusoid
            straight = self._grown(1)
            if self._margin(straight, known) > 0:
                known = straight
        return self._pruned(known)

    def _prominence(self, known: Explanation, place: int) -> float:
        """A sinusoid's gain over what its neighbours would gain, in units of its threshold."""
        frequency, cycles = known.frequencies[place], known.cycles[place]

        def level(*bands: Floats) -> float:
            """The highest mean gain in some bands of cycles, or 1 as for pure noise."""
            levels = [1.0]
            for band in bands:
                near = band[band >= 0.75, None] * frequency / cycles
                near = near[distances(near, known.frequencies).min(axis=1) >= 0.75]
                if len(near):
                    levels.append(known.shares(near).mean() * known.spare_points / 2)
            return max(levels)

        around = level(cycles + np.arange(-4, 5), cycles + np.arange(-8, 9))
        # A cycle that drifts, as the Sun's does, is a hump. Its top is judged from further off.
        hump = distances(frequency[None], known.frequencies)[0] < 0.3 * cycles
        if cycles >= 7 and known.amplitudes[place] == known.amplitudes[hump].max():
            sides = np.linspace(0.4, 0.75, 12), np.linspace(1.3, 1.8, 12)
            around = min(around, 1.5 * level(*(cycles * side for side in sides)))
        gain = math.expm1((known.without(place).deviance - known.deviance) / len(known.y))
        return gain * known.spare_points / around / self._threshold(frequency)

    def prominent(self, known: Explanation) -> Explanation:
        """Without sinusoids that only trace a broad hump. Each one gone uncovers the next."""
        while places := range(len(known.frequencies)):
            prominences = [self._prominence(known, place) for place in places]
            if min(prominences) > 1:
                break
            known = self._with_background(known.without(int(np.argmin(prominences))))
        return known


def _part_of_the_trend(known: Explanation) -> Floats:
    """The sinusoids that a curved trend leaves over: slow ones, and any that tail off from them."""
    between, cycles = distances(known.frequencies, known.frequencies), known.cycles
    is_slow = cycles < _REPEATED + (_CYCLES_A_DEGREE * known.degree if known.degree > 1 else 0)
    if known.degree == 0 and (known.is_exact(_ROUNDING) or not known.background.memory):
        # A whole cycle, with nothing else slow, is a period even if it is seen only once.
        is_whole = np.abs(known.frequencies - known.frequencies.round()).max(axis=1) < 0.1
        room = np.where(is_whole, _TOUCHING, _NEIGHBOURING)[:, None]
        is_slow &= (cycles < 0.9) | ((between < room).sum(axis=1) > 1)
    falls = known.amplitudes / known.amplitudes[:, None]
    follows = ((between < _NEIGHBOURING) & (falls < 1.5)) | ((between < 4) & (falls < 0.2))
    for _ in known.frequencies:
        is_slow = np.asarray(follows[is_slow].any(axis=0))
    slow: Floats = known.frequencies[is_slow]
    return slow


def _short_series(x: Floats, y: Floats) -> Structure | None:
    """If the labels are a few whole cycles and no more. Side by side, those pass for a trend."""
    whole = np.arange(1.0, min(len(y) // 4, _HIGHEST_OF_A_SERIES) + 1)[:, None]
    if x.shape[1] > 1 or len(whole) < 2 or len(inseparable(x, whole, 0)):
        return None
    columns = np.c_[waves(x, whole), np.ones(len(y))]
    weights = np.linalg.lstsq(columns, y)[0]
    amplitudes = np.hypot(*weights[:-1].reshape(2, -1))
    order, strongest = np.argsort(-amplitudes), amplitudes.max()
    present = order[amplitudes[order] > 0.02 * strongest]
    rest = y - columns @ weights, np.delete(amplitudes, present)
    if (
        len(present) > _MOST_SINUSOIDS
        or max(abs(each).max(initial=0) for each in rest) > 1e-3 * strongest
    ):
        return None
    peaks = present[amplitudes[present] >= _WEAKEST_SHARE * strongest][:_MOST_PEAKS]
    return Structure(0, whole[peaks], amplitudes[peaks], whole[:0])


def _tidied(frequencies: Floats) -> Floats:
    """To a hundredth of a cycle, or whole if nearly so, with the first part positive."""
    whole = frequencies.round()
    rounded = np.where(np.abs(frequencies - whole) < 0.03, whole, frequencies.round(2))
    leading = rounded[np.arange(len(rounded)), np.argmax(rounded != 0, axis=1)]
    return np.asarray(rounded * np.sign(leading)[:, None] + 0.0)


def structure_of(x: Floats, y: Floats) -> Structure:
    """x spans [0, 1) along each feature."""
    with threadpool_limits(1):
        if series := _short_series(*_distinct_points(x, y)):
            return series
        search = _Search(x, y)
        known = search.explanation()
        slow, prominent = _part_of_the_trend(known), search.prominent(known)
    frequencies, amplitudes = _tidied(prominent.frequencies), prominent.amplitudes
    peaks: list[int] = []
    untracked: list[int] = []
    for place in np.argsort(-amplitudes):
        least = _WEAKEST_SHARE * amplitudes[peaks[0]] if peaks else 20 * _ROUNDING * np.ptp(y)
        others = np.vstack([frequencies[peaks], slow])
        if (
            amplitudes[place] < least
            or distances(frequencies[[place]], others).min(initial=1) < 0.999
        ):
            continue
        if not len(inseparable(known.x, frequencies[[*peaks, place]], known.degree, least=0.3)):
            peaks.append(place)
        elif len(inseparable(known.x, frequencies[[place]], 0, least=0.3)):
            untracked.append(place)
    peaks = peaks[:_MOST_PEAKS]
    return Structure(known.degree, frequencies[peaks], amplitudes[peaks], frequencies[untracked])
