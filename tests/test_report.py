"""The report, as a browser with no network shows it."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import OF_ALL_CHARTS

import specsweep
from specsweep import plot
from specsweep.store.folder import Folder
from specsweep.store.records import Failure, write_record
from specsweep.tables.views import VIEWS, table_names

HOSTILE = '</script><script>window.ran = true</script><img src="x"> & {{ 1 + 1 }}'
FIXED = {
    "n_qubits": 2,
    "n_layers": 3,
    "frequencies": [1, 2],
    "n_points": 16,
    "epochs": 250,
    "input_scale": 4,
}
# These keep Chromium from calling its makers.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root cannot use the sandbox
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(
            executable_path=program, args=FLAGS, chromium_sandbox=not as_root
        )
        yield started
        started.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a folder's report. Any console message, error or request fails the test."""
    context, complaints = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda r: r.is_navigation_request() or complaints.append(r.url))

    def opened(folder, **options):
        page.goto(specsweep.report(folder, tmp_path / "report.html", **options).as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield opened
    context.close()
    assert complaints == []


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    job = specsweep.Job(
        "whole",
        description=HOSTILE,
        fixed=FIXED | {"learning_rate": 0.05, "eval_every": 25},
        grid={"encoding": ["constant", "linear"], "entanglement": ["none", "ladder"]},
        seeds=2,
        measure={"coefficients": {}, "robustness": {"deltas": [0, 1], "directions": 2}}
        | OF_ALL_CHARTS,
    )
    return specsweep.run(job, tmp_path_factory.mktemp("whole"), serial=True, quiet=True)


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole.location, tmp_path / "copy")


def choose(page, **values):
    for key, value in values.items():
        page.select_option(f"select[name={key}]", value)
        page.wait_for_selector("body[aria-busy=false]")


def fail(results, folder, count, reason):
    for run_id, settings in results.runs.select("run_id", "settings").head(count).rows():
        for path in folder.glob(f"*/{run_id}*.parquet"):
            path.unlink()
        write_record(
            Folder(folder), Failure.of(specsweep.Settings.from_json(settings), None, reason)
        )


def test_everything_draws_and_the_description_stays_text(show, whole):
    page = show(whole)
    for kind in plot.KINDS.keys() - {"search"}:
        assert page.locator(f"#chart-{kind} .role-mark > *").count() > 0, kind
    for name in table_names(whole):
        assert page.locator(f"#table-{name} tbody tr").count() > 0, name
    assert page.inner_text(".description") == HOSTILE
    assert page.evaluate("window.ran") is None
    assert "partial" not in page.inner_text("body").lower()
    page.locator("#chart-dynamics .role-mark path").nth(5).hover()
    assert "amplitude ratio" in page.inner_text("#vg-tooltip-element")


def test_selectors_change_charts_and_tables(show, whole):
    page = show(whole)
    cells, runs = (
        page.locator("#chart-dynamics .role-mark path"),
        page.locator("#table-runs tbody tr"),
    )
    before = cells.count()
    choose(page, encoding="linear")
    assert (cells.count(), runs.count()) == (before / 2, 4)
    for kind in plot.KINDS.keys() - {"search"}:
        text = page.text_content(f"#chart-{kind} svg.marks")
        assert "encoding = linear" in text
        assert "encoding = constant" not in text
    choose(page, entanglement="ladder")
    assert (cells.count(), runs.count()) == (before / 4, 2)
    choose(page, encoding="")
    assert (cells.count(), runs.count()) == (before / 2, 4)


def test_partial_results_say_so_and_name_what_is_left_out(show, whole, copy):
    fail(whole, copy, 1, HOSTILE)
    shutil.rmtree(copy / "coefficients")
    page = show(copy)
    assert page.inner_text("#tally") == "Partial results. Runs: 0 done, 7 to do, 1 failed."
    assert HOSTILE in page.inner_text("#failures")
    assert "spectrum chart, power chart:" in page.inner_text("#left-out")
    assert page.locator("#chart-spectrum").count() == 0
    assert "PARTIAL" in page.text_content("#chart-loss")


def test_a_folder_in_which_every_run_failed(show, whole, copy):
    fail(whole, copy, 8, "the loss is not finite")
    page = show(copy)
    assert "8 failed" in page.inner_text("#tally")
    assert "the loss is not finite\t8" in page.inner_text("#failures")


def test_more_designs_than_a_chart_holds(show, whole, monkeypatch):
    monkeypatch.setattr("specsweep.reporting.sections.MOST_PANELS", 2)
    page = show(whole)
    assert "Charts hold 2 of the 4 designs" in page.inner_text("body")
    choose(page, encoding="linear")
    assert "none of the chosen designs" in page.inner_text("#chart-loss")
    assert page.locator("#table-runs tbody tr").count() == 4


def test_a_new_chart_and_table_appear_by_being_registered(show, whole, monkeypatch):
    monkeypatch.setitem(plot.KINDS, "novel", plot.fit)
    monkeypatch.setitem(VIEWS, "novel", VIEWS["runs"])
    page = show(whole, where={"seed": 1}, hold="end")
    assert "seed 1" in page.text_content("#chart-novel")
    assert page.locator("#table-novel tbody tr").count() == 4
    for section in ("#chart-convergence", "#table-convergence"):
        assert "holds to the end" in page.text_content(section)


def test_the_command_names_damaged_files_in_the_report_and_on_screen(cli, copy):
    assert cli("report", copy).returncode == 0
    damaged = next(copy.glob("spectra/*.parquet"))
    damaged.write_bytes(b"cut short")
    outcome = cli("report", copy)
    assert outcome.returncode == 2
    assert damaged.name in outcome.stderr
    assert f"spectra/{damaged.name}" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [(["-o", "a.pdf"], "must end in"), (["--where", "n_qubits=9"], "no run has n_qubits=9")],
)
def test_bad_input_writes_nothing(cli, whole, words, message):
    outcome = cli("report", whole.location, *words)
    assert (outcome.returncode, list(Path().iterdir())) == (2, [])
    assert message in outcome.stderr
