"""Settings in the words of a paper. One that has no entry here goes by its own name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from specsweep.settings import SETTINGS
from specsweep.settings.catalogue import setting_text
from specsweep.values import abridged

LABEL_BREAKS = ", (?=[a-z_0-9]+ = )"
"""Between the settings in a label such as `encoding = linear, n_layers = 4`."""

FREQUENCY_TITLE = "frequency (cycles over the range of x)"
_TITLES = {
    "n_qubits": "qubits",
    "n_layers": "layers",
    "n_points": "points",
    "n_entanglers": "entangling gates a layer",
    "init": "initial angles",
    "init_std": "initialisation scale σ",
    "optimizer": "optimiser",
    "depolarizing": "depolarising rate",
    "depolarizing_2q": "two-qubit depolarising rate",
    "noise_std": "label noise",
    "frequencies": "target frequencies",
    "amplitudes": "target amplitudes",
    "dataset": "data set",
    "eval_every": "epochs between records",
}
_AFTER_THEIR_VALUE = {"n_qubits", "n_layers", "n_points", "epochs", "shots"}
_AFTER_THEIR_VALUE |= {"encoding", "entanglement", "ansatz", "schedule", "optimizer", "loss"}
_VALUES = {
    "all_to_all": "all-to-all",
    "cascade_looped": "looped cascade",
    "ry_rx": "RY–RX",
    "adam": "Adam",
    "sgd": "SGD",
    "gauss_newton": "Gauss–Newton",
    "mse": "mean squared error",
    "mlp": "ReLU network",
    "siren": "SIREN",
    "fourier": "Fourier series",
}


def axis_title(key: str) -> str:
    return _TITLES.get(key, key.replace("_", " "))


def value_words(key: str, text: str) -> str:
    """`text` is the value as a table shows it."""
    if SETTINGS[key].names_file:
        text = re.sub("@[0-9a-f]+$", "", text)
    if key in ("x_columns", "y_column"):
        return re.sub(r'[]["]', "", text)
    if re.fullmatch(r"\d*\.\d{4,}", text):
        return f"{float(text):.3g}"
    if re.fullmatch(r"[\d.]*pi", text):
        return text.replace("pi", "π")
    is_name = re.fullmatch("[a-z_]+", text)
    return _VALUES.get(text, text.replace("_", " ") if is_name else abridged(text))


def phrase(key: str, text: str) -> str:
    """Such as `linear encoding`, `4 layers` or `σ = 0.1`."""
    title, value = axis_title(key), value_words(key, text)
    if key == "model":
        return value
    if key in _AFTER_THEIR_VALUE:
        count = "no" if value == "none" else value
        return f"{count} {title.removesuffix('s') if value == '1' and key != 'loss' else title}"
    if key == "eval_every":
        return "a record every epoch" if value == "1" else f"a record every {value} epochs"
    if key == "init_std":
        return f"σ = {value}"
    return f"{title}: {value}" if value[0].isalpha() else f"{title} {value}"


def in_a_phrase(keys: Iterable[str], cells: Mapping[str, Any]) -> str:
    """Those of a design's settings that have an effect, such as `4 layers, linear encoding`."""
    texts = {key: setting_text(key, cells[key]) for key in keys}
    return ", ".join(phrase(key, text) for key, text in texts.items() if text != "-")


def label_in_words(label: str) -> list[str] | None:
    """The phrases of a design's label, and then its caveats. None for any other text."""
    if label == FREQUENCY_TITLE:  # the caption gives the unit
        return ["frequency"]
    settings, bracket, caveats = label.partition(" (")
    pairs = [each.partition(" = ") for each in re.split(LABEL_BREAKS, settings)]
    if not all(key in SETTINGS and value for key, _, value in pairs):
        return None
    phrases = [phrase(key, value) for key, _, value in pairs]
    return [*phrases, f"({caveats}"] if bracket else phrases
