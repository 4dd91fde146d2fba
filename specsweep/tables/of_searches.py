"""The table of a search."""

from specsweep.analysis.finalists import FIGURES, standings
from specsweep.analysis.study import Study
from specsweep.tables.rows import Options, View
from specsweep.tables.text import cell_text, estimate_text

_MOST_CAUSES = 3


def search_view(study: Study, options: Options) -> View:
    table, selection, record = standings(study.selection, study.rule)
    figure = FIGURES[record.objective]
    rows = [
        {name: cell_text(row[name]) for name in ("rank", "design", "two_qubit_gates", "validation")}
        | {figure: estimate_text(row, figure), "against_winner": row["against_winner"] or "-"}
        for row in table.to_dicts()
    ]
    resampled = " and test rows" if selection.runs["dataset"].count() and figure != "epochs" else ""
    notes = [
        f"The search tried {len(record.tried) + record.failed:,} designs, with the training of "
        f"{record.spent:.4g} full runs. Ranks follow validation, on seeds and rows of its own, "
        "which flatters the best.",
        f"{figure}: the median on the job's seeds and the test, which the search never saw "
        f"[95% interval over seeds{resampled}, from six seeds]. against_winner: whether the "
        "interval of the difference excludes 0.",
    ]
    if baselines := table.filter(table["rank"].is_null())["against_winner"].to_list():
        if "better" in baselines:
            notes.append("A classical baseline does better than the winner.")
        elif set(baselines) == {"worse"}:
            notes.append("The winner does better than every baseline.")
        else:
            notes.append("The winner cannot be told apart from a classical baseline.")
    if record.failed:
        notes.append(f"{record.failed:,} designs failed in training; `specsweep status` says why.")
    if record.invalid:
        causes = "; ".join(list(record.invalid)[:_MOST_CAUSES])
        notes.append(f"{sum(record.invalid.values()):,} invalid points were skipped ({causes}).")
    return View(table, rows, notes)
