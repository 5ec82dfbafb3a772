"""A result as one list of parts, which `text`, `html` and `latex` each write in their own way.

A part is a line or a table. A line is made of spans, and each span is a `str`: its plain text.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from theory.display.exhibits import Table


class Typeset(str):
    """A span, title or cell that pages typeset, such as a formula. Its `mathml` has a `BREAK`
    wherever a line may end, as browsers wrap only between one `<math>` and the next."""

    BREAK = "<wbr/>"
    mathml: str
    tex: str

    def html(self) -> str:
        stretches = filter(None, self.mathml.split(self.BREAK))
        return self.BREAK.join(f'<math displaystyle="true">{part}</math>' for part in stretches)

    def latex(self) -> str:
        return rf"$\displaystyle {self.tex}$"


class Marked(str):
    """A span with a `role`, such as "name" or "refuted", or a `target` to which pages link it."""

    role: str
    target: object

    def __new__(cls, text: str, role: str = "", target: object = None) -> Self:
        marked = super().__new__(cls, text)
        marked.role, marked.target = role, target
        return marked


@dataclass(frozen=True)
class Line:
    """`lead` is the word that opens it, such as "Counterexample".

    A "step" of a proof is indented by its `depth`. A "command" is never broken, to be copied whole.
    A page may set a line out as `rows`, each with a label, that say the same as its spans.
    """

    spans: Sequence[str]
    lead: str = ""
    style: Literal["", "words", "aside", "caveat", "failure", "step", "command"] = ""
    depth: int = 0
    rows: Sequence[tuple[str, Sequence[str]]] = ()


@dataclass(frozen=True)
class Columns:
    """A table whose rows have some short cells, and then a document."""

    header: Sequence[str]
    rows: Sequence[tuple[Sequence[str], Sequence[Part]]]


# A bare `str` is a line whose spaces are kept. An empty one ends a paragraph.
Part: TypeAlias = str | Line | Table | Columns
