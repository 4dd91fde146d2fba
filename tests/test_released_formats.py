"""Folders that a release wrote stay readable, and their numbers stay reproducible."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

import specsweep
from specsweep.analysis.selection import Selection
from specsweep.analysis.views import VIEWS, Options, view
from specsweep.store import layout
from specsweep.version import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"


def test_format_1_opens_whole_and_can_be_extended(tmp_path):
    out = shutil.copytree(STORED / "format_1", tmp_path / "out")
    results = specsweep.load(out)
    assert results.tally == (2, 0, 0)
    for name in VIEWS:
        if name != "bias":  # its runs have one target frequency
            assert view(name, Selection(results), Options()).rows
    for run in map(results.run, results.runs["run_id"]):
        assert run.settings.run_id == run.run_id
        np.testing.assert_allclose(
            specsweep.train(run.settings).fits["model"], run.fits["model"], atol=1e-5
        )
    job = specsweep.Job.load(STORED / "job.yaml")
    assert specsweep.plan(job, out).work == []
    assert specsweep.run(job.override(epochs=30), out, serial=True).tally == (4, 0, 0)
    assert len(pl.read_parquet(out / "runs" / "*.parquet")) == 4


def test_other_columns_need_another_format_version():
    stored = pl.read_parquet(STORED / f"format_{FORMAT_VERSION}" / "runs" / "*.parquet")
    assert stored.columns == list(layout.RUN_COLUMNS)
