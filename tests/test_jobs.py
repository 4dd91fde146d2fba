import codecs
import time
from pathlib import Path

import numpy as np
import pytest

import specsweep
from specsweep import InputError, Job, Settings

JOBS = Path(__file__).parents[1] / "jobs"


def test_ids_are_pinned():
    assert Settings().run_id == "a44136fa355b3678"
    assert Settings(encoding="exponential", seed=5).run_id == "a3423884bf66b341"
    assert Settings(encoding="exponential", seed=2).design_id == "e16b0e0084e40ec7"


def test_defaults_are_pinned_since_ids_leave_them_out():
    assert Settings() == Settings(
        entanglement="ladder", entangler="cnot", observable="Z0", init="normal", init_std=1,
        frequencies=[1, 3, 5, 7], amplitudes=[0.25] * 4, phases="random", n_points=200,
        optimizer="adam", learning_rate=5e-4, epochs=5000, eval_every=5, phase_seed=0, seed=0,
        track_frequencies=range(15), engine="auto", precision="float64", n_qubits=5, n_layers=20,
        encoding="constant", input_scale=1, ansatz="ry_rx", encoding_axis="x", target="sines",
        layer_scales="constant", trainable_scales=False, trainable_output=False, noise_std=0,
        beta1=0.9, beta2=0.999, batch_size="full", circuit="none", dataset="none",
    )  # fmt: skip


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"epochs": 100, "init_std": 2}, {"init_std": 2.0, "epochs": 1e2}),
        ({"encoding": "linear"}, {"Encoding": "LINEAR"}),
        ({"input_scale": "2pi"}, {"input_scale": 2 * np.pi}),
        ({"observable": "Z0 X2"}, {"observable": "x2z0"}),
        ({"frequencies": np.array([1, 9])}, {"frequencies": (1.0, 9)}),
        ({"track_frequencies": [2]}, {"track_frequencies": [7, 2, 1]}),
        ({"init": "uniform"}, {"init": "uniform", "init_std": 3}),
        ({"phases": [0, 0, 0, -0.0]}, {"phases": [0] * 4, "phase_seed": 8}),
        ({"entanglement": "none"}, {"entanglement": "none", "entangler": "cz"}),
        ({"epochs": 0}, {"epochs": 0, "learning_rate": 1}),
    ],
)
def test_equal_experiments_share_an_id(one, other):
    assert Settings(**one).run_id == Settings(**other).run_id != Settings().run_id
    assert Settings.from_json(Settings(**one).to_json()) == Settings(**other)


def test_derived_defaults_follow_a_change():
    changed = Settings(seed=2).replace(frequencies=[2, 80], seed=4)
    assert (changed.amplitudes, changed.phase_seed) == ((0.5, 0.5), 4)
    assert changed.track_frequencies == tuple(range(100))
    assert (
        Settings.from_json(Settings(seed=2).to_json()).replace(frequencies=[2, 80], seed=4)
        == changed
    )


def test_grid_cases_and_seeds_are_crossed_without_false_replicates():
    job = Job(
        grid={"init": ["normal", "uniform"], "init_std": [0.1, 1]},
        cases=[{"n_qubits": 5, "n_layers": 20}, {"n_qubits": 4, "n_layers": 25}],
        seeds=[3, 8],
    )
    assert len(job) == 3 * 2 * 2
    assert {run.record["init_std"] for run in job.runs} == {0.1, 1, None}
    assert {(run.n_qubits, run.n_layers) for run in job.runs} == {(5, 20), (4, 25)}


def test_overrides_replace_what_the_job_said():
    words = ["encoding=binary", "Init_Std=0.1,1", "frequencies=[1,9]", "seeds=3", "phases=[0,pi]"]
    job = Job.load(JOBS / "encodings.yaml", words)
    assert job.axes == {"init_std": [0.1, 1], "seed": [0, 1, 2]}
    assert job.fixed == {"encoding": "binary", "frequencies": (1, 9), "phases": (0, np.pi)}
    assert len(job.override(seeds=20, grid={"encoding": ["linear", [1, 2, 3, 4, 6]]})) == 80
    assert [run.seed for run in job.override(seed=7, init_std=1).runs] == [7]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("fixed:\n  n_qbits: 3", 2, ["n_qbits", "did you mean n_qubits?"]),
        ("grids:\n  n_qubits: [3]", 1, ["did you mean grid?"]),
        ("seeds: 2\nepochs: 3", 2, ["put it under fixed"]),
        ("fixed:\n  epochs: 3\n  Epochs: 4", 3, ["epochs", "already given at job.yaml:2"]),
        ("fixed: {epochs: 3}\ngrid:\n  epochs: [4]", 3, ["both fixed at job.yaml:1 and grid"]),
        ("grid:\n  encoding: []", 2, ["encoding", "empty"]),
        ("grid:\n  encoding: linear", 2, ["needs a list", "move it to fixed"]),
        ("grid:\n  encoding:\n    - linear\n    - exponental", 4, ["did you mean exponential?"]),
        ("grid:\n  frequencies: [1, 3]", 2, ["own brackets"]),
        ("fixed:\n  init_std: [1, 3]", 2, ["under grid"]),
        ("fixed:\n  learning_rate: .nan", 2, ["finite number, got nan"]),
        ("fixed:\n  learning_rate:", 2, ["got null"]),
        ("fixed:\n  n_layers: true", 2, ["whole number", "got true"]),
        ("fixed:\n  epochs: 2027-13-45", 2, ["whole number"]),
        ("fixed:\n  amplitudes: [1, 2]", 2, ["needs 4 values to match frequencies, got 2"]),
        ("cases:\n  - {n_qubits: 3}\n  - {observable: Z5}", 3, ["qubit 5 does not exist"]),
        ("fixed:\n  entanglement: [[0, 7]]", 2, ["qubit 7 does not exist"]),
        ("fixed:\n  frequencies: [100]", 2, ["cannot resolve", "n_points to 201"]),
        ("seeds: 1\nfixed:\n  n_points: 14", 3, ["cannot resolve frequency 7"]),
        ("fixed: {init: uniform}\ngrid:\n  init_std: [1, 2]", 3, ["no effect"]),
        ("fixed:\n  n_qubits: 25", 2, ["1 to 24"]),
        ("fixed:\n  n_qubits: 24\n  entanglement: ring", 2, ["GiB", "limit"]),
        ("fixed:\n  epochs: 1e8\n  eval_every: 1", 2, ["GiB", "eval_every"]),
        ("seeds: 1000000000000", 1, ["limit of 100,000 runs"]),
        ("seeds: 0", 1, ["count of 1 or more"]),
        ("fixed:\n\tepochs: 3", 2, ["not valid YAML"]),
        ("- 1", 1, ["needs sections"]),
        ("measure:\n  robust: {}", 2, ["unknown measurement"]),
        ("grid:\n  noise_std: [0,05]", 2, ["comma in 0,05", "decimal point"]),
        ("grid:\n  init_std: [0,5, 1,5]", 2, ["comma in [0,5, 1,5]"]),
        ("fixed: {epochs: 10,000}", 1, ["comma in 10,000", "thousands separator"]),
        ("fixed:\n  epochs: 10,000", 2, ["thousands separator"]),
        ("fixed:\n  epochs: 10.000", 2, ["thousands separator"]),
        ("fixed:\n\u00a0\u00a0epochs: 5", 2, ["no-break space in column 1"]),
        ("seeds: 2\nfixed:\n  epochs:\u00a05\n  n_layers: 2", 3, ["no-break space"]),
        ("fixed:\n  circuit_args: {twist: no}", 2, ["true or false"]),
        ("fixed: {<<: 3}", 1, ["key: value"]),
        ("base: &base {epochs: 3}", 1, ["unknown section"]),
        ("fixed: {n_qubits: 1}\ngrid:\n  encoding: [constant, linear]", 3, ["no effect"]),
        ("fixed: {n_qubits: 2}\ngrid:\n  entanglement: [ladder, ring]", 3, ["no effect"]),
        (
            "fixed: {n_qubits: 2, frequencies: [[1, 0]], n_points: 8}\n"
            "grid:\n  encoding: [constant, linear]",
            3,
            ["no effect"],
        ),
        (
            "fixed: {n_qubits: 20, n_layers: 400, entanglement: cascade}",
            1,
            ["GiB, past the limit", "limit"],
        ),
    ],
)
def test_bad_jobs_are_refused_with_place_and_remedy(cli, text, line, words):
    Path("job.yaml").write_text(text, "utf-8")
    result = cli("run", "job.yaml", "--out", "job.yaml/cannot be written")
    assert result.returncode == 2
    for expected in (f"error: job.yaml:{line}: ", *words):
        assert expected in result.stderr


@pytest.mark.parametrize("text", ["", "\ufeff\n", "# to do\n"])
def test_an_empty_job_file_is_refused(cli, text):
    Path("job.yaml").write_text(text, "utf-8")
    assert "the job file is empty" in cli("plan", "job.yaml").stderr


def test_a_thousands_separator_on_the_command_line_makes_no_axis(cli):
    assert "comma in 10,000" in cli("plan", JOBS / "encodings.yaml", "epochs=10,000").stderr
    assert Job.load(JOBS / "encodings.yaml", ["eval_every=5,500"]).axes["eval_every"] == [5, 500]


def test_merges_switch_words_and_quoted_numbers_are_read(tmp_path):
    (tmp_path / "job.yaml").write_text(
        "description: 10,000\u00a0runs  # and\u00a0more\n"
        'base: &base {n_qubits: "3", n_layers: 4, init_std: "0.5"}\n'
        "fixed: {trainable_scales: on, trainable_output: No, learning_rate: 1.000}\n"
        'cases: [*base, {n_layers: 2, <<: *base}]\nseeds: "2"',
        "utf-8",
    )
    shared = {"n_qubits": 3, "init_std": 0.5, "trainable_scales": True, "learning_rate": 1}
    expected = Job(fixed=shared, grid={"n_layers": [4, 2]}, seeds=2)
    assert Job.load(tmp_path / "job.yaml").runs == expected.runs


@pytest.mark.filterwarnings("error")
def test_numpy_values_are_read():
    given = Settings(learning_rate=np.float32(0.25), epochs=np.int8(7), trainable_output=np.True_)
    assert given == Settings(learning_rate=0.25, epochs=7, trainable_output=True)
    circuit = {"circuit": f"{JOBS}/examples/model.py:circuit", "weights_shape": ["depth", 2, 3, 3]}
    jobs = (
        Job(fixed=circuit, grid={"circuit_args": [{"depth": depth} for depth in depths]})
        for depths in (np.arange(1, 3), [1, 2])
    )
    assert next(jobs).runs == next(jobs).runs


def test_a_jobs_files_are_found_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "data.csv").write_text(
        "x,y,z\n" + "".join(f"{i},{i % 4},{i % 5}\n" for i in range(40))
    )
    (tmp_path / "job.yaml").write_text("fixed: {dataset: data.csv}")
    monkeypatch.chdir(tmp_path.parent)
    job = Job.load(Path(tmp_path.name, "job.yaml"))
    monkeypatch.chdir(JOBS)
    expected = Settings(dataset=tmp_path / "data.csv", y_column="z")
    assert job.runs[0].replace(y_column="z") == job.override(y_column="z").runs[0] == expected


def test_designs_that_are_one_function_are_pointed_out(tmp_path):
    job = Job(grid={"n_qubits": [1, 2], "encoding": ["constant", "linear"]})
    twins = [text for text in specsweep.plan(job, tmp_path).warnings if "same function" in text]
    assert [text.partition(" give")[0] for text in twins] == [
        "encoding=constant and encoding=linear"
    ]


def test_every_problem_is_reported_at_once(cli):
    Path("job.yaml").write_text("fixed: {epoch: 1, init: none}\ngrid: {n_layers: [-1]}")
    errors = cli("plan", "job.yaml", "frequencies=1,9", "oops").stderr
    for expected in ("epoch:", "init:", "n_layers:", "command line: frequencies:", "'oops'"):
        assert expected in errors


def test_huge_files_and_alias_bombs_are_refused_quickly(tmp_path):
    bomb = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    started = time.process_time()
    for text, cause in ((bomb, "aliases"), ("#" * 10**6, "KiB"), ("a: &a [*a]", "nest")):
        (tmp_path / "job.yaml").write_text(text)
        with pytest.raises(InputError, match=cause):
            Job.load(tmp_path / "job.yaml")
    assert time.process_time() - started < 30  # unbounded, the bomb would never finish


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.upper().encode(),
    ],
)
def test_jobs_as_people_save_them(tmp_path, save):
    (tmp_path / "job.yaml").write_bytes(save((JOBS / "quickstart.yaml").read_text()))
    assert Job.load(tmp_path / "job.yaml").runs == Job.load(JOBS / "quickstart.yaml").runs


@pytest.mark.parametrize(
    ("fixed", "expected"),
    [
        ({}, None),
        ({"encoding": "exponential"}, None),
        ({"n_qubits": 1, "n_layers": 4, "input_scale": "2pi"}, "[5, 7] lie beyond"),
        ({"entanglement": "none"}, "[5, 7] lie beyond"),  # only qubit 0's 20 gates count
        ({"encoding": [2] * 5, "input_scale": "2pi"}, "[1, 3, 5, 7] fall in gaps"),
        ({"momentum": 0.9}, "no effect on any run: momentum"),
        ({"epochs": 99}, "must stay learnt for 100 epochs"),
        ({"eval_every": 1000}, "lower eval_every"),
        ({"amplitudes": [1, 1, 1, 1]}, "observable's range"),
        ({"encoding": "exponential", "input_scale": "2pi"}, "aliases"),
    ],
)
def test_warnings(tmp_path, fixed, expected):
    warnings = specsweep.plan(Job(fixed=fixed), tmp_path).warnings
    assert [expected in warning for warning in warnings] == ([True] if expected else [])
