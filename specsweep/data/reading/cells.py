"""Columns of cells as numbers."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from specsweep.arrays import Floats
from specsweep.data.reading import dates
from specsweep.data.reading.recipe import Recipe
from specsweep.data.reading.sheet import Sheet
from specsweep.errors import InputError

_NOTHING = ("", "na", "n/a", "nan", "null", "none", "nat", "<na>", "#n/a", "?", "-", "--", ".")
_WITH_MARKS = r"^[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?$"
_DATE_WITH_POINTS = r"^\d+\.\d\d?\.\d+$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class Parsed(NamedTuple):
    """`numbers` is NaN where a cell is missing, and where it is no number."""

    numbers: Floats
    is_missing: np.ndarray
    date_pattern: str | None = None  # "auto" for dates that spell themselves
    classes: tuple[Any, ...] = ()  # the words that −1 and 1 stand for


def _first(sheet: Sheet, texts: list[pl.Series], pattern: str) -> str | None:
    """The first number that has a pattern, with its row."""
    for cells in texts:
        for at in cells.str.contains(pattern).arg_true().head(1):
            return f"row {sheet.rows[at]} has {cells[at]}"
    return None


def decimal_mark(sheet: Sheet, recipe: Recipe) -> str:
    """1,234 is a fraction only if another number in the table shows that commas are decimal."""
    if recipe.decimal != "auto":
        return "," if recipe.decimal == "comma" else "."
    texts = [cells for cells in sheet.columns if cells.dtype == pl.String]
    if not sheet.points_may_group and not any(
        c.str.contains(",", literal=True).any() for c in texts
    ):
        return "."
    texts = [
        cells.set(~cells.str.contains(_WITH_MARKS) | cells.str.contains(_DATE_WITH_POINTS), None)
        for cells in texts
    ]
    comma, point = _first(sheet, texts, ","), _first(sheet, texts, r"\.")
    remedy = "set decimal to point or comma, and the other then separates thousands"
    if comma and point:
        both = comma if comma == point else f"{comma} and {point}"
        raise InputError(f"{both}; use one decimal mark, or {remedy}")
    marked = [cells.filter(cells.str.contains("[.,]")) for cells in texts]
    if (comma or point) and all(cells.str.contains(_MAYBE_THOUSANDS).all() for cells in marked):
        raise InputError(f"{comma or point}, which may mark decimals or thousands; {remedy}")
    return "," if comma else "."


def _numbers_in(texts: pl.Series, mark: str, recipe: Recipe) -> pl.Series:
    other = "." if mark == "," else ","
    if recipe.decimal != "auto":
        is_grouped = texts.str.contains(rf"^[+-]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?$")
        texts = texts.str.replace_all(other, "", literal=True).zip_with(is_grouped, texts)
    if mark == ",":
        texts = texts.str.replace_many({",": ".", ".": ","})
    return texts.cast(pl.Float64, strict=False)


def _as_text(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Time, pl.Binary, pl.Object):
        raise InputError(f"column {name} holds {cells.dtype}, and needs numbers or dates")
    return cells.cast(pl.String).str.replace("\N{MINUS SIGN}", "-", literal=True)


def _without_markers(numbers: Floats, recipe: Recipe) -> tuple[Floats, np.ndarray]:
    markers = pl.Series(recipe.missing_values or [], dtype=pl.String).cast(pl.Float64, strict=False)
    # To seven digits, since a column of float32 holds no exact −99.99.
    is_marker = np.isclose(numbers[:, None], markers.to_numpy(), rtol=1e-7, atol=0).any(axis=1)
    return np.where(is_marker, np.nan, numbers), is_marker


def parsed(cells: pl.Series, name: str, mark: str, recipe: Recipe) -> Parsed:
    """`recipe.date_format` applies if it fits most cells."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return Parsed(dates.days_of(cells), cells.is_null().to_numpy(), "auto")
    has_pattern = "%" in recipe.date_format
    is_number = cells.dtype.is_integer() or cells.dtype.is_float()
    if cells.dtype == pl.Boolean or (is_number and not has_pattern):
        numbers, _ = _without_markers(cells.cast(pl.Float64).to_numpy(), recipe)
        return Parsed(numbers, np.isnan(numbers))
    texts = _as_text(cells, name)
    if cells.dtype.is_float():
        texts = texts.str.strip_suffix(".0")
    if recipe.date_format == "%Y.%m":  # as a number, October has lost its last zero
        texts = texts.str.replace(r"\.1$", ".10")
    plain = _numbers_in(texts, mark, recipe).fill_nan(None)
    numbers, is_marker = _without_markers(plain.to_numpy(), recipe)
    words = texts.set(plain.is_not_null(), None).str.to_lowercase()
    nothing = [*_NOTHING, *map(str.lower, recipe.missing_values or ())]
    is_missing = is_marker | (texts.is_null() | words.is_in(nothing).fill_null(False)).to_numpy()
    present = texts.set(pl.Series(is_missing), None)
    if has_pattern:
        days = dates.by_pattern(present, recipe.date_format)
        if np.isfinite(days).sum() > present.count() / 2:
            return Parsed(days, is_missing, recipe.date_format)
    if recipe.date_format == "auto" and np.isfinite(numbers).sum() < present.count() / 2:
        return Parsed(
            dates.as_spelt(present.set(plain.is_not_null(), None), name), is_missing, "auto"
        )
    return Parsed(numbers, is_missing)


def parsed_labels(cells: pl.Series, name: str, mark: str, recipe: Recipe) -> Parsed:
    """Words are two classes, in alphabetical order."""
    column = parsed(cells, name, mark, recipe._replace(date_format="auto"))
    present = cells.filter(~column.is_missing)
    are_words = np.isnan(column.numbers).all() and len(present) > 0
    if not (are_words or cells.dtype == pl.Boolean or recipe.classes):
        return column
    classes = recipe.classes or tuple(present.unique().sort())
    if len(classes) > 2 and len(classes) > len(present) / 2:  # numbers that could not be read
        return column
    if len(classes) != 2:
        listed = ", ".join(map(repr, classes[:5])) + (", ..." if len(classes) > 5 else "")
        if column.is_missing.any():
            listed += f"; {cells.filter(column.is_missing)[0]!r} counts as missing"
        raise InputError(
            f"column {name} has {len(classes):,} label(s) ({listed}), and a circuit's one output "
            "tells two apart; keep the rows of two, or set one against the rest"
        )
    texts = cells.cast(pl.String)
    signs = dict(zip(pl.Series(classes).cast(pl.String), (-1.0, 1.0), strict=True))
    if unknown := set(texts.filter(~column.is_missing)) - signs.keys():
        raise InputError(f"column {name} has the label {min(unknown)!r}, which dataset lacks")
    numbers = texts.replace_strict(signs, default=None, return_dtype=pl.Float64).to_numpy()
    return Parsed(numbers, column.is_missing, classes=classes)
