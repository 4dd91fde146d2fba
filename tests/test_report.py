"""The report, as a browser with no network shows it."""

import os
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from conftest import OF_ALL_CHARTS
from polars.testing import assert_frame_equal
from synthetic import jump_at, write_run

import specsweep
from specsweep import plot
from specsweep.store.folder import Folder
from specsweep.store.records import Failure, write_record
from specsweep.tables.views import VIEWS, table_names

pytestmark = pytest.mark.thorough
HOSTILE = '</script><script>window.ran = true</script><img src="x"> & {{ 1 + 1 }}'
FIXED = {
    "n_qubits": 2,
    "n_layers": 3,
    "frequencies": [1, 2],
    "n_points": 16,
    "epochs": 250,
    "input_scale": 4,
}
DESIGNS = "marks => marks.map(mark => mark.__data__.datum?.design).join()"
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
def show(browser, tmp_path, whole, whole_report):
    """Open a folder's report. Any console message, error or request fails the test."""
    context, complaints = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda r: r.is_navigation_request() or complaints.append(r.url))

    def opened(folder, **options):
        is_usual = folder is whole and not options
        path = (
            whole_report if is_usual else specsweep.report(folder, tmp_path / "a.html", **options)
        )
        page.goto(path.as_uri())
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


@pytest.fixture(scope="module")
def whole_report(whole, tmp_path_factory):
    return specsweep.report(whole, tmp_path_factory.mktemp("report") / "report.html")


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
    for name in set(table_names(whole)) - {"times", "scaling"}:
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
        drawn = page.locator(f"#chart-{kind} .role-mark > *").evaluate_all(DESIGNS)
        assert "encoding = linear" in drawn, kind
        assert "encoding = constant" not in drawn, kind
        assert "are not filtered" in page.text_content(f"#chart-{kind} .role-title-subtitle")
    assert page.locator("#summary .if-filtered").is_visible()
    assert "do not change this table" in page.inner_text("#table-redundancy")
    choose(page, entanglement="ladder")
    assert (cells.count(), runs.count()) == (before / 4, 2)
    choose(page, encoding="")
    assert (cells.count(), runs.count()) == (before / 2, 4)


def test_filtering_changes_no_colour_and_no_tick(show, whole):
    page = show(whole)
    points = page.locator("#chart-forecast .role-mark > path[aria-label*='encoding = linear']")
    ticks = page.locator("#chart-forecast .role-axis-label")

    def looks():
        fills = points.evaluate_all("marks => marks.map(mark => mark.getAttribute('fill'))")
        return fills, ticks.all_text_contents()

    before = looks()
    choose(page, encoding="linear")
    assert len(set(before[0])) == 2
    assert looks() == before


def test_the_first_screen_says_what_was_found(show, tmp_path):
    folder, wide = tmp_path / "out", {"encoding": "linear"}
    for seed in range(6):
        write_run(folder, jump_at(50, 800), seed=seed, eval_every=1, n_points=10)
        write_run(folder, jump_at(50, None), seed=seed, eval_every=1, n_points=10, **wide)
    page = show(folder)
    assert "12 runs of 2 designs trained circuits of 2 qubits and 8" in page.inner_text("#trained")
    findings = page.inner_text("#findings")
    assert "is 2 [2, 2] with constant encoding; ≥ 2.16 [2.16, ∞] with linear encoding" in findings
    assert "In 1 design, training ended before" in findings
    assert "the grid aliases the model" in page.inner_text("#cautions")
    for part in ("#trained", "#findings", "#cautions"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
    assert page.locator("figure").first.get_attribute("id") == "chart-bias"
    assert str(tmp_path) not in (tmp_path / "a.html").read_text("utf-8")


def test_a_table_downloads_as_the_command_saves_it(show, whole, cli):
    page = show(whole)
    choose(page, encoding="linear")
    with page.expect_download() as downloading:
        page.click("#table-convergence .download")
    cli("table", whole.location, "-o", "all.csv")
    expected = pl.read_csv("all.csv").filter(encoding="linear")
    assert_frame_equal(pl.read_csv(downloading.value.path()), expected, check_dtypes=False)


def test_links_and_reloads_land_where_they_should(show, whole):
    page = show(whole)

    def settled(part):
        page.wait_for_selector("body[aria-busy=false]")
        return page.locator(part).bounding_box()["y"]

    address = page.url
    page.goto("about:blank")
    page.goto(f"{address}?encoding=linear#chart-fit")
    assert 0 < settled("#chart-fit") < 100
    assert page.inner_text("#chosen") == "2 of 4 designs"
    page.click("nav a[href='#table-bias']")
    assert 0 < settled("#table-bias") < 100
    page.select_option("select[name=entanglement]", "ladder")
    assert 0 < settled("#table-bias") < 100
    page.mouse.wheel(0, -700)
    page.wait_for_function("history.state?.id.startsWith('chart')")
    page.wait_for_timeout(300)
    before = settled("#table-bias")
    page.reload()
    assert settled("#table-bias") == pytest.approx(before, abs=2)
    assert page.inner_text("#chosen") == "1 of 4 designs"


def test_a_print_to_a4_holds_every_column_panel_and_legend(show, whole):
    page, printable = show(whole), round((210 - 2 * 14) / 25.4 * 96)
    page.set_viewport_size({"width": printable, "height": 1000})
    page.emulate_media(media="print")
    edges = page.locator("th, .marks, .role-legend, .role-column-header, .role-title").evaluate_all(
        "parts => parts.map(part => [part.textContent, part.getBoundingClientRect().right])"
    )
    assert len(edges) > 150
    assert [text for text, right in edges if right > printable + 1] == []
    if shutil.which("pdftotext"):
        printed = page.pdf(prefer_css_page_size=True)
        text = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=printed).decode()
        for heading in {*page.locator("th").all_inner_texts(), "amplitude ratio"}:
            assert heading.replace(" ", "") in "".join(text.split())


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
    page = show(whole.location)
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
