"""Folders that a release wrote stay readable, and their numbers stay reproducible."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from folders import fingerprint
from polars.testing import assert_frame_equal

import specsweep
from specsweep import InputError, fixes
from specsweep.analysis.selection import select
from specsweep.store import layout, parquet
from specsweep.tables.rows import Options
from specsweep.tables.views import table_names, view

STORED = Path(__file__).parent / "stored"
REWRITTEN = ["format_version", "spectra_bytes", "losses_bytes", "fits_bytes"]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED / "format_1", tmp_path / "old")


@pytest.fixture(scope="module")
def job():
    return specsweep.Job.load(STORED / "job.yaml")


def sweep(job, out):
    return specsweep.run(job, out, serial=True, quiet=True)


def plainly(folder, table="runs"):
    """As the manual reads a table."""
    return pl.read_parquet(f"{folder}/{table}/*.parquet")


def assert_holds_format_1(folder):
    for path in (STORED / "format_1").glob("*/*.parquet"):
        before = pl.read_parquet(path).drop(REWRITTEN, strict=False)
        now = pl.read_parquet(folder / path.parent.name / path.name)
        assert_frame_equal(now.select(before.columns), before, check_exact=True)


def test_format_1_opens_whole_and_reading_it_changes_nothing(old, job):
    before, results = fingerprint(old), specsweep.load(old)
    assert results.tally == (2, 0, 0)
    for name in table_names(results):
        if name not in ("bias", "scaling", "noise_response"):  # it lacks what those need
            assert view(name, select(results), Options()).rows
    assert results.runs.select(plainly(old).columns).equals(plainly(old))
    assert results.runs.select("beta1", "beta2").rows() == [(0.9, 0.999)] * 2
    assert len(specsweep.convergence(results, where={"beta2": 0.999})) == 2
    for run in map(results.run, results.runs["run_id"]):
        assert (run.settings.run_id, run.row["beta1"]) == (run.run_id, 0.9)
        np.testing.assert_allclose(
            specsweep.train(run.settings).fits["model"], run.fits["model"], atol=1e-5
        )
    assert sweep(job, old).tally == (2, 0, 0)
    assert fingerprint(old) == before


def test_format_1_is_extended_along_a_setting_that_it_lacked(old, job):
    results = sweep(job.override(epochs=30, grid={"beta1": [0.9, 0.5]}), old)
    assert (results.tally, results.status()["older_files"]) == ((6, 0, 0), 0)
    assert_holds_format_1(old)
    runs = plainly(old)
    assert sorted(runs["epochs", "beta1"].rows()) == sorted([(20, 0.9), (30, 0.9), (30, 0.5)] * 2)
    assert plainly(old, "spectra")["run_id"].n_unique() == 6
    for run_id, size in runs["run_id", "spectra_bytes"].rows():
        assert (old / "spectra" / f"{run_id}.parquet").stat().st_size == size


@pytest.mark.parametrize("mend", ["run", "upgrade"])
def test_folders_of_two_releases_merge_by_copying(old, small_job, small_results, cli, mend):
    shutil.copytree(small_results.location, old, dirs_exist_ok=True)
    merged = specsweep.load(old)
    assert (merged.tally, merged.runs["beta1"].to_list()) == ((6, 0, 0), [0.9] * 6)
    assert "specsweep upgrade" in cli("status", old).stdout
    if mend == "run":
        sweep(small_job, old)
    else:
        assert "Upgraded 22 files" in cli("upgrade", old).stdout
    assert plainly(old).drop(REWRITTEN).equals(merged.runs.drop(REWRITTEN))
    assert_holds_format_1(old)


KILLED_UPGRADE = """
import os, signal, sys
from specsweep import load
from specsweep.store.folder import Folder
from specsweep.store.upgrading import upgrade_files

write, left = Folder.write, [int(sys.argv[2])]

def write_or_die(folder, path, content):
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    left[0] -= 1
    write(folder, path, content)

Folder.write = write_or_die
upgrade_files(load(sys.argv[1]).inventory)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_an_upgrade_that_is_killed_loses_nothing(old, cli):
    expected = cli("table", old).stdout
    # Among the trajectories, among the measurements, and between the two files of `runs`.
    for writes, left in ((3, 19), (10, 9), (8, 1)):
        killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, old, str(writes)])
        status = specsweep.load(old).status()
        assert (killed.returncode, status["older_files"], status["damaged"]) == (-9, left, [])
        assert cli("table", old).stdout == expected
        assert_holds_format_1(old)
    cli("upgrade", old)
    assert len(plainly(old)) == 2


def test_a_new_setting_needs_no_change_in_the_store():
    store = Path(layout.__file__).parent
    assert "beta1" in layout.RUN_COLUMNS
    assert not any("beta1" in path.read_text("utf-8") for path in store.glob("*.py"))


@pytest.mark.parametrize("news", ["format", "setting"])
def test_results_of_a_later_release_are_refused_and_left_alone(
    small_job, small_results, monkeypatch, news
):
    out = Path(small_results.location)
    file = next((out / "runs").iterdir())
    table = parquet.decode(file.read_bytes())
    with monkeypatch.context() as patch:
        if news == "format":
            patch.setattr(parquet, "FORMAT_VERSION", 99)
        else:
            table = table.append_column("warp", [[9.0]])
        file.write_bytes(parquet.encode(f"runs/{file.name}", table, 2))
    before = fingerprint(out)
    with pytest.raises(InputError, match=r"(format 99|warp).*upgrade specsweep"):
        sweep(small_job.override(seeds=3), out)
    assert fingerprint(out) == before


def test_a_measurement_that_this_release_lacks_is_listed_and_left_alone(
    small_job, small_results, cli
):
    from specsweep.store.records import JobRecord, write_record

    out, inventory = Path(small_results.location), small_results.inventory
    (record,) = inventory.jobs.values()
    write_record(inventory.folder, JobRecord(**vars(record) | {"measure": {"magic": "{}"}}))
    inventory.folder.write(f"magic/{record.run_ids[0]}.0123abcd.parquet", b"not ours to read")
    before = fingerprint(out)
    status = cli("status", out)
    assert (status.returncode, "magic: a measurement" in status.stdout) == (0, True)
    assert (cli("table", out).returncode, cli("upgrade", out).returncode) == (0, 0)
    assert sweep(small_job, out).tally == (4, 0, 0)
    assert fingerprint(out) == before


def test_the_fixes_since_format_1_redo_just_what_they_touch(tmp_path, cli):
    out = shutil.copytree(STORED / "format_1_before_fixes", tmp_path / "out")
    job = specsweep.Job.load(STORED / "before_fixes.yaml")
    decades, sunspots, untrained = job.runs
    assert "OUT OF DATE: 1 runs predate a fix" in cli("table", out).stdout
    assert "OUT OF DATE: 2 trainability" in cli("table", out, "trainability").stdout
    with pytest.warns(UserWarning, match="OUT OF DATE"):
        specsweep.convergence(out)
    work = specsweep.plan(job, out).work
    assert [(w.settings, w.train, [r.table for r in w.measurements]) for w in work] == [
        (decades, True, ["forecast", "trainability", "robustness"]),
        (sunspots, False, ["trainability"]),
        (untrained, False, ["forecast"]),
    ]
    results = sweep(job, out)
    assert (results.tally, results.status()["outdated"]) == ((3, 0, 0), 0)
    fresh = sweep(job, tmp_path / "fresh")
    for table in ("losses", "forecast", "trainability", "robustness"):
        assert_frame_equal(results.scan(table), fresh.scan(table), abs_tol=1e-7)


def test_a_fix_to_training_redoes_its_runs_and_what_was_measured_of_them(
    small_job, tmp_path, monkeypatch
):
    measure = {"robustness": {"directions": 2}, "expressibility": {"pairs": 20}}
    sweep(small_job.override(measure=measure), tmp_path)
    before = fingerprint(tmp_path)
    fix = fixes.Fix(99, (fixes.TRAINING,), "why", lambda run: run["encoding"] == "linear")
    monkeypatch.setattr(fixes, "FIXES", [*fixes.FIXES, fix])
    assert "out of date and will be redone: why" in specsweep.plan(small_job, tmp_path).warnings[-1]
    results = sweep(small_job, tmp_path)  # this job asks for no measurement
    assert results.tally == (4, 0, 0)
    after = fingerprint(tmp_path)
    changed = {(path.parent.name, path.name[:16]) for path in before if before[path] != after[path]}
    touched = results.runs.filter(encoding="linear")["run_id"]
    tables = ("runs", *layout.TRAJECTORIES, "robustness")
    assert changed == {(table, run_id) for table in tables for run_id in touched}
