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
    "another file": "the test rows are those of test_dataset, within the training points' range "
    "or on both sides of its end",
}
NO_PEAK = "no clear peak, so there is no convergence time or bias; track_frequencies can list some"


def unit_of(data: DataSource, feature: int = 0) -> str:
    return "days" if data.date_patterns[feature] else f"units of {data.column_names[feature]}"


def _period(data: DataSource, feature: int, cycles: float) -> str:
    period = float(data.scale.x_scale[feature]) / abs(cycles)
    text = f"{period:.4g} {unit_of(data, feature)}"
    if data.date_patterns[feature] and period > 300:
        return f"{text} ({period / 365.25:.3g} years)"
    if data.date_patterns[feature] and period < 2:
        return f"{text} ({24 * period:.3g} hours)"
    return text


def _peak(data: DataSource, vector: Floats, amplitude: float) -> str:
    periods = " and ".join(_period(data, at, cycles) for at, cycles in enumerate(vector) if cycles)
    size = f"amplitude {amplitude * data.scale.y_scale:.3g} in {data.column_names[-1]}"
    return f"peak: period {periods}, {size}, frequency {as_text(from_vector(vector.tolist()))}"


def described(data: DataSource, name: str) -> list[str]:
    assert isinstance(data, Tabulated)
    *features, label = data.column_names
    count, found = len(data.rows.pool.y) + len(data.rows.held_out.y), data.rows.structure
    against = ", ".join(features) if len(features) <= 6 else f"{len(features)} features"
    trend = f"a trend of degree {found.trend}" if found.trend else "no trend"
    lines = [_peak(data, *each) for each in zip(found.frequencies, found.amplitudes, strict=True)]
    lines = lines or ["no clear peak"]
    if isinstance(data, Dataset) and data.tested:
        lines.append(TESTS[data.tested])
    heading = f"{name}: {count:,} rows of {label} against {against}, with {trend}"
    return [heading, *(f"  {line}" for line in lines)]
