"""A run as linked HTML pages. `farsighted report` and the Sphinx site only frame them differently.

The templates escape everything, so ids, statements and names stay text.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from jinja2 import Environment
from markupsafe import Markup

from theory.claims import document
from theory.claims.claim import verify_command
from theory.claims.run import Verification
from theory.display import html
from theory.display.document import Line
from theory.display.exhibits import Plot, Table
from theory.notation import plain, trust
from theory.verification.pages import catalogue, statuses
from theory.verification.pages.appendix import APPENDIX, appendix

if TYPE_CHECKING:
    from theory.coq.result import CoqCheck

STYLESHEET = "farsighted.css"
# Our templates escape all text, so that this pattern meets only tags of our own.
_HEADING = re.compile(r'<h2(?: id="([^"]*)")?>(.*?)</h2>', re.DOTALL)


@dataclass(frozen=True)
class Page:
    """`body` has no main heading. A `listed` page belongs in the navigation. `headings` has the
    title of each section, by its anchor."""

    name: str
    title: str
    body: Markup
    listed: bool
    headings: Mapping[str, str]

    def contents(self) -> Markup:
        items = (Markup('<li><a href="#{}">{}</a></li>').format(*x) for x in self.headings.items())
        return Markup("<ul>{}</ul>").format(Markup().join(items))


@dataclass(frozen=True)
class Site:
    """Pages and the files that they refer to, all for one folder."""

    pages: tuple[Page, ...]
    assets: dict[str, bytes]


def render(
    verification: Verification,
    manual: Mapping[str, str] | None = None,
    coq: "CoqCheck | None" = None,
) -> Site:
    """`manual` maps the name of a source to the address of its page in a manual.

    With `coq`, the pages show what Coq said, and its project lies beside them.
    """
    index, package = catalogue.Catalogue(verification), files("theory.verification.pages")
    assets = {font.name: font.read_bytes() for font in (package / "fonts").iterdir()}
    assets[STYLESHEET] = html.STYLE.encode() + (package / "templates" / STYLESHEET).read_bytes()
    assets[APPENDIX] = appendix(index)
    assets |= {} if coq is None else coq.files
    write = partial(html.html_of, link=index.link)
    templates = _templates(assets, index=index, verification=verification, write=write, coq=coq)

    def page(template: str, name: str, title: str, **values: Any) -> Page:
        headings: dict[str, str] = {}

        def anchored(found: re.Match[str]) -> str:
            anchor = found[1] or f"section-{len(headings) + 1}"
            headings[anchor] = Markup(found[2]).striptags()
            return f'<h2 id="{anchor}">{found[2]}</h2>'

        body = _HEADING.sub(anchored, templates.get_template(f"{template}.html").render(values))
        return Page(name, title, Markup(body), name == template, headings)

    pages = [page("index", "index", "Verdicts")]
    if refuted := [result for result in verification if result.is_refuted]:
        pages.append(page("errata", "errata", "Errata: refuted statements", results=refuted))
    if shown := [result for result in verification if result.verdict.exhibits]:
        pages.append(page("exhibits", "exhibits", "Tables and figures", results=shown))
    if index.theorems:
        pages.append(page("graph", "graph", "Dependencies"))
    pages.append(page("axioms", "axioms", "Axioms and rules"))
    for source, name in index.sources.items():
        picture = ""
        if image := source.image():
            picture = name + image[0]
            assets[picture] = image[1]
        about = {"source": source, "picture": picture, "manual": (manual or {}).get(source.name)}
        pages.append(page("source", name, str(source), results=index.sections[source], **about))
    for claim, name in index.names.items():
        pages.append(page("claim", name, claim.title or claim.id, result=index.results[claim]))
    for lemma, name in index.supporting.items():
        title, words = index.described(lemma)
        pages.append(page("lemma", name, title, theorem=index.theorems[lemma], words=words))
    return Site(tuple(pages), assets)


def standalone(site: Site) -> dict[str, bytes]:
    """Every file of a site that stands on its own."""
    frame = _templates({}, stylesheet=STYLESHEET).get_template("frame.html")
    listed = [page for page in site.pages if page.listed]
    return site.assets | {
        f"{page.name}.html": frame.render(page=page, listed=listed).encode(errors="replace")
        for page in site.pages
    }


def fragment(exhibits: Sequence[Table | Plot]) -> tuple[str, dict[str, bytes]]:
    """Tables and plots for some other page, and the images to put beside that page."""
    images: dict[str, bytes] = {}
    parts: Any = _templates(images, write=html.html_of).get_template("parts.html").module
    return parts.exhibits(exhibits), images


def _templates(assets: dict[str, bytes], **values: Any) -> Environment:
    """Each plot that a template shows is added to the `assets`."""
    names: dict[int, str] = {}  # by `id`, as a plot's data need not be hashable

    def image(plot: Plot) -> str:
        from theory.display import plots

        if id(plot) not in names:
            svg = plots.figure_bytes(plots.draw(plot), "svg")
            names[id(plot)] = f"plot-{sha256(svg).hexdigest()[:12]}.svg"
            assets[names[id(plot)]] = svg
        return names[id(plot)]

    templates = html.templates("theory.verification.pages")
    templates.filters.update(status=statuses.status, image=image)
    templates.tests.update(table=lambda exhibit: isinstance(exhibit, Table))
    templates.globals.update(catalogue=catalogue, document=document, plain=plain, trust=trust)
    templates.globals.update(
        values, statuses=statuses, Line=Line, command=verify_command, version=version("farsighted")
    )
    return templates
