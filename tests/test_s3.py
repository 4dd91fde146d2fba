"""Results on S3, with moto's server standing in for AWS and for its faults."""

import math
from contextlib import closing
from functools import partial

import pytest
from cluster import S3Server, needs_linux
from folders import assert_same_numbers
from processes import Command

import specsweep
from specsweep.store import s3 as s3_access
from specsweep.store.folder import Folder
from specsweep.sweep import writer

pytestmark = needs_linux


@pytest.fixture
def s3():
    with S3Server() as server:
        yield server


@pytest.fixture
def uri(s3):
    return f"s3://{s3.bucket}/out"


@pytest.fixture
def job_file(tmp_path):
    (tmp_path / "job.yaml").write_text("fixed: {n_qubits: 2, n_layers: 2, epochs: 5}")
    return tmp_path / "job.yaml"


def after_first_run(monkeypatch, action):
    """Start a fault as the first run's last file has been written."""
    write, pending = Folder.write, [action]

    def write_then_act(folder, path, content):
        write(folder, path, content)
        if path.startswith("runs/") and pending:
            pending.pop()()

    monkeypatch.setattr(Folder, "write", write_then_act)


def test_every_reading_command_takes_an_s3_uri(small_job, small_results, cli, s3):
    job = small_job.override(measure={"robustness": {"directions": 2}})
    uri = f"s3://{s3.bucket}/some where/"
    results = specsweep.run(job, uri, serial=True)
    assert results.spectra.collect().equals(small_results.spectra.collect())
    assert cli("table", uri).stdout == cli("table", small_results.location).stdout
    run_id = results.runs["run_id"][0]
    for words in (
        ["status"],
        ["show", run_id],
        ["table", "robustness"],
        ["report", "-o", "r.html"],
    ):
        assert cli(words[0], uri, *words[1:]).returncode == 0
    Folder(uri).write(f"fits/{run_id}.parquet", b"PAR1")
    assert f"fits/{run_id}.parquet" in cli("status", uri).stdout
    assert specsweep.run(job.override(epochs=320), uri, serial=True).tally == (7, 1, 0)
    assert specsweep.run(job, uri, serial=True).tally == (8, 0, 0)
    assert "holds no results" in cli("status", f"s3://{s3.bucket}/absent").stderr
    with pytest.raises(specsweep.InputError, match="cannot write"):
        specsweep.run(job, "s3://no-such-bucket/a", serial=True)


def test_reads_after_the_last_run_are_retried(s3, uri, job_file, cli, monkeypatch):
    after_first_run(monkeypatch, lambda: setattr(s3, "failures", 5))
    result = cli("run", job_file, "--out", uri, "--serial")
    assert (result.returncode, s3.failures) == (0, 0), result.stderr


def test_a_lasting_outage_is_named_and_is_no_bad_input(s3, uri, job_file, cli, monkeypatch):
    monkeypatch.setattr(s3_access, "RETRIES", 2)
    after_first_run(monkeypatch, lambda: setattr(s3, "failures", math.inf))
    for words in (["run", job_file, "--out", uri, "--serial"], ["status", uri]):
        result = cli(*words)
        assert result.returncode == 1
        assert "S3 is not answering" in result.stderr


@pytest.mark.slow
def test_a_read_gives_up_after_the_stated_retries(s3, uri):
    folder = Folder(uri)
    s3.failures = 100
    with pytest.raises(specsweep.SweepError, match="after 9 retries"):
        folder.directories()
    assert s3.failures == 90


@pytest.mark.parametrize("failures", [5, math.inf])
def test_writes_outlast_the_retries_of_one_request(s3, uri, monkeypatch, failures):
    monkeypatch.setattr(s3_access, "RETRIES", 1)
    monkeypatch.setitem(writer.PATIENCE_SECONDS, "remote", 60 if failures == 5 else 0.5)
    folder, said = Folder(uri), []
    s3.failures = failures
    with closing(writer.Writer(folder, said.append, lambda: False)) as background:
        background.submit("run", partial(folder.write, "file", b"content"))
        if failures == 5:
            background.flush()
            assert folder.read("file") == b"content"
            assert "trying again" in said[0]
        else:
            with pytest.raises(specsweep.SweepError, match=r"storage failed .*SLOW_DOWN"):
                background.flush()


@pytest.mark.slow
def test_an_outage_in_a_sweep_is_ridden_out(s3, uri, undisturbed, tmp_path):
    with Command(tmp_path, "run", undisturbed / "job.yaml", "--out", uri) as command:
        command.wait_for(lambda: Folder(uri).sizes("runs", ".parquet"), pause=0.5)
        s3.failures = math.inf
        command.wait_for_text("trying again")
        s3.failures = 0
        assert command.finish() == 0, command.output
    folder = Folder(uri)
    copy = Folder(tmp_path / "copy")
    for table in folder.directories():
        for name in folder.sizes(table, ""):
            copy.write(f"{table}/{name}", folder.read(f"{table}/{name}"))
    assert_same_numbers(tmp_path / "copy", undisturbed / "out")


def test_a_bucket_in_another_region_is_found(s3, uri, job_file):
    s3.region = "eu-west-1"
    assert specsweep.run(job_file, uri, serial=True).tally == (1, 0, 0)


def is_listing(request):
    return "list-type" in request["QUERY_STRING"]


DENIALS = {
    "s3:ListBucket": is_listing,
    "s3:GetObject": lambda request: request["REQUEST_METHOD"] == "GET" and not is_listing(request),
    "s3:PutObject": lambda request: request["REQUEST_METHOD"] == "PUT",
    "s3:DeleteObject": lambda request: request["REQUEST_METHOD"] == "DELETE",
}


@pytest.mark.parametrize("permission", DENIALS)
def test_a_missing_permission_is_named(s3, uri, job_file, cli, permission):
    specsweep.run(job_file, uri, serial=True)
    folder = Folder(uri)
    for run_id in folder.sizes("runs", ".parquet"):
        folder.remove(f"runs/{run_id}.parquet")
    s3.denied = DENIALS[permission]
    result = cli("run", job_file, "--out", uri, "--serial")
    assert result.returncode == 2
    assert f"the permission {permission}" in result.stderr
    assert "another --out" not in result.stderr


def test_a_denial_in_the_middle_of_a_sweep_is_not_waited_out(s3, uri):
    folder, said = Folder(uri), []
    folder.write("checkpoint", b"content")
    s3.denied = DENIALS["s3:DeleteObject"]
    with (
        closing(writer.Writer(folder, said.append, lambda: False)) as background,
        pytest.raises(specsweep.SweepError, match="the permission s3:DeleteObject"),
    ):
        background.patiently(partial(folder.remove, "checkpoint"))
    assert said == []


def test_credentials_for_the_prefix_alone_suffice(s3, uri, job_file):
    s3.denied = lambda request: "out" not in request["PATH_INFO"] + request["QUERY_STRING"]
    assert specsweep.run(job_file, uri, serial=True).tally == (1, 0, 0)
