"""What was trained on what, and what came of it, in sentences worked out from the tables."""

import math
from collections.abc import Iterator, Mapping

import polars as pl

from specsweep.analysis.finalists import FIGURES
from specsweep.analysis.scores import BASELINES, CLASS_BASELINES
from specsweep.analysis.selection import Selection
from specsweep.jobs.cautions import warnings_for
from specsweep.plot.naming import axis_title, phrase, value_words
from specsweep.settings.catalogue import setting_text
from specsweep.tables.latex import with_signs
from specsweep.tables.of_searches import against_baselines
from specsweep.tables.rows import View
from specsweep.tables.text import Row, cell_text
from specsweep.values import as_label, as_series

_MOST_LISTED = 4


def _listed(words: list[str]) -> str:
    if len(words) > 2 * _MOST_LISTED:
        return f"{len(words):,} values from {words[0]} to {words[-1]}"
    return as_series(words)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def what_was_trained(selection: Selection, axes: Mapping[str, list[str]]) -> str:
    common = {key: as_label(value) for key, value in selection.common.items()}
    models = {run.model for run in selection.settings.values()}
    subject = _listed(sorted(value_words("model", name).removesuffix("s") + "s" for name in models))
    if "circuit" in common:
        subject = f"the circuit {value_words('circuit', common['circuit'])}"
    elif size := [phrase(key, common[key]) for key in ("n_qubits", "n_layers") if key in common]:
        subject += f" of {' and '.join(size)}" if models == {"circuit"} else ""
    runs = f"{_counted(len(selection.runs), 'run')} of {_counted(len(selection.designs), 'design')}"
    if selection.is_untrained:
        text = f"In {runs}, {subject} got no training, and only measurements were taken."
    else:
        target = "several targets"
        if "dataset" in common:
            target = f"the data set {value_words('dataset', common['dataset'])}"
        elif "frequencies" in common:
            target = f"a target with the frequencies {common['frequencies'].strip('[]')}"
        elif "target" in common:
            target = f"the target {value_words('target', common['target'])}"
        length = f" for {int(common['epochs']):,} epochs" if "epochs" in common else ""
        text = f"{runs} trained {subject}{length} on {target}."
    varied = [
        f"{axis_title(key)} ({_listed([value_words(key, each) for each in cells if each != '-'])})"
        for key, cells in axes.items()
        if len(cells) > 1
    ]
    return f"{text} The designs differ in {_listed(varied)}." if varied else text


def _with(selection: Selection, row: Row) -> str:
    texts = {key: setting_text(key, row[key]) for key in selection.keys}
    phrases = [phrase(key, text) for key, text in texts.items() if text != "-"]
    return f" with {', '.join(phrases)}" if phrases else ""


def _bias_text(row: Row, shown: Mapping[str, str]) -> str:
    interval = "" if shown["95% interval"] == "-" else f" {shown['95% interval']}"
    return f"{shown['bias']}{interval}" + (" (aliased)" if row["aliased"] else "")


def _about_bias(selection: Selection, bias: View) -> Iterator[str]:
    pairs = zip(bias.data.to_dicts(), bias.rows, strict=True)
    known = [(row, shown) for row, shown in pairs if shown["bias"] not in ("unknown", "-")]
    if not known:
        yield "No design learnt enough of its target for a spectral bias to be given."
        return
    meaning = "The spectral bias α (time ∝ frequency^α, so 0 is none; median [95% interval])"
    if len(known) <= _MOST_LISTED:
        each = [f"{_bias_text(row, shown)}{_with(selection, row)}" for row, shown in known]
        yield f"{meaning} is {'; '.join(each)}."
    else:
        # A bound can make a design the most biased that is known, but never the least.
        least = min(known, key=lambda pair: pair[0]["bias_max"])
        most = max(known, key=lambda pair: pair[0]["bias_min"])
        ends = [f"{_bias_text(row, shown)}{_with(selection, row)}" for row, shown in (least, most)]
        yield f"{meaning} ranges from {ends[0]}, to {ends[1]}."
    judged = bias.data.drop_nulls("ci_low").filter(~pl.col("aliased").fill_null(False))
    if len(judged):
        slower, faster = int((judged["ci_low"] > 0).sum()), int((judged["ci_high"] < 0).sum())
        yield (
            f"The interval lies above 0, so that low frequencies come first, in {slower:,} of "
            f"{_counted(len(bias.data), 'design')}, and below 0 in {faster or 'none'}."
        )


def _about_caveats(convergence: pl.DataFrame) -> Iterator[str]:
    unseen, lost = pl.col("median_epochs").is_null(), 2 * pl.col("out_of_reach") >= pl.col("runs")
    cases = {
        "training ended before the median run had learnt every frequency, so its times are only "
        "bounds": unseen & ~lost,
        "a target frequency is out of the circuit's reach": lost,
        "runs fit the training points but not the points between them": pl.col("aliased"),
    }
    timed = convergence.drop_nulls("frequency")
    for text, holds in cases.items():
        if count := timed.filter(holds)["design_id"].n_unique():
            yield f"In {_counted(count, 'design')}, {text}."


def _about_scores(selection: Selection, scores: View) -> Iterator[str]:
    """The table has the best design first, among those that share a test."""
    apart, table = selection.keys_of_the_test, scores.data.with_row_index("place")
    firsts = table.unique(apart, keep="first", maintain_order=True) if apart else table.head(1)
    for row in firsts.drop_nulls("test_rmse").head(_MOST_LISTED).to_dicts():
        baselines: tuple[str, ...] = BASELINES
        name, label, best = "test_rmse", "RMSE", min
        if row["test_accuracy"] is not None:
            name, label, baselines, best = "test_accuracy", "accuracy", CLASS_BASELINES, max
        rival = best((each for each in baselines if row[each] is not None), key=row.__getitem__)
        low, high = row[f"{name}_low"], row[f"{name}_high"]
        if low is None:
            verdict = "too few seeds to tell which is better"
        elif low <= row[rival] <= high:
            verdict = "within the design's interval"
        else:
            is_ahead = best(row[name], row[rival]) == row[name]
            verdict = "worse than the design" if is_ahead else "better than the design"
        which = "The best test" if len(table) > len(firsts) else "The test"
        yield (
            f"{which} {label} is {scores.rows[row['place']][name]}{_with(selection, row)}. "
            f"The best classical baseline ({rival.rpartition('_')[0].replace('_', ' ')}) has "
            f"{cell_text(row[rival])}: {verdict}."
        )
    if len(firsts) > _MOST_LISTED:
        yield f"The scores table has the other {len(firsts) - _MOST_LISTED:,} tests."


def _about_search(selection: Selection, search: View) -> Iterator[str]:
    figure, winner = FIGURES[selection.results.search_record.objective], search.rows[0]
    yield (
        f"The search chose {winner['design']}. On seeds that it never saw, its "
        f"{figure.replace('_', ' ').replace('rmse', 'RMSE')} is {winner[figure]}."
    )
    yield from against_baselines(search.data)


def findings(selection: Selection, tables: Mapping[str, View]) -> list[str]:
    found: list[str] = []
    if "search" in tables:
        found += _about_search(selection, tables["search"])
    elif "scores" in tables and selection.runs["dataset"].count():
        found += _about_scores(selection, tables["scores"])
    if len(selection.without_peaks) == len(selection.designs):
        found.append("The data have no clear peak, so there is no frequency to time.")
    elif "bias" in tables:
        found += _about_bias(selection, tables["bias"])
    elif "convergence" in tables:
        found += _about_times(selection, tables["convergence"])
    if "convergence" in tables:
        found += _about_caveats(tables["convergence"].data)
    return list(map(with_signs, found))


def _about_times(selection: Selection, convergence: View) -> Iterator[str]:
    """For a target of one frequency, which has no bias."""
    pairs = zip(convergence.data.to_dicts(), convergence.rows, strict=True)
    learnt = [(row, shown) for row, shown in pairs if row["median_epochs"] is not None]
    if learnt:
        row, shown = min(learnt, key=lambda pair: pair[0]["median_epochs"] or -math.inf)
        which = "soonest " if len(selection.designs) > 1 else ""
        yield (
            f"The one target frequency is learnt {which}after {shown['median_epochs']} epochs"
            f"{_with(selection, row)}."
        )


def cautions(selection: Selection) -> list[str]:
    """What `plan` warned of. One run of each design stands for its seeds."""
    designs = list(selection.settings.values())
    notes = (note for run in designs for note in run.parts.model.notes)
    return [*warnings_for(designs, "designs"), *dict.fromkeys(notes)]
