"""The table of a search."""

import math
from collections.abc import Iterator

import polars as pl

from specsweep.analysis.finalists import FIGURES, TOO_FEW, standings
from specsweep.analysis.study import Study
from specsweep.tables.rows import Options, View
from specsweep.tables.text import cell_text, censored_at, estimate_text

_MOST_CAUSES = 3


def against_baselines(table: pl.DataFrame) -> Iterator[str]:
    baselines = table.filter(table["rank"].is_null())
    verdicts = set(baselines["against_winner"])
    if verdicts and "baseline: ridge" not in baselines["design"]:
        yield "There is no ridge fit, since no finalist has a spectrum that is quick enough to fit."
    if "better" in verdicts:
        yield "A baseline does better than the winner."
    elif verdicts == {"worse"}:
        yield "The winner does better than every baseline here."
    elif verdicts and TOO_FEW not in verdicts:
        yield "The winner cannot be told apart from a baseline."


def search_view(study: Study, options: Options) -> View:
    table, selection, record = standings(study.selection, study.rule)
    figure, winner = FIGURES[record.objective], next(iter(selection.settings.values()))
    limit = winner.epochs if record.objective == "convergence" else math.inf
    rows = [
        {name: cell_text(row[name]) for name in ("rank", "design", "two_qubit_gates")}
        | {"validation": censored_at(limit)(row["validation"])}
        | {
            figure: estimate_text(row, figure, limit),
            "against_winner": row["against_winner"] or "-",
        }
        for row in table.to_dicts()
    ]
    unseen = "seeds and test rows" if winner.dataset and figure != "epochs" else "seeds"
    notes = [
        f"Designs tried: {len(record.tried) + record.failed:,}, with the training of "
        f"{record.spent:.4g} full runs. Ranks follow validation, which flatters the best. Filters "
        "do not apply to this table.",
        f"{figure}: the median on the job's {unseen}, which the search never saw [95% interval "
        "over them, from six seeds]. against_winner: whether the interval of the difference "
        "excludes 0.",
        *against_baselines(table),
    ]
    if table[figure][0] == math.inf:
        notes.append("Not even the winner learnt every target in most runs; raise epochs.")
    if winner.parts.data.classes and record.objective == "loss":
        notes.append("For two classes, objective: accuracy also compares with logistic regression.")
    if record.failed:
        notes.append(
            f"Designs that failed in training: {record.failed:,}; `specsweep status` says why."
        )
    if record.invalid:
        causes = "; ".join(list(record.invalid)[:_MOST_CAUSES])
        notes.append(f"Invalid points skipped: {sum(record.invalid.values()):,} ({causes}).")
    return View(table, rows, notes)
