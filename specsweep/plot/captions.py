"""What a chart says about itself: a title for the screen, and a caption for a paper."""

import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt

from specsweep.analysis.gathering import Gathered
from specsweep.analysis.selection import Selection
from specsweep.settings import keys_of
from specsweep.tables.latex import with_signs
from specsweep.tables.naming import phrase
from specsweep.tables.rows import completeness
from specsweep.values import as_label
from specsweep.version import __version__

_IN_A_SUBTITLE = {"n_qubits", "n_layers", "encoding", "entanglement", "input_scale", "init_std"}
_IN_A_SUBTITLE |= {"learning_rate"}
_IN_A_CAPTION = _IN_A_SUBTITLE | {"ansatz", "observable", "frequencies", "amplitudes", "n_points"}
_IN_A_CAPTION |= {"phases", "optimizer", "epochs", "eval_every", "split", "test_share"}
_TOPICS = {
    "Model": ("family", "model", "start"),
    "Data": ("data",),
    "Training": ("optimiser", "loss", "estimator", "schedule", "batches", "duration", "engine"),
}


def _shared(selection: Selection, always: set[str]) -> dict[str, str]:
    """The settings that all designs share, if they are important or are not at their defaults."""
    changed = {key for settings in selection.settings.values() for key in settings.departures}
    common = selection.common.items()
    return {key: as_label(value) for key, value in common if key in always | changed}


def _gaps(selection: Selection) -> list[str]:
    notes = list(selection.outdated_notes)
    if selection.results.tally.to_do or selection.results.tally.failed:
        notes.append(completeness(selection))
    if isinstance(selection.results, Gathered) and selection.results.has_own_starts:
        notes.append("Training began from given parameters, and not from drawn ones.")
    if absent := len(selection.designs) - selection.runs["design_id"].n_unique():
        notes.append(f"Without a finished run: {absent} of the designs.")
    return notes


def _seeds(selection: Selection) -> str:
    counts = selection.runs["design_id"].value_counts()["count"].sort()
    fewest, most = counts[0], counts[-1]
    many = f"{most}" if fewest == most else f"{fewest} to {most}"
    return "1 seed a design" if most == 1 else f"{many} seeds a design"


def as_caption(sentences: Sequence[str]) -> str:
    text = " ".join(with_signs(each).removesuffix(".") + "." for each in sentences)
    meaning = "With c the model's Fourier coefficient and c* the target's, converged means that"
    return (
        text.replace("Converged:", meaning)
        .replace("c - c*", "c − c*")
        .replace(" (see split: end)", "")
    )


def _setting_sentences(selection: Selection, *, trained: bool) -> list[str]:
    shared, sentences = _shared(selection, _IN_A_CAPTION), []
    for topic, slots in _TOPICS.items() if trained else [("Model", _TOPICS["Model"])]:
        if phrases := [phrase(key, shared[key]) for key in keys_of(*slots) if key in shared]:
            sentences.append(f"{topic}: {', '.join(phrases)}")
    if "init_std" in {*shared, *selection.keys}:
        sentences.append("σ is the standard deviation of the initial angles")
    if trained and not selection.runs["dataset"].count():
        sentences.append("Frequencies count cycles over the range of x")
    return [*sentences, f"Settings not stated are the defaults of specsweep {__version__}"]


def described(
    selection: Selection,
    heading: Sequence[str],
    width: int,
    *,
    seeds: bool = True,
    trained: bool = True,
) -> dict[str, Any]:
    """A chart's `title`, and its caption in `usermeta`.

    `heading` is the title, the method and any notes. The settings in common are added.
    """
    text, method, *notes = heading
    if seeds:
        method += f"; {_seeds(selection)}"
    shared = ", ".join(
        f"{key}={value}".replace(" ", "\N{NO-BREAK SPACE}")
        for key, value in _shared(selection, _IN_A_SUBTITLE).items()
    )
    gaps, settings = _gaps(selection), _setting_sentences(selection, trained=trained)
    lines = [method, *notes, shared, *gaps]
    wrapped = [part for line in lines for part in textwrap.wrap(line, max(60, width // 6))]
    return {
        "title": alt.Title(text, subtitle=wrapped, anchor="start", subtitleColor="#555", offset=12),
        "usermeta": {"caption": as_caption([text, method, *notes, *settings, *gaps])},
    }
