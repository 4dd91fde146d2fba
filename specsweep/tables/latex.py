"""Text as LaTeX that compiles with no package, with real signs for bounds and infinity."""

import re
import unicodedata

_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",  # after \\, a bracket would start a length
    "*": "{*}",
    "\N{NO-BREAK SPACE}": "~",
}
_MATHS = {"<": "<", ">": ">", "|": "|", "−": "-", "²": "^2", "≥": r"\geq", "≤": r"\leq"}
_MATHS |= {"∞": r"\infty", "±": r"\pm", "×": r"\times", "∂": r"\partial", "∝": r"\propto"}
_MATHS |= {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SIGNS = {
    ">=": "≥",
    "<=": "≤",
    r"\+-": "±",
    r"(?<![\w.])inf(?![\w.])": "∞",
    r"(?<![\w.])-(?=[\d∞])": "−",
}
_ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčŁłŠšŽž–—"


def with_signs(text: str) -> str:
    """Tables are written in ASCII, which every terminal has."""
    for written, sign in _SIGNS.items():
        text = re.sub(written, sign, text)
    return text


def _character(character: str) -> str:
    if character in _MATHS:
        return f"${_MATHS[character]}$"
    if character in _ESCAPES:
        return _ESCAPES[character]
    if (character.isascii() and character.isprintable()) or character in _ACCENTED:
        return character
    return f"(U+{ord(character):04X})"  # which LaTeX would refuse without a package


def as_latex(text: str) -> str:
    written = re.sub(r"(?<!\\)\$\$", " ", "".join(map(_character, with_signs(text))))
    return re.sub(r"(?<![\w.])(\d+(?:\.\d+)?)e([+-])0*(\d+)(?!\w)", _power_of_ten, written)


def _power_of_ten(number: re.Match[str]) -> str:
    digits, sign, exponent = number.groups()
    return rf"${digits}{{\times}}10^{{{sign.strip('+')}{exponent}}}$"
