"""Every example job runs, and shows what it says."""

from functools import cache
from pathlib import Path

import polars as pl
import pytest

import specsweep
from specsweep.analysis.selection import select
from specsweep.tables.rows import Options
from specsweep.tables.views import view

EXAMPLES = Path(__file__).parents[1] / "jobs" / "examples"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    @cache
    def results(name):
        out = tmp_path_factory.mktemp(name)
        return specsweep.run(EXAMPLES / f"{name}.yaml", out, serial=True, quiet=True)

    return results


def losses(results, key):
    return dict(results.runs.group_by(key).agg(pl.median("train_loss")).rows())


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.yaml")))
def test_it_trains_and_gives_tables_and_charts(example, name):
    results = example(name)
    assert results.tally[1:] == (0, 0)
    assert results.runs["lightning_error"].max() < 1e-10
    gains = results.losses.group_by("run_id").agg(
        gain=pl.first("train_loss") - pl.last("train_loss")
    )
    assert gains.collect()["gain"].min() > 0
    for table in ("convergence", "comparison", "runs"):
        assert view(table, select(results), Options()).rows
    for draw in (specsweep.plot.dynamics, specsweep.plot.fit):
        assert len(draw(results).to_dict(validate=False)["datasets"]) == 1


def test_too_few_encodings_leave_exactly_the_unreachable_power(example):
    found = losses(example("too_few_encodings"), "n_layers")
    assert found == pytest.approx({1: 0.04, 2: 0.02, 3: 0}, abs=1e-6)


def test_frequency_orders_a_narrow_encoding_and_amplitude_a_wide_one(example):
    table = specsweep.spectral_bias(
        example("amplitude_or_frequency"), where={"amplitudes": [0.1, 0.5]}
    )
    constant, exponential = table.rows(named=True)
    assert constant["bias_min"] > 0 > exponential["bias_max"]


def test_trainable_scales_reach_what_fixed_ones_cannot(example):
    results = example("trainable_scales")
    found = losses(results, "trainable_scales")
    assert found[True] < found[False] / 20
    learnt = results.runs.filter("trainable_scales")["learnt_scales"]
    assert (learnt.list.len() == 4).all()
    assert learnt.list.eval(pl.element().abs()).list.sum().median() > 4.5


def test_the_sunspot_cycle_is_tracked_in_years(example):
    periods = specsweep.convergence(example("sunspots"))["data_period"]
    assert periods.is_between(10.9, 11.2).any()


def test_frequency_vectors_are_in_the_tables(example):
    table = specsweep.convergence(example("two_features"), where={"encoding": "linear"})
    assert table["frequency"].to_list() == ["[1, 0]", "[1, 1]", "[2, -1]"]
    assert table["reached"].to_list() == [2, 2, 2]
