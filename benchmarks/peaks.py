"""How often the search for peaks finds what is there, and what is not, on seeded series.

python benchmarks/peaks.py [FIRST_SEED]
"""

import sys
from collections import Counter, defaultdict

import numpy as np
from scipy.signal import lfilter

from specsweep.data.peaks.search import structure_of

SERIES = 600
CLEAR = 8  # a peak is clear if its amplitude is this many of its standard errors


def sampled(kind, count, random):
    """Places on a fine grid of 8 × count steps."""
    if kind == "irregular":
        return np.sort(random.choice(8 * count, count, replace=False))
    places = np.arange(count)
    if kind == "gaps":
        for _ in range(3):
            start = random.integers(count)
            places = places[(places < start) | (places > start + count // 10)]
    if kind == "weekdays":
        places = places[places % 7 < 5]
    return 8 * places


def noise(kind, count, random):
    """On the fine grid, with a standard deviation of 1."""
    drawn = random.normal(size=8 * count)
    if kind == "heavy tails":
        drawn = random.standard_t(3, 8 * count)
    if kind == "red":
        drawn = lfilter([1], [1, -(random.uniform(0.5, 0.97) ** 0.125)], drawn)
    if kind == "random walk":
        drawn = drawn.cumsum()
    if kind in ("1/f", "smooth"):
        longer = np.fft.rfft(random.normal(size=32 * count))
        falling = np.arange(1, len(longer) + 1) ** (-0.5 if kind == "1/f" else -1.5)
        drawn = np.fft.irfft(longer * falling)[: 8 * count]
    return drawn / drawn.std()


def trend(x, random):
    shapes = [0 * x, 0 * x, x, (x - 0.3) ** 2, np.exp(4 * x) / 50, np.tanh(6 * x - 3), np.sqrt(x)]
    return shapes[random.integers(len(shapes))] * 10 ** random.uniform(0, 2)


def series(seed):
    """Its kinds, x and y, and its frequencies with whether each is clear."""
    random = np.random.default_rng(seed)
    count = int(10 ** random.uniform(1.8, 3.3))
    sampling = random.choice(["even", "even", "gaps", "irregular", "weekdays"])
    kind = random.choice(["white", "heavy tails", "red", "random walk", "1/f", "smooth"])
    places = sampled(sampling, count, random)
    x = (places - places[0]) / np.ptp(places) * (len(places) - 1) / len(places)
    y = noise(kind, count, random)[places] + trend(x, random)
    signal = random.choice(["none", "none", "tones", "tones", "harmonics"])
    if signal == "none":
        return sampling, kind, x, y, {}
    highest = 0.4 * len(x)
    if signal == "harmonics":
        frequencies = np.exp(random.uniform(np.log(4), np.log(highest / 3))) * np.arange(1, 4)
    else:
        frequencies = np.exp(random.uniform(np.log(3), np.log(highest), random.integers(1, 4)))
    others = np.array([noise(kind, count, random)[places] for _ in range(40)]).T
    sizes, clear = 10 ** random.uniform(-0.7, 0.7) * random.uniform(0.3, 1, 3), {}
    for size, frequency in zip(sizes, frequencies, strict=False):
        angle = 2 * np.pi * frequency * x + random.uniform(0, 2 * np.pi)
        y = y + size * np.sin(angle)
        basis = np.c_[np.sin(angle), np.cos(angle), np.vander(x, 2)]
        error = np.linalg.lstsq(basis, others)[0][:2].std()
        is_apart = np.sum(np.abs(frequencies - frequency) < 1.5) == 1
        clear[frequency] = is_apart and size > CLEAR * error
    return sampling, kind, x, y, clear


def counted(seed):
    sampling, kind, x, y, true = series(seed)
    found = structure_of(x[:, None], y).frequencies.ravel()
    near = np.abs(found[:, None] - np.array(list(true))) < 0.5
    clear, false = np.array(list(true.values()), bool), ~near.any(axis=1)
    counts = Counter(series=1, targets=len(found), false=false.sum(), misled=int(false.any()))
    counts.update(clear=clear.sum(), found=(near.any(axis=0) & clear).sum())
    return (f"{kind} noise", f"{sampling} points", "all" if true else "no signal"), counts


if __name__ == "__main__":
    first, totals = int(sys.argv[1]) if sys.argv[1:] else 10_000, defaultdict(Counter)
    for seed in range(first, first + SERIES):
        groups, counts = counted(seed)
        for group in {*groups, "all"}:
            totals[group].update(counts)
    print("| series | count | with a false target | false targets | clear peaks found |")
    print("| --- | --- | --- | --- | --- |")
    for group, each in sorted(totals.items(), key=lambda item: item[0].split()[::-1]):
        cells = each["series"], each["misled"], f"{each['false']} of {each['targets']}"
        print(f"| {group} |", *(f"{c} |" for c in cells), f"{each['found']} of {each['clear']} |")
