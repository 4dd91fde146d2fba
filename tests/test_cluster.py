"""Sweeps on a cluster of real Ray nodes."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from cluster import HEAD, RAY, Cluster, S3Server, free_port, needs_linux
from processes import ENDLESS, Command

import specsweep

pytestmark = needs_linux


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started


@pytest.mark.ci
def test_the_dashboard_shows_a_long_run(cluster, undisturbed, tmp_path):
    with cluster.run(tmp_path, undisturbed / "job.yaml", *ENDLESS, "seeds=1") as command:

        def actor():
            return next((a for a in cluster.listed("actors", "ALIVE") if a["repr_name"]), None)

        found = command.wait_for(actor, pause=0.5)
        assert (found["class_name"], found["repr_name"]) == ("SpecsweepWorker", "job worker")
        assert any(key.startswith("memory") for key in found["required_resources"])
        shown = r"epoch \d+/50000000 loss \S+ encoding=(constant|linear),seed=0"
        for page in (f"api/v0/logs/file?actor_id={found['actor_id']}", f"nodes/{found['node_id']}"):
            url = f"{cluster.dashboard}/{page}"
            command.wait_for(lambda url=url: re.search(shown, cluster.get(url)), pause=1)
        unseen = {
            r"runs_remaining{[^}]*} 2\.0",
            r"runs_done{[^}]*} 0\.0",
            r"runs_failed{[^}]*} 0\.0",
            r"specsweep_train_loss{",
        }

        def all_metrics_seen():
            """One reading has only the gauges that arrived since the last."""
            text = cluster.get(f"http://{HEAD}:{cluster.metrics_port}/metrics")
            unseen.difference_update([each for each in unseen if re.search(each, text)])
            return not unseen

        command.wait_for(all_metrics_seen, pause=1)
        command.process.terminate()
        assert command.finish() == 143


@pytest.mark.ci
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


@pytest.mark.ci
def test_a_node_with_other_source_trains_nothing(cluster, undisturbed, tmp_path):
    other = shutil.copytree(Path(specsweep.__file__).parent, tmp_path / "other" / "specsweep")
    with (other / "training" / "loop.py").open("a") as file:
        file.write("# changed\n")
    words = "run", undisturbed / "job.yaml", "--address", cluster.address, "--out", "out"
    environment = cluster.environment | {"PYTHONPATH": str(other.parent)}
    with Command(tmp_path, *words, environment=environment) as command:
        assert command.finish() == 1, command.output
    assert re.search(rf"node .*{HEAD}.* has specsweep \S+, and the driver has", command.output)
    assert not (tmp_path / "out" / "runs").exists()


@pytest.mark.slow
def test_a_search_on_a_cluster_finds_what_it_finds_in_one_process(cluster, tmp_path):
    (tmp_path / "job.yaml").write_text(
        "fixed: {n_qubits: 2, frequencies: [1], epochs: 90}\n"
        "grid: {n_layers: {from: 2, to: 9}, encoding: [constant, linear]}\n"
        "search: {budget: 6}\nseeds: 2"
    )
    words = "search", "job.yaml", "--address", cluster.address, "--out", "out"
    with Command(tmp_path, *words, environment=cluster.environment) as command:
        assert command.finish() == 0, command.output
    alone = specsweep.search(tmp_path / "job.yaml", tmp_path / "alone", serial=True, quiet=True)
    assert specsweep.table(tmp_path / "out", "search").equals(specsweep.table(alone, "search"))


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "http://127.0.0.1:{}"])
def test_an_address_without_a_cluster_is_refused_at_once(cli, tmp_path, address):
    (tmp_path / "job.yaml").write_text("fixed: {epochs: 1}")
    result = cli("run", "job.yaml", "--address", address.format(free_port()))
    assert result.returncode == 2
    assert address[:-2] in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("address", ["auto", "another service"])
def test_an_address_that_is_not_ray_is_refused_within_a_minute(undisturbed, tmp_path, address):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray" / "ray_current_cluster").write_text(f"{HEAD}:{free_port()}")
    with socket.create_server((HEAD, 0)) as service:
        address = address if address == "auto" else f"{HEAD}:{service.getsockname()[1]}"
        # Ray would also find any cluster that is running on this machine.
        alone = "import ray; ray._private.services._find_address_from_flag = lambda _: set()"
        words = "run", undisturbed / "job.yaml", "--address", address
        environment = {"RAY_TMPDIR": str(tmp_path)}
        with Command(tmp_path, *words, environment=environment, before=alone) as command:
            assert command.finish(seconds=60) == 2, command.output
    assert "cannot join the Ray cluster" in command.output
