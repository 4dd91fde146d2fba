"""The launch files, checked without a cluster, a scheduler or a network."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from functools import partial
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.resource_demand_scheduler import (
    _default_utilization_scorer,
    get_nodes_for,
)
from ray.autoscaler._private.util import prepare_config, validate_config

from specsweep.sweep.ray.worker import SpecsweepWorker

ROOT = Path(__file__).parents[1]
LAUNCH = ROOT / "jobs/launch"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]

# Stands in for specsweep, ray, srun and scontrol. It logs its call, and like them runs until a
# signal comes, unless EXIT names a code to leave with.
STAND_IN = """
import json, os, pathlib, signal, sys, time

name, arguments = pathlib.Path(sys.argv[0]).name, sys.argv[1:]

def log(event):
    with open("calls", "a") as file:
        resources = os.environ.get("RAY_OVERRIDE_RESOURCES")
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        print(json.dumps([event, arguments, resources, gpus]), file=file)

def stop(*_):
    time.sleep(0.2)
    log(name + " stopped")
    sys.exit(143)

if arguments[0] in ("show", "get-auth-token"):
    print("NodeAddr=127.0.0.2" if name == "scontrol" else "the-token")
    sys.exit()
signal.signal(signal.SIGUSR1 if name == "srun" else signal.SIGTERM, stop)
log(name)
if name == "scontrol":
    sys.exit()
if name == "specsweep" and "EXIT" in os.environ:
    sys.exit(int(os.environ["EXIT"]))
if name == "ray":
    pathlib.Path.home().joinpath("ray_current_cluster").write_text("127.0.0.2:1234")
time.sleep(30)
"""


@pytest.fixture(scope="module")
def cluster():
    """With Ray's defaults filled in, since those are where the unsafe settings come from."""
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text("utf-8")))


@pytest.fixture(scope="module")
def rayjob():
    return yaml.safe_load((LAUNCH / "rayjob.yaml").read_text("utf-8"))["spec"]


def test_the_cluster_fits_rays_schema(cluster):
    validate_config(cluster)
    assert set(cluster["provider"]) == {"type", "region", "cache_stopped_nodes"}  # not in it


def test_the_cluster_is_closed_to_strangers(cluster):
    assert cluster["auth_mode"] == "token"
    for group in cluster["available_node_types"].values():
        assert group["node_config"]["SecurityGroupIds"]
    assert "--dashboard-host=127.0.0.1" in cluster["head_start_ray_commands"][-1]
    assert not re.search(r"0\.0\.0\.0|https?://", json.dumps(cluster))


def test_an_idle_cluster_is_only_its_head(cluster):
    groups = cluster["available_node_types"]
    assert [group["min_workers"] for group in groups.values()] == [0, 0, 0]
    assert groups["cpu"]["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert cluster["idle_timeout_minutes"] <= 10


@pytest.mark.parametrize(
    ("cpu_trials", "gpu_trials", "rented"),
    [(200, 0, {"cpu": 8}), (200, 1, {"cpu": 8, "gpu": 1}), (0, 5, {"gpu": 2})],
)
def test_the_autoscaler_rents_gpus_for_gpu_trials_only(cluster, cpu_trials, gpu_trials, rented):
    looked_up = {"cpu": {"CPU": 16, "memory": 2**35}, "gpu": {"CPU": 4, "GPU": 1, "memory": 2**34}}
    groups = {
        name: group | {"resources": looked_up[name] | group["resources"]}
        for name, group in cluster["available_node_types"].items()
        if name in looked_up
    }
    demand = [
        SpecsweepWorker.default_resource_request({"gpu": gpu, "memory": 2**30}).bundles[0]
        for gpu in [False] * cpu_trials + [True] * gpu_trials
    ]
    scorer = partial(_default_utilization_scorer, node_availability_summary=None)
    assert get_nodes_for(groups, {}, "head", cluster["max_workers"], demand, scorer)[0] == rented


def test_every_node_installs_what_the_head_chose(cluster):
    gpu = cluster["available_node_types"]["gpu"]["worker_setup_commands"]
    for commands in (cluster["head_setup_commands"], cluster["worker_setup_commands"], gpu):
        assert commands[:2] == cluster["setup_commands"]
        assert "-c ~/release/versions.txt" in commands[-1]
        assert "~/release/*.whl" in commands[-1]
    assert re.search(r"--python 3\.\d+\.\d+ ", cluster["setup_commands"][1])
    assert cluster["cluster_synced_files"] == ["~/release"]


def test_only_the_sources_are_uploaded(cluster):
    needed = {"pyproject.toml", PROJECT["readme"], "specsweep", "jobs"}
    assert set(cluster["file_mounts"].values()) == needed
    ignore = (LAUNCH / "Dockerfile.dockerignore").read_text("utf-8").split()
    assert {line[1:] for line in ignore if line.startswith("!")} == needed


def test_one_supported_ray_is_pinned_everywhere(cluster, rayjob):
    text = json.dumps(cluster) + (LAUNCH / "Dockerfile").read_text("utf-8")
    (pinned,) = set(re.findall(r"ray(?:==|:)(\d[\d.]+)", text))
    (ray,) = (each for each in map(Requirement, PROJECT["dependencies"]) if each.name == "ray")
    assert pinned in ray.specifier
    assert pinned == rayjob["rayClusterSpec"]["rayVersion"]


def test_the_rayjob_keeps_its_results_and_asks_for_a_token(rayjob):
    program, verb, job, option, out = shlex.split(rayjob["entrypoint"])
    assert (program, verb, option) == ("specsweep", "run", "--out")
    assert (ROOT / job.removeprefix("/home/ray/specsweep/")).is_file()
    assert out.startswith("s3://")
    assert rayjob["shutdownAfterJobFinishes"]
    spec = rayjob["rayClusterSpec"]
    assert spec["authOptions"] == {"mode": "token"}
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    assert len({group["template"]["spec"]["containers"][0]["image"] for group in groups}) == 1


@pytest.fixture
def batch(tmp_path):
    """Runs the batch script among stand-ins, and returns its exit code and their calls in order."""
    if sys.platform != "linux":
        pytest.skip("Slurm runs on Linux")
    for name in ("specsweep", "ray", "srun", "scontrol"):
        (tmp_path / name).write_text(f"#!/usr/bin/env python\n{STAND_IN}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "python").symlink_to(Path(sys.executable).resolve())
    log = tmp_path / "calls"
    log.touch()

    def calls():
        return {event: rest for event, *rest in map(json.loads, log.read_text().splitlines())}

    def run(send=None, nodes=1, **changes):
        environment = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "RAY_ADDRESS": "127.0.0.9:1",
            "SLURM_JOB_ID": "7",
            "SLURMD_NODENAME": "first",
            "SLURM_JOB_NUM_NODES": str(nodes),
            "SLURM_CPUS_PER_TASK": "3",
            "SLURM_MEM_PER_CPU": "2048",
        }
        command = ["bash", LAUNCH / "slurm.sbatch", "my job.yaml"]
        with subprocess.Popen(command, cwd=tmp_path, env=environment | changes) as script:
            if send:
                awaited = {"specsweep", "srun"} if nodes > 1 else {"specsweep"}
                deadline = time.monotonic() + 20
                while not awaited <= set(calls()) and time.monotonic() < deadline:
                    time.sleep(0.02)
                script.send_signal(getattr(signal, send))
        return script.returncode, calls()

    return run


@pytest.mark.parametrize("code", [0, 1, 2, 143])
def test_slurm_passes_the_exit_code_on_without_a_requeue(batch, code):
    status, calls = batch(EXIT=str(code))
    assert (status, list(calls)) == (code, ["specsweep"])


@pytest.mark.parametrize(("memory", "gib"), [({}, 4), ({"SLURM_MEM_PER_NODE": "3072"}, 1)])
def test_slurm_keeps_to_its_allocation(batch, memory, gib):
    arguments, resources, _ = batch(EXIT="0", **memory)[1]["specsweep"]
    assert arguments == ["run", "--workers", "3", "my job.yaml"]
    assert json.loads(resources) == {"memory": gib * 2**30}


@pytest.mark.parametrize(("granted", "visible"), [({}, ""), ({"CUDA_VISIBLE_DEVICES": "2"}, "2")])
def test_slurm_shows_ray_only_the_gpus_of_the_job(batch, granted, visible):
    assert batch(EXIT="0", **granted)[1]["specsweep"][2] == visible


def test_slurm_refuses_too_little_memory(batch):
    assert batch(SLURM_MEM_PER_NODE="1024") == (2, {})


def test_slurm_requeues_once_the_driver_has_saved(batch):
    _, calls = batch("SIGUSR1")
    assert list(calls) == ["specsweep", "specsweep stopped", "scontrol"]
    assert calls["scontrol"][0] == ["requeue", "7"]


@pytest.mark.parametrize(("send", "restarts"), [("SIGTERM", "0"), ("SIGUSR1", "20")])
def test_slurm_does_not_requeue_when_cancelled_or_for_ever(batch, send, restarts):
    status, calls = batch(send, SLURM_RESTART_COUNT=restarts)
    assert (status, list(calls)) == (143, ["specsweep", "specsweep stopped"])


def test_slurm_stops_the_driver_then_the_nodes(batch):
    _, calls = batch("SIGUSR1", nodes=3)
    assert list(calls)[3:] == ["specsweep stopped", "srun stopped", "ray stopped", "scontrol"]
    assert calls["specsweep"][0][1:5] == ["--workers", "9", "--address", "127.0.0.2:1234"]
    assert {"--nodes=2", "--num-cpus=3", "--exclude=first"} <= set(calls["srun"][0])
    assert {"--num-cpus=3", "--dashboard-host=127.0.0.1"} <= set(calls["ray"][0])
    assert "--node-ip-address=127.0.0.2" in calls["ray"][0]
    assert "the-token" not in json.dumps(calls)
    (scratch,) = (word.partition("=")[2] for word in calls["ray"][0] if "--temp-dir" in word)
    assert not Path(scratch).exists()
