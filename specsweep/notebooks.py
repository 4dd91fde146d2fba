"""Plain HTML for notebooks, in which users' text stays text."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from html import escape

_MOST_ROWS = 60


def in_notebook() -> bool:
    return "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def _text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")  # or MathJax would read a formula


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def as_html(heading: str, rows: Sequence[Mapping[str, str]], notes: Sequence[str] = ()) -> str:
    parts = [f"<p><strong>{_text(heading)}</strong></p>"] if heading else []
    if rows:
        body = "".join(_row("td", row.values()) for row in rows[:_MOST_ROWS])
        parts.append(f"<table><thead>{_row('th', rows[0])}</thead><tbody>{body}</tbody></table>")
    if len(rows) > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {len(rows):,} rows.", *notes]
    parts += [f'<div style="font-size: smaller">{_text(note)}</div>' for note in notes]
    return f"<div>{''.join(parts)}</div>"


class NotebookBar:
    """A progress bar that needs no widgets."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle  # every notebook has it

        self._handle, self._is_shown = DisplayHandle(), False

    def show(self, fraction: float, text: str) -> None:
        html = f'<progress value="{fraction:.3f}"></progress> {_text(text)}'
        draw = self._handle.update if self._is_shown else self._handle.display
        draw({"text/html": html, "text/plain": text}, raw=True)
        self._is_shown = True
