"""Sweeps on a cluster of real Ray nodes."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from cluster import HEAD, RAY, Cluster, S3Server, free_port, needs_linux
from folders import assert_same_numbers
from processes import Command, wait_until, workers_among

import specsweep
from specsweep.sweep.machine import has_gpu_support

pytestmark = needs_linux


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started


def run(cluster, folder, job, *words):
    words = "run", job, "--address", cluster.address, *words
    return Command(folder, *words, environment=cluster.environment)


def get(cluster, url):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {cluster.token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read().decode()


def test_a_lost_node_with_its_own_disk_costs_nothing(cluster, undisturbed, tmp_path):
    node = cluster.add_node(hidden=tmp_path)
    with run(cluster, tmp_path, undisturbed / "job.yaml", "--out", tmp_path / "out") as command:
        command.wait_for(lambda: workers_among(node.processes(), "epoch"))
        command.wait_for_runs("out", 4)
        node.kill()
        assert specsweep.load(tmp_path / "out").tally.to_do > 0
        assert command.finish() == 0, command.output
    assert_same_numbers(tmp_path / "out", undisturbed / "out")


@pytest.mark.slow
def test_a_gpu_node_gets_the_runs_and_its_loss_sends_them_to_the_cpus(
    cluster, undisturbed, tmp_path
):
    node = cluster.add_node(options=["--num-gpus=1"])  # Ray takes the node's word for it
    with run(
        cluster, tmp_path, undisturbed / "job.yaml", "epochs=40000", "seeds=3", "--out", "out"
    ) as command:
        command.wait_for(lambda: "GPU that JAX cannot use" in command.output or has_gpu_support())
        assert workers_among(node.processes())
        assert not workers_among(cluster.nodes[0].processes())
        node.kill()
        assert command.finish() == 0, command.output
    assert "lost its GPUs" in command.output
    assert specsweep.load(tmp_path / "out").tally == (6, 0, 0)


def test_the_dashboard_shows_a_long_run(cluster, undisturbed, tmp_path):
    words = "epochs=5e7", "eval_every=1e4", "seeds=1"
    with run(cluster, tmp_path, undisturbed / "job.yaml", *words) as command:

        def actor():
            listed = json.loads(get(cluster, f"{cluster.dashboard}/api/v0/actors?detail=1"))
            actors = listed["data"]["result"]["result"]
            return next((a for a in actors if a["state"] == "ALIVE" and a["repr_name"]), None)

        found = command.wait_for(actor)
        assert (found["class_name"], found["repr_name"]) == ("SpecsweepWorker", "job worker")
        assert any(key.startswith("memory") for key in found["required_resources"])
        shown = r"epoch \d+/50000000 loss \S+ encoding=(constant|linear),seed=0"
        for url, expected in {
            f"{cluster.dashboard}/api/v0/logs/file?actor_id={found['actor_id']}": shown,
            f"{cluster.dashboard}/nodes/{found['node_id']}": shown,
            f"http://{HEAD}:{cluster.metrics_port}/metrics": (
                r"(?s)(?=.*runs_remaining{[^}]*} 2\.0)(?=.*runs_done{[^}]*} 0\.0)"
                r"(?=.*runs_failed{[^}]*} 0\.0).*specsweep_train_loss{"
            ),
        }.items():
            command.wait_for(lambda u=url, e=expected: re.search(e, get(cluster, u)), pause=1)
        command.process.terminate()
        assert command.finish() == 143


def test_ray_job_submit_refuses_its_temporary_folder_and_writes_to_s3(
    cluster, undisturbed, tmp_path
):
    shutil.copy(undisturbed / "job.yaml", tmp_path)
    with S3Server() as s3:

        def submit(*words):
            variables = json.dumps({"env_vars": s3.environment})
            options = ["--address", cluster.dashboard, "--working-dir", tmp_path]
            entry = [sys.executable, "-m", "specsweep", "run", "job.yaml", "seeds=2", *words]
            command = [
                *RAY,
                "job",
                "submit",
                *options,
                "--runtime-env-json",
                variables,
                "--",
                *entry,
            ]
            return subprocess.run(
                command, env=cluster.environment, capture_output=True, text=True, check=False
            )

        refused = submit()
        assert refused.returncode != 0
        assert "this Ray job's temporary folder" in refused.stdout
        assert "4 runs done" in submit("--out", f"s3://{s3.bucket}/a").stdout
        where = {"seed": [0, 1]}
        expected = specsweep.convergence(undisturbed / "out", where=where)
        assert specsweep.convergence(f"s3://{s3.bucket}/a").equals(expected)


def test_a_node_with_other_source_trains_nothing(cluster, undisturbed, tmp_path):
    other = shutil.copytree(Path(specsweep.__file__).parent, tmp_path / "other" / "specsweep")
    with (other / "training" / "optimisers.py").open("a") as file:
        file.write("# changed\n")
    words = "run", undisturbed / "job.yaml", "--address", cluster.address, "--out", "out"
    environment = cluster.environment | {"PYTHONPATH": str(other.parent)}
    with Command(tmp_path, *words, environment=environment) as command:
        assert command.finish() == 2, command.output
    assert re.search(rf"node .*{HEAD}.* has specsweep \S+, and the driver has", command.output)
    assert not (tmp_path / "out" / "runs").exists()


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "http://127.0.0.1:{}"])
def test_an_address_without_a_cluster_is_refused_at_once(cli, undisturbed, address):
    result = cli("run", undisturbed / "job.yaml", "--address", address.format(free_port()))
    assert result.returncode == 2
    assert address[:-2] in result.stderr


@pytest.mark.slow
def test_a_lost_node_costs_a_long_run_at_most_a_minute(undisturbed, tmp_path):
    job = specsweep.Job.load(
        undisturbed / "job.yaml", words := ["epochs=4e6", "seeds=1", "encoding=linear"]
    )
    with Cluster(cpus=0) as cluster:
        first = cluster.add_node(hidden=tmp_path)
        with run(cluster, tmp_path, undisturbed / "job.yaml", *words, "--out", "out") as command:
            command.wait_for(lambda: list(tmp_path.glob("out/checkpoints/*")))
            (title,) = (
                " ".join(p.cmdline())
                for p in wait_until(lambda: workers_among(first.processes(), "epoch"))
            )
            first.kill()
            second = cluster.add_node(hidden=tmp_path)
            (worker,) = command.wait_for(lambda: workers_among(second.processes(), "epoch"))
            resumed = wait_until(lambda: re.search(r"epoch (\d+)", " ".join(worker.cmdline())))
            assert int(resumed[1]) > 0.8 * int(re.search(r"epoch (\d+)", title)[1])
            assert command.finish() == 0, command.output
    specsweep.run(job, tmp_path / "expected", serial=True, quiet=True)
    assert_same_numbers(tmp_path / "out", tmp_path / "expected")
