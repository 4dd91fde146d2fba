"""After each fault, the same command finishes with the numbers of an undisturbed sweep."""

import os
import random
import signal
import subprocess
import time

import pytest
from cluster import can_mount, needs_linux
from folders import assert_same_numbers
from processes import Command, shortened, wait_until, workers_among

import specsweep
from specsweep.store.folder import Folder
from specsweep.sweep import writer

pytestmark = needs_linux


def finish(folder, words):
    with Command(folder, *words) as command:
        assert command.finish() == 0, command.output


def test_storage_that_stays_down_ends_the_command_cleanly(
    small_job, small_results, tmp_path, monkeypatch
):
    write, written = Folder.write, []

    def fill_up(folder, path, content):
        if len(written) == 7:
            raise OSError(28, "No space left on device")
        written.append(write(folder, path, content))

    with monkeypatch.context() as patch:
        patch.setitem(writer.PATIENCE_SECONDS, "local", 0.1)
        patch.setattr(Folder, "write", fill_up)
        with pytest.raises(specsweep.SweepError, match="No space left"):
            specsweep.run(small_job, tmp_path / "out", serial=True)
    assert specsweep.load(tmp_path / "out").tally == (1, 3, 0)
    specsweep.run(small_job, tmp_path / "out", serial=True)
    assert_same_numbers(tmp_path / "out", small_results.location)


@pytest.mark.ci
def test_two_drivers_share_a_folder(undisturbed, tmp_path):
    words = "run", undisturbed / "job.yaml", "--out", "out", "--serial"
    with Command(tmp_path, *words) as first, Command(tmp_path, *words) as second:
        assert (first.finish(), second.finish()) == (0, 0), first.output + second.output
    assert_same_numbers(tmp_path / "out", undisturbed / "out")


@pytest.mark.parametrize(
    "fault",
    [pytest.param("full", marks=pytest.mark.ci), pytest.param("read-only", marks=pytest.mark.slow)],
)
def test_a_disk_that_fills_or_turns_read_only(undisturbed, tmp_path, fault):
    if not can_mount():
        pytest.skip("needs the right to mount a small disk")
    (disk := tmp_path / "disk").mkdir()
    words = "run", undisturbed / "job.yaml", "--out", "disk/out", "--serial"
    impatient = shortened("sweep.writer", PATIENCE_SECONDS={"local": 1})

    def remount(options):
        return (
            subprocess.run(["mount", "-o", f"remount,{options}", disk], check=False).returncode == 0
        )

    size = "200k" if fault == "full" else "50m"
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk], check=True)
    try:
        with Command(tmp_path, *words, before=impatient) as command:
            command.wait_for_runs("disk/out")
            if fault == "read-only":
                wait_until(lambda: remount("ro"))
            assert command.finish() == 1, command.output
        assert {"full": "No space left", "read-only": "Read-only"}[fault] in command.output
        assert specsweep.load(disk / "out").status()["damaged"] == []
        assert remount("rw,size=50m")
        specsweep.run(undisturbed / "job.yaml", disk / "out", serial=True, quiet=True)
        assert_same_numbers(disk / "out", undisturbed / "out")
    finally:
        subprocess.run(["umount", disk], check=True)


@pytest.mark.slow
def test_a_run_whose_worker_is_always_killed_fails_alone(undisturbed, tmp_path):
    words = "run", undisturbed / "job.yaml", "--out", "out"
    with Command(tmp_path, *words) as command:

        def kill_like_the_kernel_out_of_memory():
            for worker in workers_among(command.descendants(), "encoding=linear,seed=11"):
                worker.kill()
            return list(tmp_path.glob("out/failures/*"))

        command.wait_for(kill_like_the_kernel_out_of_memory, pause=0.005)
        assert command.finish() == 1, command.output
    (failure,) = specsweep.load(tmp_path / "out").status()["failures"]
    assert "as on SIGKILL" in failure["reason"]
    finish(tmp_path, [*words, "--retry-failed"])
    assert_same_numbers(tmp_path / "out", undisturbed / "out")


@pytest.mark.slow
def test_a_run_that_runs_out_of_memory_is_recorded_and_retried(tmp_path):
    (tmp_path / "job.yaml").write_text(
        "fixed: {epochs: 1, n_points: 16, n_layers: 12}\ngrid: {n_qubits: [2, 20]}"
    )
    words = "run", "job.yaml", "entanglement=ring", "--out", "out", "--workers", 1
    with Command(tmp_path, *words) as command:
        (worker,) = command.wait_for(lambda: workers_among(command.descendants()), pause=0.005)
        import resource  # POSIX only

        limit = worker.memory_info().data + 700 * 2**20  # room for all but the 1 GiB array
        worker.rlimit(resource.RLIMIT_DATA, (limit, limit))
        assert command.finish() == 1, command.output
    results = specsweep.load(tmp_path / "out")
    assert results.tally == (1, 0, 1)
    assert "MemoryError" in results.failures["reason"][0]
    finish(tmp_path, [*words, "--retry-failed"])
    assert specsweep.load(tmp_path / "out").tally == (2, 0, 0)


@pytest.mark.slow
def test_the_driver_stopped_at_random_moments_twenty_times(undisturbed, tmp_path):
    rng = random.Random(0)
    codes = {signal.SIGINT: 130, signal.SIGTERM: 143, signal.SIGKILL: -9}
    for _ in range(20):
        # Always enough left to do that the command cannot end first.
        seeds = len(list(tmp_path.glob("out/runs/*.parquet"))) // 2 + 200
        words = "run", undisturbed / "job.yaml", f"seeds={seeds}", "--workers", 2, "--out", "out"
        with Command(tmp_path, *words) as command:
            time.sleep(rng.uniform(1, 18))
            sent = rng.choice(list(codes))
            (os.killpg if sent == signal.SIGINT else os.kill)(command.process.pid, sent)
            assert command.finish() in (codes[sent], -sent), command.output
    finish(tmp_path, words)
    finish(tmp_path, [*words[:-1], "expected"])
    assert_same_numbers(tmp_path / "out", tmp_path / "expected")
