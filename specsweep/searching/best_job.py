"""The winner of a search as an ordinary job file."""

import io
import json
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from specsweep.jobs.space import Space
from specsweep.own_code.loading import names_function
from specsweep.settings import Settings
from specsweep.settings.attaching import located, names_file


def _stand_in(value: Any) -> str:
    return f"<{getattr(value, '__name__', value)}, which was given in Python: name its file>"


def best_yaml(space: Space, choices: Mapping[str, Any], run: Settings) -> bytes:
    """Its paths are absolute, since it lies in the result folder."""
    sections, base = space.sections_of([choices]), space.draft.base.absolute()
    stated = sections["fixed"] | sections.pop("cases")[0]
    sections["fixed"] = {
        key: located(value, base) if names_file(key, value) else value
        for key, value in stated.items()
        # A network takes its width from settings that it does not otherwise read.
        if value is not None and run.record[key] is not None
    } | ({"width": run.width} if run.width else {})
    if "measure" in sections:
        names = {k: located(k, base) if names_function(k) else k for k in sections["measure"] or ()}
        sections["measure"] = {
            name if isinstance(name, str) else _stand_in(name): sections["measure"][key]
            for key, name in names.items()
        }
    yaml, text = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = None, False
    yaml.dump(json.loads(json.dumps(sections, default=_stand_in)), text)
    return text.getvalue()
