"""Sweeps on a real, private Ray."""

import contextlib
import ipaddress
import os
import re
import signal
import sys
import time
import urllib.request

import psutil
import pytest
from conftest import LONGER_JOB
from folders import assert_same_numbers
from processes import ENDLESS, Command, is_alive, shortened, wait_until, workers_among

import specsweep

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.yaml").write_text(LONGER_JOB)
    return tmp_path / "job.yaml"


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def addresses(processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            for connection in process.net_connections():
                yield from filter(None, (connection.laddr, connection.raddr))


def assert_all_end(processes):
    wait_until(lambda: not any(map(is_alive, processes)), seconds=20)


def named(name, processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.name() == name:
                return process
    return None


def press_ctrl_c(command, times):
    for _ in range(times):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(command.process.pid, signal.SIGINT)  # a terminal signals the whole group
        time.sleep(0.2)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        pytest.param(signal.SIGINT, 130, marks=pytest.mark.ci),
        pytest.param(signal.SIGTERM, 143, marks=pytest.mark.slow),
        pytest.param(signal.SIGKILL, -9, marks=pytest.mark.slow),
    ],
)
def test_a_sweep_survives_ctrl_c_termination_and_kill(undisturbed, tmp_path, sent, code):
    job = undisturbed / "job.yaml"
    with Command(tmp_path, "run", job, "--out", "out", "--workers", 1) as command:
        command.wait_for_runs("out")
        started = command.descendants()
        (os.killpg if sent == signal.SIGINT else os.kill)(command.process.pid, sent)
        assert command.finish() == code, command.output
    assert_all_end(started)
    assert specsweep.load(tmp_path / "out").tally.to_do > 0
    specsweep.run(job, tmp_path / "out", serial=True, quiet=True)
    assert_same_numbers(tmp_path / "out", undisturbed / "out")


@pytest.mark.parametrize("moment", ["starting", pytest.param("training", marks=pytest.mark.ci)])
def test_a_second_ctrl_c_ends_the_command_at_once(job, tmp_path, moment):
    with Command(tmp_path, "run", job, *ENDLESS, "--workers", 1) as command:
        command.wait_for(lambda: named("raylet", command.descendants()))
        if moment == "training":
            command.wait_for_training()
        started = command.descendants()
        press_ctrl_c(command, times=2)
        assert command.finish(seconds=3) == 130, command.output
    assert "Stopped" in command.output
    assert_all_end(started)


@pytest.mark.slow
def test_ctrl_c_again_and_again_in_python_leaves_no_ray_behind(undisturbed, tmp_path):
    program = f"""
import signal, sys, ray, specsweep
job = specsweep.Job.load({str(undisturbed / "job.yaml")!r}, {ENDLESS})
shutdown = ray.shutdown
ray.shutdown = lambda: (signal.raise_signal(signal.SIGINT), shutdown())
try:
    specsweep.run(job, "out", workers=1)
except KeyboardInterrupt:
    sys.exit(8 if ray.is_initialized() else 7)
"""
    with Command(tmp_path, before=program) as command:
        command.wait_for_training()
        started = command.descendants()
        press_ctrl_c(command, times=2)
        assert command.finish(seconds=45) == 7, command.output
    assert_all_end(started)


@pytest.mark.parametrize(
    ("victim", "cause"),
    [
        pytest.param("raylet", "raylet on the driver's node", marks=pytest.mark.ci),
        pytest.param("gcs_server", "GCS server", marks=pytest.mark.slow),
    ],
)
def test_the_death_of_ray_ends_the_command_within_a_minute(undisturbed, tmp_path, victim, cause):
    words = "run", undisturbed / "job.yaml", *ENDLESS, "--workers", 1, "--out", "out"
    with Command(tmp_path, *words) as command:
        command.wait_for_training()
        started = command.descendants()
        named(victim, started).kill()
        assert command.finish(seconds=60) == 1, command.output
    assert re.search(f"^error: .*{cause}", command.output, re.MULTILINE), command.output
    assert not (tmp_path / "out" / "failures").exists()
    assert_all_end(started)


def test_local_mode_is_private_and_survives_a_killed_worker(job, tmp_path):
    with Command(tmp_path, "run", job, "seeds=2", "--out", "out", "--workers", 1) as command:
        (worker,) = command.wait_for_training()
        worker.suspend()  # so that the sweep cannot end first
        started = command.descendants()
        in_use = list(addresses(started))
        assert len(in_use) > 5
        assert all(map(is_loopback, in_use))
        dashboard = re.search(r"http://127\.0\.0\.1:\d+", command.output)[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(dashboard) as page:
            assert b"Ray Dashboard" in page.read()
        worker.kill()
        assert command.finish() == 0, command.output
    assert "as on SIGKILL" in command.output
    assert not any(map(is_alive, started))
    specsweep.run(specsweep.Job.load(job, ["seeds=2"]), tmp_path / "expected", serial=True)
    assert_same_numbers(tmp_path / "out", tmp_path / "expected")
    assert not (tmp_path / "ray_bootstrap_config.yaml").exists()
    assert not (tmp_path / "ray_results").exists()


@pytest.mark.ci
def test_a_new_worker_joins_although_trials_end_sooner_than_it_starts(job, tmp_path):
    before, seen = shortened("sweep.batching", _TRIAL_SECONDS=0.5), set()
    with Command(tmp_path, "run", job, "seeds=1000", "--workers", 2, before=before) as command:

        def workers_that_trained():
            seen.update(workers_among(command.descendants(), "epoch"))
            return len(seen)

        wait_until(lambda: workers_that_trained() == 2, seconds=60)
        next(iter(seen)).kill()
        wait_until(lambda: workers_that_trained() == 3, seconds=30)
        started = command.descendants()
    assert_all_end(started)
