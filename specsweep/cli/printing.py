"""How commands print and save."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from specsweep.errors import InputError

if TYPE_CHECKING:
    from specsweep.analysis.selection import Selection
    from specsweep.tables.rows import View


def say(text: str, file: TextIO | None = None) -> None:
    """Print text that may come from a file, without letting it steer the terminal."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], text), file=file)


def save(made: View, output: Path, selection: Selection) -> None:
    """A data set may be a table that specsweep once saved, and so is also known by its name."""
    from specsweep.attachments import Name
    from specsweep.tables.saving import save_table

    datasets = [*selection.runs["dataset"], *selection.results.runs["dataset"]]
    if output.exists() and output.name in {Name.read(cell).label for cell in datasets if cell}:
        raise InputError(f"{output}: has the name of these runs' data set; choose another for -o")
    save_table(made, output)
