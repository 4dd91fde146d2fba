"""Workers, nodes and GPUs that die, break or come late, on a cluster whose head trains nothing."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from cluster import Cluster, needs_linux
from folders import assert_same_numbers
from pretended_gpus import failing_gpu, working_gpu
from processes import ENDLESS, is_alive, shortened, wait_until, with_module, workers_among

import specsweep

pytestmark = needs_linux
ONE_RUN = "seeds=1", "encoding=linear"


@pytest.fixture(scope="module")
def head():
    with Cluster(cpus=0) as started:
        yield started


@pytest.fixture
def cluster(head):
    yield head
    head.remove_nodes()


@pytest.fixture
def run(cluster, undisturbed, tmp_path):
    def start(*words, **options):
        return cluster.run(tmp_path, undisturbed / "job.yaml", *words, **options)

    return start


def name_of(node):
    return rf"node \S+ \({node.address}\)"


def assert_says(command, pattern):
    assert re.search(pattern, command.output), command.output


def assert_nothing_failed(tmp_path):
    assert specsweep.load(tmp_path / "out").tally.failed == 0


def assert_as_if_undisturbed(undisturbed, tmp_path, words):
    job = specsweep.Job.load(undisturbed / "job.yaml", words)
    specsweep.run(job, tmp_path / "expected", serial=True, quiet=True)
    assert_same_numbers(tmp_path / "out", tmp_path / "expected")


@pytest.mark.ci
def test_each_death_of_a_worker_is_named_and_the_third_is_recorded(cluster, run, tmp_path):
    node = cluster.add_node()
    with run(*ENDLESS, *ONE_RUN) as command:
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV):
            (worker,) = command.wait_for_training(node)
            worker.send_signal(number)
            wait_until(lambda worker=worker: not is_alive(worker))
        assert command.finish() == 1, command.output
    assert_says(command, f"vanished from {name_of(node)}, as on SIGKILL")
    assert_says(command, f"ended by SIGTERM on {name_of(node)}")
    (failure,) = specsweep.load(tmp_path / "out").status()["failures"]
    assert re.search(f"crashed on {name_of(node)}: Segmentation fault$", failure["reason"])


@pytest.mark.parametrize(
    "when",
    [pytest.param("training", marks=pytest.mark.ci), pytest.param("start", marks=pytest.mark.slow)],
)
def test_a_kill_for_lack_of_memory_is_named(cluster, run, tmp_path, when):
    # Ray finds this node full whenever it looks.
    period = {"training": "15000", "start": "100"}[when]
    full = {"RAY_memory_usage_threshold": "0.0001", "RAY_memory_monitor_refresh_ms": period}
    node = cluster.add_node(environment=full)
    with run(*ENDLESS, *ONE_RUN) as command:
        command.wait_for_text(f"Ray killed it because node {node.address} ran out of memory")
        if when == "training":
            command.process.terminate()
        assert command.finish() == {"training": 143, "start": 1}[when], command.output
    assert ("workers keep dying as they start" in command.output) == (when == "start")
    assert_nothing_failed(tmp_path)


@pytest.mark.slow
def test_three_nodes_lost_under_one_run_cost_nothing(cluster, run, undisturbed, tmp_path):
    words = "epochs=150000", *ONE_RUN
    with run(*words) as command:
        # A power cut, a crash of Ray, and a shutdown.
        for loss in ((signal.SIGKILL,), (signal.SIGKILL, "raylet"), (signal.SIGTERM,)):
            node = cluster.add_node()
            command.wait_for_training(node)
            node.signal(*loss)
            command.wait_for(lambda n=node: re.search(f"{name_of(n)} was lost", command.output))
        cluster.add_node(hidden=tmp_path)
        assert command.finish() == 0, command.output
    assert_as_if_undisturbed(undisturbed, tmp_path, words)


@pytest.mark.parametrize(
    "losses", [pytest.param(1, marks=pytest.mark.ci), pytest.param(5, marks=pytest.mark.slow)]
)
def test_nodes_that_keep_dying_stop_the_sweep(cluster, run, tmp_path, losses):
    before = "" if losses == 5 else shortened("sweep.stalls", MOST_LOSSES=losses)
    with run(*ENDLESS, *ONE_RUN, before=before) as command:
        for _ in range(losses):
            command.wait_for_training(node := cluster.add_node())
            node.kill()
        assert command.finish() == 1, command.output
    assert_says(command, f"error: workers keep being lost.*{name_of(node)} was lost")
    assert_nothing_failed(tmp_path)


@pytest.mark.ci
def test_the_wait_for_a_worker_ends(run, tmp_path):
    with run(*ONE_RUN, before=shortened("sweep.stalls", WAIT_SECONDS=1)) as command:
        assert command.finish() == 1, command.output
    assert_says(command, r"error: there has been no worker .* a free core and [\d.]+ GiB")
    assert_nothing_failed(tmp_path)


@pytest.mark.ci
@pytest.mark.parametrize("missing", ["specsweep", "numba"])
def test_a_node_that_cannot_import_stops_the_sweep(cluster, run, tmp_path, missing):
    hiding = f"import sys; sys.modules[{missing!r}] = None"
    node = cluster.add_node(environment=with_module(tmp_path / "site", "sitecustomize", hiding))
    with run() as command:
        assert command.finish() == 1, command.output
    assert_says(command, f"error: {name_of(node)} cannot run specsweep: ModuleNot.*{missing}")
    assert_nothing_failed(tmp_path)


@pytest.mark.ci
def test_own_functions_reach_a_node_that_lacks_their_file(cluster, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "jobs/examples", tmp_path / "own")
    job = tmp_path / "own/own_measurement.yaml"
    words = f"optimizer={job.parent}/mine.py:lion", "epochs=20", "seeds=1"
    cluster.add_node(hidden=tmp_path)
    with cluster.run(tmp_path, job, *words) as command:
        assert command.finish() == 0, command.output
    here = specsweep.run(specsweep.Job.load(job, words), tmp_path / "here", serial=True, quiet=True)
    assert_same_numbers(tmp_path / "out", tmp_path / "here")
    drift = specsweep.table(tmp_path / "out", "drift")
    assert drift.equals(specsweep.table(here, "drift"))
    assert len(drift) > 0


@pytest.mark.slow
def test_a_lost_node_costs_a_long_run_at_most_a_minute(cluster, run, undisturbed, tmp_path):
    def epoch_on(node):
        def shown():
            titles = (" ".join(each.cmdline()) for each in workers_among(node.processes()))
            return re.search(r"epoch (\d+)", " ".join(titles))

        return int(wait_until(shown)[1])

    words = "epochs=4e6", *ONE_RUN
    first = cluster.add_node(hidden=tmp_path)
    with run(*words) as command:
        command.wait_for(lambda: list(tmp_path.glob("out/checkpoints/*")))
        reached = epoch_on(first)
        first.kill()
        assert epoch_on(cluster.add_node(hidden=tmp_path)) > 0.8 * reached
        assert command.finish() == 0, command.output
    assert_as_if_undisturbed(undisturbed, tmp_path, words)


@pytest.mark.parametrize(
    ("machine", "problem"),
    [
        pytest.param(lambda _: {"JAX_PLATFORMS": "cpu"}, "finds no GPU", marks=pytest.mark.ci),
        pytest.param(failing_gpu, "the driver is too old", marks=pytest.mark.slow),
    ],
    ids=["no plug-in", "failing plug-in"],
)
def test_a_gpu_that_jax_cannot_use_costs_no_core(cluster, run, tmp_path, machine, problem):
    node = cluster.add_node(cpus=2, gpus=1, environment=machine(tmp_path))
    callers_ray = f"import ray; ray.init(address={cluster.address!r})"
    with run(*ENDLESS, "seeds=1", before=callers_ray) as command:
        command.wait_for(lambda: len(workers_among(node.processes(), "epoch")) == 2)
        command.process.terminate()
        assert command.finish() == 143, command.output
    assert_says(command, f"the GPU of {name_of(node)} is of no use .*{problem}")


def asks_for_a_gpu(cluster):
    groups = cluster.listed("placement_groups", "PENDING")
    return any("GPU" in group["bundles"][0]["unit_resources"] for group in groups)


@pytest.mark.slow
def test_jax_asks_for_a_gpu_and_uses_it_while_it_is_there(cluster, run, tmp_path):
    cpus = cluster.add_node()
    with run(*ENDLESS, *ONE_RUN, "engine=jax") as command:
        command.wait_for(lambda: asks_for_a_gpu(cluster), pause=0.5)
        command.wait_for(lambda: workers_among(cpus.processes()))
        gpu = cluster.add_node(cpus=0, gpus=1, environment=working_gpu(tmp_path))
        command.wait_for_training(gpu)
        command.wait_for(lambda: not workers_among(cpus.processes()))
        gpu.kill()
        command.wait_for_text("lost its GPUs")
        command.wait_for(lambda: workers_among(cpus.processes()))
        command.wait_for(lambda: asks_for_a_gpu(cluster), pause=0.5)
    wait_until(lambda: not asks_for_a_gpu(cluster), pause=0.5)  # even the killed driver's ends
    assert_nothing_failed(tmp_path)


NAMES_ITS_NODE = """
import os

def node(run):
    return {"has_gpu": [int(bool(os.environ.get("IS_THE_GPU_NODE")))]}
"""


@pytest.mark.ci
def test_a_gpu_only_trains_and_the_cores_do_the_rest(cluster, run, tmp_path):
    cluster.add_node()
    cluster.add_node(cpus=0, gpus=1, environment=working_gpu(tmp_path) | {"IS_THE_GPU_NODE": "1"})
    (tmp_path / "mine.py").write_text(NAMES_ITS_NODE)
    job = "fixed: {n_qubits: 2, n_layers: 4, epochs: 50}\nseeds: 4\nmeasure: {mine.py:node: {}}"
    (tmp_path / "job.yaml").write_text(job)
    with cluster.run(tmp_path, tmp_path / "job.yaml") as command:
        assert command.finish() == 0, command.output
    results = specsweep.load(tmp_path / "out")
    assert results.runs["engine_used"].to_list() == ["jax"] * 4
    assert results.scan("node").collect()["has_gpu"].to_list() == [0] * 4
    assert not list((tmp_path / "out").glob("checkpoints/*"))


@pytest.mark.slow
@pytest.mark.parametrize("gpus", [0, 1])
def test_jax_finishes_with_a_gpu_and_without(cluster, run, tmp_path, gpus):
    cluster.add_node(cpus=1 - gpus, gpus=gpus, environment=working_gpu(tmp_path))
    with run("epochs=100", "seeds=2", "engine=auto" if gpus else "engine=jax") as command:
        assert command.finish() == 0, command.output
    assert specsweep.load(tmp_path / "out").runs["engine_used"].to_list() == ["jax"] * 4


@pytest.mark.slow
def test_a_second_gpu_is_used_and_a_bad_one_sends_the_runs_to_cpus(cluster, run, tmp_path):
    cpus = cluster.add_node()
    first = cluster.add_node(cpus=0, gpus=1, environment=working_gpu(tmp_path))
    with run(*ENDLESS, "encoding=linear", "seeds=3") as command:
        command.wait_for_training(first)
        second = cluster.add_node(cpus=0, gpus=1, environment=working_gpu(tmp_path))
        command.wait_for_training(second)
        bad = cluster.add_node(cpus=0, gpus=2, environment=failing_gpu(tmp_path))
        command.wait_for_training(cpus)
    assert_says(command, f"the GPU of {name_of(bad)} is of no use")


@pytest.mark.slow
def test_the_wait_for_a_gpu_that_fits_ends(cluster, run, tmp_path):
    cluster.add_node()
    small = working_gpu(tmp_path) | {"RAY_OVERRIDE_RESOURCES": '{"memory": 100000000}'}
    cluster.add_node(cpus=0, gpus=1, environment=small)
    with run(*ONE_RUN, before=shortened("sweep.gpus", BUSY_SECONDS=5)) as command:
        assert command.finish() == 0, command.output
    assert "no GPU has been free for 5 s" in command.output
