"""Fill the template and write it."""

import base64
import gzip
import json
import os
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import polars as pl
import vl_convert

from specsweep.analysis.rule import Rule
from specsweep.analysis.selection import By, Source, Where, select
from specsweep.reporting.sections import Sections, gather
from specsweep.store.results import Results, load
from specsweep.tables.saving import checked_suffix, write_file
from specsweep.values import as_text
from specsweep.version import __version__


def _packed(content: Any) -> str:
    """Small, and free of any character that could end a <script> element."""
    return base64.b64encode(gzip.compress(json.dumps(content).encode(), 6, mtime=0)).decode()


def _failures(results: Results) -> list[dict[str, Any]]:
    causes = results.failures.group_by("stage", "reason").agg(pl.col("run_id").sort())
    return causes.sort("stage", "reason").to_dicts()


def _render(**content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("specsweep.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"text": as_text, "count": "{:,}".format}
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
    """Write what was run, what failed, and every table and chart that applies, as one HTML file.

    `rule` is as for `convergence`. A folder with damaged files gets a report that names them and
    holds no numbers.
    """
    path, converged = Path(path), Rule.read(**rule)
    checked_suffix(path, [".html", ".htm"])
    results = results if isinstance(results, Results) else load(results)
    inventory, sections, common = results.inventory, Sections(), {}
    if inventory.finished and not inventory.damaged:
        selection = select(results, by, where)
        sections, common = gather(selection, where, converged), selection.common
    page = _render(
        name=Path(results.location).absolute().name,
        status=results.status(),
        jobs=[(job, inventory.tally([job])) for job in inventory.jobs.values()],
        where=where or {},
        common=common,
        failures=_failures(results),
        sections=sections,
        data=_packed(vars(sections)),
        version=__version__,
    )
    write_file(path, page.encode())
    return path
