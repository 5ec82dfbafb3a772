"""Writes a document as HTML. A `str` is escaped wherever it is passed; `Markup` is not."""

from collections.abc import Callable, Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from theory.display.document import Marked, Part, Typeset

# Gives a marked span as HTML with links, or None if its target has no page.
Linker = Callable[[Marked], Markup | None]

STYLE = (files("theory.display") / "templates" / "document.css").read_text(encoding="utf-8")
# The other classes keep MathJax from reading a user's `$` as TeX.
_CELL = Markup('<div class="verified tex2jax_ignore mathjax_ignore"><style>{}</style>{}</div>')


def templates(package: str) -> Environment:
    loader = PackageLoader(package)
    return Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _span(span: str, link: Linker) -> str:
    if isinstance(span, Typeset):
        return Markup(span.html())
    if isinstance(span, Marked):
        return link(span) or Markup('<span class="mark {}">{}</span>').format(span.role, span)
    return span


_TEMPLATES = templates("theory.display")
_TEMPLATES.filters["span"] = _span


def html_of(parts: Iterable[Part], link: Linker = lambda span: None) -> Markup:
    return Markup(_TEMPLATES.get_template("document.html").render(parts=parts, link=link).strip())


def as_html(parts: Iterable[Part]) -> str:
    """The whole output of a notebook's cell."""
    return str(_CELL.format(Markup(STYLE), html_of(parts)))
