"""specsweep: whole calls of `specsweep.train`, with set-up, optimiser, records and tables."""

import statistics

from harness import peak_bytes, read_problem, report, timed

from specsweep import Settings, train

settings = Settings(**read_problem()["settings"])


def seconds_for(epochs):
    return timed(lambda: train(settings.replace(epochs=epochs)))[0]


first = seconds_for(1)

# A whole number of recording intervals gives the records their true share of the time.
epochs = settings.eval_every
while (elapsed := seconds_for(epochs)) < 0.7 or epochs < 50:
    epochs = settings.eval_every * int(1 + max(epochs / elapsed, 49) / settings.eval_every)
seconds = statistics.median([elapsed, seconds_for(epochs), seconds_for(epochs)]) / epochs
peak = peak_bytes()

# One plain step of rate 1 moves by the gradient, so the path that is checked is the one timed.
step = train(settings.replace(epochs=1, optimizer="sgd", learning_rate=1))
report(
    seconds=seconds,
    first_seconds=first,
    peak=peak,
    loss=step.losses["train_loss"][0],
    gradient=step.initial_parameters - step.final_parameters,
    packages=["specsweep", "numba"],
)
