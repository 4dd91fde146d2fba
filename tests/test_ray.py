"""Sweeps on a real, private Ray."""

import contextlib
import ipaddress
import os
import re
import signal
import sys
import urllib.request

import psutil
import pytest
from folders import assert_same_numbers
from processes import Command, is_alive, wait_until, workers_among

import specsweep

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def addresses(processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            for connection in process.net_connections():
                yield from filter(None, (connection.laddr, connection.raddr))


def test_a_sweep_survives_ctrl_c_termination_and_kill(undisturbed, tmp_path):
    words = "run", undisturbed / "job.yaml", "--out", "out", "--workers", 2
    for sent, code in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        done = len(list(tmp_path.glob("out/runs/*.parquet")))
        with Command(tmp_path, *words) as command:
            command.wait_for_runs("out", done + 1)
            started = command.descendants()
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if sent == signal.SIGINT else os.kill)(command.process.pid, sent)
            assert command.finish() == code, command.output
        assert "Traceback" not in command.output
        wait_until(lambda started=started: not any(map(is_alive, started)), seconds=10)
    assert specsweep.load(tmp_path / "out").tally.to_do > 0
    with Command(tmp_path, *words) as command:
        assert command.finish() == 0, command.output
    assert_same_numbers(tmp_path / "out", undisturbed / "out")


def test_local_mode_is_private_and_survives_a_killed_worker(undisturbed, tmp_path):
    with Command(tmp_path, "run", undisturbed / "job.yaml", "--out", "out") as command:
        command.wait_for_runs("out")
        started = command.descendants()
        in_use = list(addresses(started))
        assert len(in_use) > 5
        assert all(map(is_loopback, in_use))
        dashboard = re.search(r"http://127\.0\.0\.1:\d+", command.output)[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(dashboard) as page:
            assert b"Ray Dashboard" in page.read()
        workers_among(started)[0].kill()
        assert command.finish() == 0, command.output
    assert not any(map(is_alive, started))
    assert_same_numbers(tmp_path / "out", undisturbed / "out")
    assert not (tmp_path / "ray_bootstrap_config.yaml").exists()
    assert not (tmp_path / "ray_results").exists()
