"""Save a chart with no network and no browser."""

import io
import json
import os
from pathlib import Path
from typing import Any

from specsweep.plot.panels import Chart
from specsweep.tables.saving import checked_suffix, write_file

CHART_FORMATS = (".png", ".svg", ".pdf", ".html")


class ScriptSafeEncoder(json.JSONEncoder):
    """JSON that can stand inside a <script> element, whatever its strings hold."""

    def encode(self, o: Any) -> str:
        return super().encode(o).replace("<", "\\u003c")


def save(chart: Chart, path: str | os.PathLike[str]) -> None:
    """Write PNG, SVG, PDF or self-contained HTML, as the name's ending says."""
    kind: Any = checked_suffix(Path(path), CHART_FORMATS)[1:]
    options: dict[str, Any] = {
        "png": {"scale_factor": 2.5},
        "html": {"inline": True, "json_kwds": {"cls": ScriptSafeEncoder}},
    }
    buffer = io.BytesIO() if kind in ("png", "pdf") else io.StringIO()
    chart.save(buffer, format=kind, **options.get(kind, {}))
    content = buffer.getvalue()
    write_file(Path(path), content.encode() if isinstance(content, str) else content)
