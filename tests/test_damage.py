"""Damage to any stored file is found by `status`, refused by tables and mended by `run`."""

import json
import random
import shutil
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from folders import assert_same_numbers, fingerprint
from polars.testing import assert_frame_equal

import specsweep
from specsweep import InputError
from specsweep.store import index, parquet, records
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory
from specsweep.store.results import Results

STORED = Path(__file__).parent / "stored"


def sweep(job, out):
    return specsweep.run(job, out, serial=True, quiet=True)


@pytest.fixture(scope="module")
def job():
    """It has a user's circuit and data, every measurement, and one run that fails."""
    stored = specsweep.Job.load(STORED / "job.yaml")
    failing = stored.runs[0].replace(amplitudes=[1e200])
    measure = {each.key: json.loads(each.options) for each in stored.measurements}
    return specsweep.Job(cases=[run.departures for run in (*stored.runs, failing)], measure=measure)


@pytest.fixture(scope="module")
def whole(job, tmp_path_factory):
    return Path(sweep(job, tmp_path_factory.mktemp("whole")).location)


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


def stored_files(folder):
    return sorted(path for path in folder.glob("*/*") if path.is_file())


def flipped(content, rng):
    changed = bytearray(content)
    changed[rng.randrange(len(changed))] ^= rng.randrange(1, 256)
    return bytes(changed)


def assert_found_and_refused(out, victim):
    name, results = victim.relative_to(out).as_posix(), specsweep.load(out)
    assert results.status()["damaged"] == [name]
    table = victim.parent.name if victim.parent.name in results.inventory.measured else "spectra"
    with pytest.raises(InputError, match=name):
        results.scan(table)


def test_200_random_byte_flips_are_all_found(out):
    rng, files = random.Random(0), stored_files(out)
    assert {"jobs", "failures", "inputs", "runs", "forecast"} < {f.parent.name for f in files}
    for victim in (files * 200)[:200]:
        content = victim.read_bytes()
        victim.write_bytes(flipped(content, rng))
        assert_found_and_refused(out, victim)
        victim.write_bytes(content)


def test_every_byte_around_a_seal_is_guarded(out):
    victim = next((out / "losses").iterdir())
    content = victim.read_bytes()
    for at in range(content.rindex(b"specsweep-seal") - 14, len(content), 3):
        victim.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        assert specsweep.load(out).inventory.damaged == [f"losses/{victim.name}"], at


HARMS = {
    "flipped": lambda content: flipped(content, random.Random(1)),
    "zeroed": lambda content: bytes(len(content)),
    "cut": lambda content: content[:-9],
    "emptied": lambda content: b"",
}


@pytest.mark.parametrize("harm", HARMS)
def test_run_mends_every_kind_of_file(job, whole, out, harm):
    victims = list({path.parent: path for path in stored_files(out)}.values())
    for victim in victims:
        victim.write_bytes(HARMS[harm](victim.read_bytes()))
    assert len(specsweep.load(out).status()["damaged"]) == len(victims)
    assert sweep(job, out).status() == specsweep.load(whole).status()
    assert_same_numbers(out, whole)


@pytest.mark.parametrize("table", ["spectra", "losses", "fits", "inputs"])
def test_a_lost_file_is_named_and_restored(job, whole, out, table):
    victim = next((out / table).iterdir())
    victim.unlink()
    assert_found_and_refused(out, victim)
    assert sweep(job, out).status()["damaged"] == []
    assert victim.read_bytes() == (whole / table / victim.name).read_bytes()


def test_a_whole_file_in_the_place_of_another_is_damage(out):
    one, other = (out / "spectra").iterdir()
    shutil.copy(one, other)
    assert_found_and_refused(out, other)


def test_a_job_mends_measurements_that_it_did_not_ask_for(job, whole, out):
    for table in ("robustness", "forecast"):
        next((out / table).iterdir()).write_bytes(b"gone")
    assert sweep(job.override(measure={}), out).status()["damaged"] == []
    assert_same_numbers(out, whole)


@pytest.mark.parametrize("harm", ["zeroed", "cut", "holed", "swapped"])
@pytest.mark.parametrize("table", ["runs", "spectra", "robustness"])
def test_format_1_has_no_hash_but_is_read_through(tmp_path, harm, table):
    out = shutil.copytree(STORED / "format_1", tmp_path / "out")
    victim, other = sorted((out / table).iterdir())
    harms = HARMS | {
        "holed": lambda content: content[:50] + bytes(300) + content[350:],
        "swapped": lambda _: other.read_bytes(),
    }
    victim.write_bytes(harms[harm](victim.read_bytes()))
    assert_found_and_refused(out, victim)
    mended = sweep(specsweep.Job.load(STORED / "job.yaml"), out)
    assert (mended.tally, mended.status()["damaged"]) == ((2, 0, 0), [])
    assert len(pl.read_parquet(out / "runs" / "*.parquet")) == 2


@pytest.mark.parametrize(
    "change",
    [
        pl.col("settings").str.replace("observable", "obseppable"),
        pl.col("settings").str.replace('"n_qubits": ', '"n_qubits": 1'),
        pl.col("format_version") + 2**44,
    ],
)
def test_a_row_of_format_1_that_contradicts_itself_is_damaged(tmp_path, change):
    out = shutil.copytree(STORED / "format_1", tmp_path / "out")
    path = min(out.glob("runs/*.parquet"))
    table = pl.read_parquet(path).with_columns(change).to_arrow()
    pq.write_table(table, path, store_schema=False)
    assert specsweep.load(out).status()["damaged"] == [f"runs/{path.name}"]


def test_a_damaged_checkpoint_is_named_and_not_trusted(small_job, small_results, tmp_path):
    job, out = small_job.override(seeds=3), Path(small_results.location)
    run = job.runs[-1]
    content = records.encode_checkpoint(specsweep.train(run.replace(epochs=100)).checkpoint())
    middle = len(content) // 2
    path = records.checkpoint_path(run.run_id)
    small_results.inventory.folder.write(path, content[:middle] + b"!" + content[middle + 1 :])
    assert specsweep.load(out).status()["damaged"] == [path]
    assert sweep(job, out).status()["damaged"] == []
    sweep(job, tmp_path / "expected")
    assert_same_numbers(out, tmp_path / "expected")


def test_damage_after_loading_is_named_when_read(small_results):
    victim = next(Path(small_results.location, "spectra").iterdir())
    victim.write_bytes(bytes(victim.stat().st_size))
    with pytest.raises(InputError, match=victim.name):
        specsweep.convergence(small_results, tolerance=0.1)


def test_a_saved_table_replaces_neither_results_nor_data(cli, out):
    shutil.copy(STORED / "decades.csv", "renamed.csv")
    pl.read_csv("renamed.csv").write_parquet("renamed.parquet")
    before = fingerprint(".")
    stored = next((out / "runs").iterdir())
    for target in (stored, out / "spectra" / "new.parquet", "renamed.csv", "renamed.parquet"):
        refused = cli("table", out, "runs", "-o", target)
        assert (refused.returncode, "-o" in refused.stderr) == (2, True)
    assert fingerprint(".") == before
    for name in ("redundancy", "convergence", "runs"):
        for target in ("mine.csv", out / "mine.parquet"):
            assert cli("table", out, name, "-o", target).returncode == 0


@pytest.fixture
def indexed(job, out, monkeypatch):
    """Two runs to a file of the index."""
    monkeypatch.setattr(index, "_RUNS_IN_A_FILE", 2)
    sweep(job, out)
    return sorted((out / ".index").iterdir())


def test_the_index_gives_the_rows_of_the_files_and_is_written_once(job, whole, out, indexed):
    expected = specsweep.load(whole).runs
    inventory = Inventory(Folder(out), whole_rows=True)
    assert len(inventory.index.lacking) == len(expected) % 2 < len(indexed)
    assert_frame_equal(Results(inventory).runs, expected, check_exact=True)
    before = fingerprint(out)
    sweep(job, out)
    assert fingerprint(out) == before


@pytest.mark.parametrize("harm", ["flipped", "emptied", "copied"])
def test_a_harmed_index_changes_no_result_and_is_mended(job, whole, out, indexed, harm):
    victim, content = indexed[0], indexed[0].read_bytes()
    if harm == "copied":
        victim.with_stem("copy").write_bytes(content)
    else:
        victim.write_bytes(flipped(content, random.Random(0)) if harm == "flipped" else b"")
    assert specsweep.table(out, "runs").equals(specsweep.table(whole, "runs"))
    assert specsweep.load(out).status()["damaged"] == []
    sweep(job, out)
    assert (sorted(victim.parent.iterdir()), victim.read_bytes()) == (indexed, content)


def test_the_index_never_stands_in_for_a_run_that_has_changed(job, out, indexed):
    victim = min((out / "runs").iterdir())
    seconds = pl.read_parquet(victim)["seconds"].item()
    victim.write_bytes(flipped(victim.read_bytes(), random.Random(0)))
    assert_found_and_refused(out, victim)
    victim.unlink()
    assert victim.stem not in specsweep.load(out).inventory.finished
    earlier = {path: path.read_bytes() for path in indexed}
    sweep(job, out)
    for path, content in earlier.items():  # as a copy of the earlier folder would bring them back
        path.write_bytes(content)
    runs = Results(Inventory(Folder(out), whole_rows=True)).runs
    found = runs.filter(run_id=victim.stem)["seconds"].item()
    assert found == pl.read_parquet(victim)["seconds"].item() != seconds


def test_an_index_with_the_columns_of_another_release_is_made_again(job, whole, out, indexed):
    victim, content = indexed[0], indexed[0].read_bytes()
    narrower = parquet.decode(content).drop_columns("init_std")
    victim.write_bytes(parquet.encode(f".index/{victim.name}", narrower, 1))
    assert specsweep.table(out, "runs").equals(specsweep.table(whole, "runs"))
    sweep(job, out)
    assert victim.read_bytes() == content


def test_an_index_that_can_be_neither_listed_nor_written_is_done_without(job, whole, out, indexed):
    shutil.rmtree(out / ".index")
    (out / ".index").write_text("in the way")
    assert sweep(job, out).runs.equals(specsweep.load(whole).runs)
