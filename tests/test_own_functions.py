"""Users' own measurements and optimisers."""

import shutil
import threading
from pathlib import Path

import jax
import numpy as np
import optax
import polars as pl
import pytest
from conftest import SMALL
from folders import fingerprint

import specsweep
from specsweep import InputError, Job, Settings
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import select
from specsweep.reporting.sections import gather
from specsweep.training.model import Model

EXAMPLES = Path(__file__).parents[1] / "jobs" / "examples"
MINE = """
import numpy as np
from helper import SCALE

def Norms(run, Power=1):
    if run.settings.seed == FAILING:
        raise KeyError("no luck")
    sizes = [np.linalg.norm(p) ** Power for p in (run.initial_parameters, run.final_parameters)]
    return {"stage": ["first", "last"], "norm": [SCALE * size for size in sizes]}

def descend(parameters, gradient, state, step, learning_rate):
    return parameters - learning_rate * gradient, state

FAILING = None
"""
JOB = """
fixed: {n_qubits: 2, n_layers: 6, frequencies: [1], n_points: 12, epochs: 10}
grid: {optimizer: [sgd, Mine.py:descend]}
seeds: 2
measure:
  Mine.py:Norms: {Power: 2}
"""


def edit(name, old, new):
    path = Path("code", name)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def run(cli):
    Path("code").mkdir()
    for name, text in {"Mine.py": MINE, "helper.py": "SCALE = 1", "job.yaml": JOB}.items():
        Path("code", name).write_text(text)
    return lambda *words: cli("run", "code/job.yaml", "--serial", "--out", "out", *words)


def test_their_results_open_without_the_file(run, cli):
    assert run().returncode == 0
    shutil.rmtree("code")
    shutil.rmtree("out/jobs")
    results = specsweep.load("out")
    assert (
        results.runs.group_by("seed").agg(pl.col("train_loss").n_unique())["train_loss"].max() == 1
    )
    squares = results.runs["final_parameters"].list.eval(pl.element() ** 2).list.sum()
    row = specsweep.table(results, "norms", where={"optimizer": "Mine.py:descend"}).row(
        1, named=True
    )
    assert (row["stage"], row["runs"], row["norm"]) == ("last", 2, pytest.approx(squares.median()))
    assert "Mine.py:descend@" in cli("table", "out", "norms").stdout
    assert len(gather(select(results), None, Rule()).tables["norms"]["rows"]) == 4
    own = results.runs.filter(pl.col("optimizer") != "sgd")["run_id"][0]
    assert cli("show", "out", own).returncode == 0
    with pytest.raises(specsweep.RunError, match="not kept in result folders"):
        specsweep.train(results.run(own).settings)


def test_an_edit_redoes_the_measurement_and_retrains_nothing(run):
    run()
    before = fingerprint("out")
    edit("Mine.py", "def Norms", "# a remark\n\ndef unrelated(): pass\n\ndef Norms")
    assert (run().returncode, fingerprint("out")) == (0, before)
    first = specsweep.table("out", "norms")["norm"]
    edit("helper.py", "1", "3")
    assert "Mine.py:Norms differs from the function that made it" in run().stderr
    after = fingerprint("out")
    assert {path.parent.name for path in after if after[path] != before.get(path)} == {"norms"}
    assert specsweep.table("out", "norms")["norm"].to_list() == pytest.approx(list(3 * first))
    edit("Mine.py", "* gradient", "* gradient / 2")
    assert "2 to do now" in run().stderr


def test_versions_of_a_measurement_are_never_pooled(run, cli):
    run()
    edit("helper.py", "1", "3")
    run("seeds=1")
    assert "different versions of its function" in cli("table", "out", "norms").stderr
    assert cli("measure", "out", "code/Mine.py:Norms={Power: 2}", "--serial").returncode == 0
    assert cli("table", "out", "norms").returncode == 0


def test_an_error_names_its_line_stops_no_other_run_and_is_retried_after_an_edit(run):
    run()
    edit("Mine.py", "FAILING = None", "FAILING = 1")
    assert run().returncode == 1
    results = specsweep.load("out")
    assert (results.tally, len(results.scan("norms").collect())) == ((2, 0, 2), 4)
    assert set(results.failures["reason"]) == {f"{Path('code/Mine.py')}:7: KeyError: 'no luck'"}
    edit("Mine.py", "FAILING = 1", "FAILING = 9")
    assert (run().returncode, list(Path("out/failures").iterdir())) == (0, [])


def test_damage_to_an_own_table_is_found_and_mended(run):
    run()
    for path in Path("out/norms").iterdir():
        path.write_bytes(bytes(path.stat().st_size))
    assert len(specsweep.load("out").status()["damaged"]) == 4
    assert (run().returncode, specsweep.load("out").status()["damaged"]) == (0, [])


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("job.yaml", "Power", "power", "cannot be called with (run, power=...)"),
        ("job.yaml", "Norms", "norms", "no function named norms"),
        ("job.yaml", "Mine.py:Norms", "Other.py:Norms", "no such file"),
        (
            "Mine.py",
            "state, step,",
            "state,",
            "job.yaml:3: optimizer: Mine.py:descend cannot be called",
        ),
        ("Mine.py", "FAILING = None", "FAILING = 1 / 0", "Mine.py:14: ZeroDivisionError"),
    ],
)
def test_a_function_that_cannot_work_is_refused_before_any_run(run, file, old, new, expected):
    edit(file, old, new)
    refused = run()
    assert (refused.returncode, Path("out").exists()) == (2, False)
    assert expected in refused.stderr


def test_functions_that_cannot_name_a_table_or_travel_are_refused():
    lock = threading.Lock()

    def bias(run):
        return {"a": 1}

    def locked(run):
        return {"a": lock.locked()}

    for function, cause in ((bias, "rename"), (lambda run: {}, "with def"), (locked, "sent")):
        with pytest.raises(InputError, match=cause):
            Job(measure={function: {}})


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"size": 1.5, "fine": True}, [(1.5, 1.0)]),
        ({"size": np.array([3.0, 3.0])}, [(0, 3.0), (1, 3.0)]),
        (pl.DataFrame({"x": ["a", "b"], "runs": [5, 6]}), [("a", 5.0), ("b", 6.0)]),
        (None, "must return"),
        (3.0, "must return"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "returned no table"),
        ({"seed": 1}, "adds itself"),
    ],
)
def test_what_a_python_function_returns(small_results, result, expected):
    def mine(run):
        return result

    results = specsweep.measure(small_results, {mine: {}}, serial=True, quiet=True)
    if isinstance(expected, str):
        assert expected in results.failures["reason"][0]
    else:
        table = specsweep.table(results, "mine", where={"encoding": "linear"})
        own = table.select(pl.exclude("runs", "failed", "design_id", "^.*_(low|high)$"))
        assert (own.rows(), set(table["runs"])) == (expected, {2})


FORMS = {
    "class attribute": "class C:\n    k = K\ndef factor(): return C.k",
    "static method": "class C:\n    @staticmethod\n    def k(): return K\nfactor = C.k",
    "property": "class C:\n    @property\n    def k(self): return K\ndef factor(): return C().k",
    "named tuple": "class C(typing.NamedTuple):\n    a: int\n    def k(self): return K\n"
    "factor = C(1).k",
    "dataclass": "@dataclasses.dataclass\nclass C:\n    k: float\nc = C(K)\nfactor = lambda: c.k",
    "instance": "class C:\n    def __call__(self): return K\nfactor = C()",
    "enum": "class C(enum.Enum):\n    k = K\ndef factor(): return C.k.value",
    "function attribute": "def factor(): return factor.k\nfactor.k = K",
    "module": "import helper\ndef factor(): return getattr(helper, 'k')",
    "folder": "import bare.helper\ndef factor(): return bare.helper.k",
    "partial": "def same(k): return k\nfactor = functools.partial(same, K)",
    "cache": "@functools.cache\ndef factor(n=1): return factor(0) if n else K",
    "numba": "import numba\n@numba.njit\ndef factor(): return K",
    "array": "import numpy\nk = numpy.full(5000, K), {'a', 'b'}\ndef factor(): return k[0][9]",
    "optax": "import optax\nk = optax.constant_schedule(K)\ndef factor(): return k(0)",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_functions_id_follows_edits_and_nothing_else(tmp_path, form):
    def settings(k, comment=""):
        (tmp_path / "bare").mkdir(exist_ok=True)
        for helper in ("helper.py", "bare/helper.py"):
            (tmp_path / helper).write_text(f"{comment}k = {k}")
        code = f"{comment}import dataclasses, enum, functools, typing\n{FORMS[form]}\n"
        step = "def step(p, g, state, count, rate): return p - factor() * rate * g, {}"
        (tmp_path / "own.py").write_text(code.replace("K", str(k)) + step)
        return Settings(**SMALL | {"optimizer": f"{tmp_path}/own.py:step", "learning_rate": 0.01})

    first, edited = settings(1.0), settings(2.0)
    assert first.run_id == settings(1.0, "# a comment\n").run_id != edited.run_id
    doubled = specsweep.train(edited.replace(optimizer="sgd", learning_rate=0.02))
    np.testing.assert_allclose(specsweep.train(edited).final_parameters, doubled.final_parameters)


def test_whole_numbers_in_a_state_stay_whole_when_a_run_is_extended(tmp_path):
    def ring(parameters, gradient, state, step, rate):
        count, kept = state.get("count", 0) + 1, state.get("kept", np.zeros((3, len(gradient))))
        kept[count % 3] = gradient
        return parameters - rate * kept.sum(axis=0), {"count": count, "kept": kept}

    for epochs in (5, 10):
        job = Job(fixed=SMALL | {"optimizer": ring, "epochs": epochs})
        results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    straight = specsweep.train(job.runs[0])
    assert np.array_equal(results.run(straight.run_id).final_parameters, straight.final_parameters)


def test_a_table_never_chooses_between_versions(run, cli):
    run()
    edit("helper.py", "SCALE =", "SCALE = 10 *")
    assert cli("measure", "out", "code/Mine.py:Norms={Power: 3}", "--serial").returncode == 0
    with pytest.raises(InputError, match="different versions of its function; choose one"):
        specsweep.table("out", "norms")


def test_a_median_says_how_many_runs_gave_a_number(tmp_path):
    def sometimes(run):
        return {"v": [None, np.nan, 1.0][run.settings.seed], "v_low": np.array(5.0)}

    job = Job(fixed=SMALL, seeds=3, measure={sometimes: {}})
    results = specsweep.run(job, tmp_path, serial=True, quiet=True)
    table = specsweep.table(results, sometimes)
    assert table.select("runs", "v", "v_runs", "measured_v_low").row(0) == (3, 1, 1, 5)
    shown = gather(select(results), None, Rule()).tables["sometimes"]
    assert "1 (of 1 of the runs)" in shown["rows"][0]


def test_a_functions_name_follows_what_it_encloses_and_calls():
    def optimiser(rate, sign=np.sign):
        def scaled(gradient):
            return rate * sign(gradient)

        return lambda parameters, gradient, state, *_: (parameters - scaled(gradient), state)

    made = optimiser(0.1), optimiser(0.1), optimiser(0.2), optimiser(0.1, np.tanh)
    first, same, *others = (Settings(optimizer=function).run_id for function in made)
    assert (first == same, len({first, *others})) == (True, 3)


@pytest.mark.parametrize("result", [np.zeros(28), (np.zeros(3), {}), (np.zeros(28), {"a": "b"})])
def test_an_optimiser_that_returns_something_else_is_told_what_is_needed(result):
    with pytest.raises(specsweep.RunError, match=r"must return the parameters, of shape \(28,\)"):
        specsweep.train(Settings(**SMALL, optimizer=lambda *_: result))


def test_the_example_optimiser_matches_optax():
    own = {"optimizer": f"{EXAMPLES}/mine.py:lion", "epochs": 20, "learning_rate": 0.01}
    settings = Settings(**SMALL | own | {"observable": "X0 + Z1"})
    model, theirs = Model(settings.parts), optax.lion(0.01, weight_decay=0)
    parameters = model.initial_parameters()
    with jax.enable_x64():
        state = theirs.init(parameters)
        for _ in range(20):
            gradient = model.objective.gradient(model.simulator, parameters)[1]
            updates, state = theirs.update(gradient, state, parameters)
            parameters = np.array(optax.apply_updates(parameters, updates))
    np.testing.assert_allclose(specsweep.train(settings).final_parameters, parameters, atol=1e-12)


def test_the_example_measurement_matches_finite_differences(small_results):
    asked = {f"{EXAMPLES}/mine.py:drift": {"step": 60}}
    results = specsweep.measure(small_results, asked, serial=True, quiet=True)
    run = results.run(results.runs["run_id"][0])
    qnode, x = run.to_pennylane()[0], np.arange(24) / 24

    def kernel(at):
        slopes = np.array([qnode(at + s, x) - qnode(at - s, x) for s in 1e-5 * np.eye(28)]) / 2e-5
        return slopes.T @ slopes

    first, last = kernel(run.initial_parameters), kernel(run.final_parameters)
    rows = results.scan("drift", [run.run_id]).collect()
    change = np.linalg.norm(last - first) / np.linalg.norm(first)
    assert rows["epoch", "change"].rows() == [(0, 0), (300, pytest.approx(change, rel=1e-6))]
