"""Points at a mistake in a text, and says what to write."""

import ast
import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from functools import partial

from rich.cells import cell_len

from theory.errors import InputError

_SHOWN = 100  # characters of a long line on each side of the mistake
_NUMBER = r"(?<![\w.])(?>\d+\.?\d*|\.\d+)(?>[eE][-+]?\d+)?+"
_WORD = r"(?!(?:and|or|not|if|else|in|is|for)\b)"
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "·": "*", "×": "*", "∞": "oo", "²": "**2"}
# Why Python's grammar may have refused a text. The first pattern that is found explains it.
_SYNTAX = (
    *((re.escape(sign), f"write {meant} for {sign}") for sign, meant in _SIGNS.items()),
    (r"^$", "a formula is missing here"),
    (r"=>|->|⇒", "write Implies(a, b)"),
    (r"[|‖]", "write Abs(x) for |x|, norm(x) for the sup norm, and `or` between relations"),
    (rf"(?:\b{_WORD}\w+|[)\]]) *\n\s*(?P<at>{_WORD}\w).*[<>=]", "join relations with `and`"),
    (rf"(?:{_NUMBER}|[)\]])\s*(?P<at>{_WORD}\w)", "a * is missing before this"),
    (rf"\b{_WORD}\w+\s+(?P<at>{_WORD}\w)", "a * is missing before this"),
    (r"^[^(]*?(?<![<>=!])(?P<at>=)(?!=)|\)\s*(?P<at2>=)(?!=)", "write == for an equation"),
)
# What to write for a part of Python's grammar that is not in the language.
_INSTEAD: dict[type, str] = {
    ast.BitXor: "write ** for a power",
    ast.FloorDiv: "write floor(a/b) for a // b",
    **dict.fromkeys((ast.BitAnd, ast.BitOr, ast.Invert), "write `and`, `or` and `not` in words"),
    **dict.fromkeys((ast.Tuple, ast.List), "join relations with `and`"),
}
_LANGUAGE = "+ - * / **, comparisons, `and`, `or`, `not`, and functions such as Implies and Sum"
# What people write for a word of the language.
_MEANT = {
    **{"abs": "Abs", "max": "Max", "min": "Min", "sum": "Sum", "ceil": "ceiling", "ln": "log"},
    **{"diff": "Derivative", "lim": "Limit", "all": "for_all", "e": "E", "inf": "oo"},
    **{"infinity": "oo", "int": "integer", "float": "real", "Sequence": "Sequence[real]"},
}


class TextError(InputError):
    """A mistake in a text. The message shows its line, with carets under it."""


def pointing(cause: str, text: str, start: int, end: int) -> TextError:
    first = max(text.rfind("\n", 0, start) + 1, start - _SHOWN)
    before = text[first:start].lstrip().replace("\t", " ")
    rest = text[start : start + _SHOWN].partition("\n")[0].replace("\t", " ")
    carets = "^" * max(1, cell_len(rest[: end - start]))
    return TextError(f"{cause}\n    {before}{rest}\n    {' ' * cell_len(before)}{carets}")


def syntax_advice(source: str, error: Exception) -> tuple[str, int, int]:
    """For a text that Python refused: what to write, and the start and end of the mistake."""
    for pattern, instead in _SYNTAX:
        if found := re.search(pattern, source):
            return instead, *found.span(found.lastgroup or 0)
    place = min((getattr(error, "offset", None) or len(source) + 1) - 1, len(source))
    return f"the formula cannot be read: {error.args[0]}", place, place + 1


def not_in_language(part: ast.AST) -> str:
    return _INSTEAD.get(type(part), f"this is not in the claim language, which has {_LANGUAGE}")


def suggestion(name: str, known: Collection[str]) -> str:
    """Such as " Did you mean Abs?", or nothing."""
    plain = partial(unicodedata.normalize, "NFKC")
    if alike := [other for other in known if plain(other) == plain(name)]:
        return f" Did you mean {alike[0]}, which looks alike?"
    meant = [_MEANT[name]] if _MEANT.get(name) in known else get_close_matches(name, known, n=1)
    return f" Did you mean {meant[0]}?" if meant else ""
