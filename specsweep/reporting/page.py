"""Fill the template and write it."""

import base64
import gzip
import json
import os
from pathlib import Path, PurePath
from typing import Any

import altair as alt
import jinja2
import polars as pl
import vl_convert

from specsweep.analysis.gathering import Source, results_of
from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Where, select
from specsweep.reporting.findings import what_was_trained
from specsweep.reporting.sections import Sections, gather
from specsweep.settings import SETTINGS
from specsweep.settings.catalogue import setting_text
from specsweep.store.results import Results
from specsweep.tables.saving import checked_suffix, write_file
from specsweep.values import as_label
from specsweep.version import __version__


def _packed(content: Any) -> str:
    """Small, and free of any character that could end a <script> element."""
    return base64.b64encode(gzip.compress(json.dumps(content).encode(), 6, mtime=0)).decode()


def _failures(results: Results) -> list[dict[str, Any]]:
    causes = results.failures.group_by("stage", "reason").agg(pl.col("run_id").sort())
    return causes.sort("stage", "reason").to_dicts()


def _file_name(path: str) -> str:
    return PurePath(path).name


def _setting(value: Any, key: str) -> str:
    """Rounded, and without the folders of any file."""
    if key == "cases":
        return ", ".join(f"{name}={_setting(each, name)}" for name, each in value.items())
    if key in SETTINGS and SETTINGS[key].names_file and isinstance(value, str):
        return as_label(_file_name(value))
    return setting_text(key, value) if key in SETTINGS else as_label(value)


def _render(**content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("specsweep.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"setting": _setting, "file_name": _file_name, "count": "{:,}".format}
    vega_lite = ".".join(alt.SCHEMA_VERSION.split(".")[:2])
    libraries = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version=vega_lite)
    return environment.get_template("report.html").render(content, libraries=libraries)


def report(
    results: Source,
    path: str | os.PathLike[str] = "report.html",
    by: By = None,
    where: Where = None,
    **rule: Any,
) -> Path:
    """Write one HTML file that needs no network: the findings, and every table and chart.

    A folder with damaged files gets a report that names them and holds no numbers.

    Args:
        results: Results, their folder, a `Run` or a list of runs.
        path: The file to write.
        rule: `tolerance`, `hold` and `criterion`, as for `convergence`.

    Example:
        specsweep.report("results/quickstart", "report.html")
    """
    path, converged = Path(path), Rule.read(**rule)
    checked_suffix(path, [".html", ".htm"])
    results = results_of(results, measuring=False)
    inventory, sections, common = results.inventory, Sections(), {}
    trained, warnings = "", []
    if inventory.finished and not inventory.damaged:
        selection = select(results, by, where)
        sections, common = gather(selection, where, converged), selection.common
        trained, warnings = what_was_trained(selection, sections.axes), selection.cautions
    page = _render(
        name=Path(results.location).absolute().name,
        status=results.status(),
        jobs=[(job, inventory.tally([job])) for job in inventory.jobs.values()],
        where=where or {},
        common=common,
        trained=trained,
        cautions=warnings,
        failures=_failures(results),
        sections=sections,
        data=_packed(vars(sections)),
        version=__version__,
    )
    write_file(path, page.encode())
    return path
