"""A data set in words: what was read, and which periods it has."""

from specsweep.arrays import Floats
from specsweep.data.datasets import Dataset
from specsweep.data.frequencies import from_vector
from specsweep.data.sources import DataSource
from specsweep.data.tabulated import Tabulated
from specsweep.values import as_text

TESTS = {
    "between": "the test rows are drawn at random, so they ask for values between the training "
    "points and say nothing of forecasts (see split: end)",
    "beyond": "the test rows lie beyond the end of the training points, so they ask for a forecast",
    "another file": "the test rows are those of test_dataset, and do not all lie beyond the end of "
    "the training points",
}
_OTHER_UNITS = ("years", 365.25), ("hours", 1 / 24), ("seconds", 1 / 86400)
NO_PEAK = "no clear peak, so there is no convergence time or bias; track_frequencies can list some"


def unit_of(data: DataSource, feature: int = 0) -> str:
    return "days" if data.date_patterns[feature] else f"units of {data.column_names[feature]}"


def _period(data: DataSource, feature: int, cycles: float) -> str:
    period = float(data.scale.x_scale[feature]) / abs(cycles)
    text = f"{period:.4g} {unit_of(data, feature)}"
    if not data.date_patterns[feature] or 2 <= period <= 300:
        return text
    unit, days = next((each for each in _OTHER_UNITS if period > 0.8 * each[1]), _OTHER_UNITS[-1])
    return f"{text} ({period / days:#.3g} {unit})"


def _periods(data: DataSource, vector: Floats) -> str:
    each = (_period(data, at, cycles) for at, cycles in enumerate(vector) if cycles)
    return f"period {' and '.join(each)}"


def _peak(data: DataSource, vector: Floats, amplitude: float) -> str:
    size = f"amplitude {amplitude * data.scale.y_scale:.3g} in {data.column_names[-1]}"
    frequency = as_text(from_vector(vector.tolist()))
    return f"peak: {_periods(data, vector)}, {size}, frequency {frequency}"


def described(data: DataSource, name: str) -> list[str]:
    assert isinstance(data, Tabulated)
    *features, label = data.column_names
    count, found = len(data.rows.pool.y) + len(data.rows.held_out.y), data.rows.structure
    against = ", ".join(features) if len(features) <= 6 else f"{len(features)} features"
    trend = f"a trend of degree {found.trend}" if found.trend else "no trend"
    lines = [_peak(data, *each) for each in zip(found.frequencies, found.amplitudes, strict=True)]
    for vector in found.untracked:
        lines.append(f"not tracked, as the points cannot show its phase: {_periods(data, vector)}")
    lines = lines or ["no clear peak"]
    if isinstance(data, Dataset) and data.tested:
        lines.append(TESTS[data.tested])
    if classes := data.classes:
        share = classes.is_second(data.rows.pool.y).mean()
        first, second = map(as_text, classes.names)
        lines.insert(0, f"two classes: {first} ({1 - share:.0%}) and {second} ({share:.0%})")
    heading = f"{name}: {count:,} rows of {label} against {against}, with {trend}"
    return [heading, *(f"  {line}" for line in lines)]
