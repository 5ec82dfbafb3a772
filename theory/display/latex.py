"""Writes a document for pdfLaTeX. What is written is ASCII, and text never becomes a command."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from theory.display.document import Line, Marked, Part, Typeset
from theory.display.exhibits import Table

PREAMBLE = r"\usepackage[T1]{fontenc} \usepackage{lmodern,amsmath,amssymb,graphicx}"

# pylatexenc would write the quotes and the primes as closing quotation marks.
_OWN = {
    '"': r"\textquotedbl",
    "`": r"\textasciigrave",
    "|": r"\textbar",
    "✗": r"\ensuremath{\times}",
    "′": r"\ensuremath{'}",
    "″": r"\ensuremath{''}",
    "‴": r"\ensuremath{'''}",
}
# pylatexenc has commands for these, but the packages of the preamble lack them.
_NOT_IN_OUR_FONTS = re.compile(
    "[ŉƕƞəɛɸʔʞΐϒ\u0400-\u04ff\u2060⅓-⅞↜↝⇅⇵∟∯∰∱∻∾≆≋≌≙≛≸≹⊧⊨⊫⊶⊷⊹⊾⋘⋙⋨⋰⌆⌕♩♭♮♯⨏⨖"
    "ℊℯℴ\U0001d4b6-\U0001d4cf\U0001d4ea-\U0001d503\U0001d552-\U0001d56b\U0001d7d8-\U0001d7e1]"
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_LONGEST_WORD = 24
_LONGEST_CELL = 28
_ROWS_AT_ONCE = 24
_DEEPEST_INDENT = 6


def as_latex(parts: Iterable[Part], label: Callable[[Marked], str | None]) -> Iterator[str]:
    """Paragraphs. `label` gives that of a marked span's target, if the paper has one."""
    for part in parts:
        if isinstance(part, Table):
            yield latex_table(part)
        elif isinstance(part, Line):
            text = rf"\textbf{{{latex_text(part.lead)}:}} " if part.lead else ""
            for span in part.spans:
                place = label(span) if isinstance(span, Marked) else None
                text += _span(span) + (rf"~(\ref{{{place}}})" if place else "")
            if part.style == "step":
                margin = 1 + min(part.depth, _DEEPEST_INDENT)
                text = rf"{{\leftskip={margin}em \hangindent=1.5em {text}\par}}"
            yield rf"{{\small {text}\par}}" if part.style == "aside" else text


def _span(span: str) -> str:
    if isinstance(span, Marked) and span.role == "name":
        return rf"\textsf{{{latex_text(span)}}}"
    return span.latex() if isinstance(span, Typeset) else latex_text(str(span))


@cache
def _character(character: str) -> str:
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    command = _OWN.get(character) or get_builtin_uni2latex_dict().get(ord(character))
    if command and not (_NOT_IN_OUR_FONTS.match(character) or unicodedata.combining(character)):
        return "{" + command.replace(r"\mathscr", r"\mathcal") + "}"
    if " " <= character <= "~":
        return character
    kind, _, code = unicodedata.decomposition(character).partition(" ")
    if kind in _SCRIPTS:
        return f"{_SCRIPTS[kind]}{{{latex_text(''.join(chr(int(x, 16)) for x in code.split()))}}}"
    return rf"\mbox{{[U+{ord(character):04X}]}}\allowbreak{{}}"


def latex_text(text: str) -> str:
    """The text as one paragraph. A character that the fonts lack is shown as [U+0416]."""
    words = re.split(r"[ \t\r\n]+", unicodedata.normalize("NFC", text))
    return _LIGATURE.sub(r"\1{}", " ".join(map(_word, words)))


def _word(word: str) -> str:
    # A long word breaks only if it must. At the space, a long line of the file can be folded.
    letters = re.findall(f".[{''.join(_ACCENTS)}]?", word, re.DOTALL)
    return (r"\penalty5000 " if len(word) > _LONGEST_WORD else "").join(map(_letter, letters))


def _letter(letter: str) -> str:
    """A character, and perhaps an accent that Unicode cannot join with it."""
    base = _character(letter[0])
    return rf"\ensuremath{{\{_ACCENTS[letter[1]]}{{\text{{{base}}}}}}}" if letter[1:] else base


def latex_table(table: Table) -> str:
    """The table in pieces that fit a page. `longtable` would fail in a paper of two columns."""
    header, rows = table.header, table.rows
    columns = "".join(
        "p{12em}" if max(len(str(cell)) for cell in column) > _LONGEST_CELL else "l"
        for column in zip(header, *rows, strict=False)
    )

    def row(cells: Iterable[str]) -> str:
        # In braces, a first [ or * is not taken for an option of the \\ before it.
        return " & ".join(f"{{{_span(cell)}}}" for cell in cells) + r" \\"

    lines = [rf"\par\smallskip\noindent\textit{{{_span(table.title)}}}\par\nopagebreak"]
    for start in range(0, len(rows) or 1, _ROWS_AT_ONCE):
        lines += [
            r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}\hline",
            row(header) + r"\hline",
            *map(row, rows[start : start + _ROWS_AT_ONCE]),
            r"\hline\end{tabular}}\par\smallskip",
        ]
    return "\n".join(lines)
