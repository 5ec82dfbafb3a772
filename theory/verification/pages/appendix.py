"""A run as a LaTeX fragment: statements, proofs and counterexamples, for a paper's appendix."""

import textwrap
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from theory.claims import document
from theory.claims.source import Source
from theory.display.document import Line, Marked, Part
from theory.display.latex import PREAMBLE, as_latex, latex_text
from theory.notation import trust
from theory.notation.plain import joined, spans
from theory.verification.pages.catalogue import Catalogue, terms_used

APPENDIX = "appendix.tex"

_OPENING = r"""% Written by Farsighted {version}, to \input after a \section. It needs
% {preamble}
\begingroup
\setlength{{\parindent}}{{0pt}}\setlength{{\parskip}}{{0.4ex plus 0.2ex}}
\setlength{{\rightskip}}{{0pt plus 1fil}}\lineskiplimit=2pt \lineskip=3pt
\binoppenalty=300 \relpenalty=100
"""


def appendix(index: Catalogue) -> bytes:
    """Each claim and supporting lemma is a subsection, labelled `farsighted:` and its page."""

    def label(span: Marked) -> str | None:
        address = index.address(span) if span.role == "name" else None
        return address and _label(address)

    paragraphs = []
    for title, page, parts in _subsections(index):
        paragraphs.append(rf"\subsection{{{latex_text(title)}}}\label{{{_label(page)}}}")
        paragraphs += as_latex(parts, label)
    # TeX cannot read a line of any length.
    lines = (
        textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False)
        for line in "\n\n".join(paragraphs).split("\n")
    )
    opening = _OPENING.format(version=version("farsighted"), preamble=PREAMBLE)
    return "\n".join([opening, *lines, "", "\\endgroup\n"]).encode("ascii")


def _label(page: str) -> str:
    return "farsighted:" + page.partition(".html")[0].replace("_", ":")


def _subsections(index: Catalogue) -> Iterator[tuple[str, str, Iterable[Part]]]:
    """The title of each, its page and its parts."""
    for section, results in index.sections.items():
        if isinstance(section, Source) and (terms := terms_used(results)):
            meanings = [Line([": ".join(entry)]) for entry in terms.items()]
            yield f"{section}: notation", index.sources[section], meanings
        for result in results:
            claim, proofs = result.claim, document.proofs(result.verdict)
            parts = document.heading(result), *document.finding(result), *proofs
            yield claim.title or claim.id, index.names[claim], parts
    for lemma, page in index.supporting.items():
        title, words = index.described(lemma)
        yield title, page, [Line([words]), *document.proof(index.theorems[lemma], "Lemma")]
    if used := {name for theorem in index.theorems.values() for name in theorem.axioms}:
        axioms = [Line(["Each axiom is taken to hold wherever its terms are defined."])]
        for name, clauses in trust.axiom_clauses().items():
            if name in used:
                axioms.append(Line([*spans(joined(clauses, "; ")), "."], f"Axiom {name}"))
        yield "Axioms", "axioms", axioms
