"""What was trained on what, and what came of it, in sentences worked out from the tables."""

import math
from collections.abc import Iterator, Mapping

import polars as pl

from specsweep.analysis.finalists import FIGURES
from specsweep.analysis.scores import BASELINES, CLASS_BASELINES
from specsweep.analysis.selection import Selection
from specsweep.circuits.noise import WithNoise
from specsweep.settings import keys_of
from specsweep.tables.latex import with_signs
from specsweep.tables.naming import axis_title, in_a_phrase, phrase, value_words
from specsweep.tables.of_searches import against_baselines
from specsweep.tables.rows import View
from specsweep.tables.text import Row, cell_text
from specsweep.values import as_label, as_series

_MOST_LISTED = 4
_CONDITIONS = (*WithNoise.settings, *keys_of("estimator"), "noise_std", "optimizer")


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
        elif "target" in common and not {"frequencies", "dataset"} & set(axes):
            target = f"the target {value_words('target', common['target'])}"
        length = f" for {int(common['epochs']):,} epochs" if "epochs" in common else ""
        text = f"{runs} trained {subject}{length} on {target}."
    changed = {key for run in selection.settings.values() for key in run.departures}
    if conditions := [phrase(k, common[k]) for k in _CONDITIONS if k in changed and k in common]:
        text += f" They share these conditions: {_listed(conditions)}."
    varied = [
        f"{axis_title(key)} ({_listed([value_words(key, each) for each in cells if each != '-'])})"
        for key, cells in axes.items()
        if len(cells) > 1
    ]
    return f"{text} The designs differ in {_listed(varied)}." if varied else text


def _with(selection: Selection, row: Row) -> str:
    phrases = in_a_phrase(selection.keys, row)
    return f" with {phrases}" if phrases else ""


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
        # A bound can make a design the most biased that is known, but not the least.
        exact = [pair for pair in known if pair[0]["bias"] is not None]
        least = min(exact or known, key=lambda pair: pair[0]["bias_max"])
        most = max(known, key=lambda pair: pair[0]["bias_min"])
        ends = [
            f"{_with(selection, row)}: {_bias_text(row, shown)}" for row, shown in (least, most)
        ]
        yield f"{meaning} is least{ends[0]}. It is greatest{ends[1]}."
        if bounded := len(bias.data) - len(exact):
            yield f"In {_counted(bounded, 'design')} it is only bounded, and may lie beyond those."
    has_interval = pl.col("ci_low").is_finite() | pl.col("ci_high").is_finite()
    judged = bias.data.filter(has_interval, ~pl.col("aliased").fill_null(False))
    if len(judged):
        slower, faster = int((judged["ci_low"] > 0).sum()), int((judged["ci_high"] < 0).sum())
        rest = len(bias.data) - len(judged)
        yield (
            f"The interval lies above 0, so that low frequencies come first, in {slower:,} of "
            f"{_counted(len(judged), 'design')}, and below 0 in {faster or 'none'}."
            + (f" Another {rest:,} cannot be judged." if rest else "")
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


def _verdict(row: Row, name: str, rival: float) -> str:
    """Errors are compared split by split, as the table's `ratio` is."""
    low, high = (
        row[f"{'ratio' if name == 'test_rmse' else name}_{end}"] for end in ("low", "high")
    )
    if low is None or high is None:
        return "There are too few seeds to tell which is better."
    if name == "test_accuracy":
        place = "below" if rival < low else "above" if rival > high else "within"
        return f"That lies {place} the design's interval."
    if low <= 1 <= high:
        return "Seed by seed, the two cannot be told apart."
    return f"Seed by seed, the {'baseline' if low > 1 else 'design'} is better."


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
        verdict = _verdict(row, name, row[rival])
        which = "The best test" if len(table) > len(firsts) else "The test"
        yield (
            f"{which} {label} is {scores.rows[row['place']][name]}{_with(selection, row)}. "
            f"The best classical baseline ({rival.rpartition('_')[0].replace('_', ' ')}) has "
            f"{cell_text(row[rival])}. {verdict}"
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
        which = "The quickest design" if len(selection.designs) > 1 else "It"
        yield (
            f"{which}{_with(selection, row)} learns its one target frequency in "
            f"{shown['median_epochs']} epochs."
        )
