"""Result folders with made-up trajectories, whose statistics are known."""

import numpy as np

from specsweep import Settings
from specsweep.store import contents, records
from specsweep.store.folder import Folder
from specsweep.training.model import Model
from specsweep.training.state import Checkpoint, Finished, History, State

BASE = Settings(
    n_qubits=2,
    n_layers=8,
    frequencies=[1, 4],
    n_points=20,
    epochs=1000,
    eval_every=10,
    input_scale=4,
)


def jump_at(*times):
    """Each target frequency goes from nothing to exact at its time; None is never."""
    return lambda epochs: np.array([epochs >= (np.inf if t is None else t) for t in times]).T


def write_run(folder, ratios, losses=(0.0, 0.0), **changes):
    """`ratios` maps the recorded epochs to c / c*, with one column a target frequency."""
    settings = BASE.replace(**changes)
    model = Model(settings.parts)
    epochs = np.arange(0, settings.epochs + 1, settings.eval_every)
    spectra = np.tile(model.target_spectrum, (len(epochs), 1))
    spectra[:, settings.parts.tracking.target_places] *= ratios(epochs)
    history = History(epochs, spectra, *(np.full(len(epochs), loss) for loss in losses))
    start = model.initial_parameters()
    end = Checkpoint(State(settings.epochs, start, {}), history, 1.0)
    run = Finished(model, start, end, model.train.y, model.test.y, 0.0)
    for attachment in settings.attachments:
        records.write_attachment(Folder(folder), attachment)
    for path, content in contents.run_files(settings, run).items():
        Folder(folder).write(path, content)


def write_failure(folder, **changes):
    records.write_record(Folder(folder), records.Failure.of(BASE.replace(**changes), None, "boom"))
