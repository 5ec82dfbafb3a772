"""The Sphinx site. Each build runs the ledger and generates `verified/` from that run."""

import re
import shutil
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util import logging

import theory
from theory.claims.document import surprise_text
from theory.coq.result import rechecked
from theory.verification.pages.catalogue import Catalogue
from theory.verification.pages.render import STYLESHEET, Page, render

sys.path.append(str(Path(__file__).parent))  # for the modules beside this one

from search_names import search_names

project = html_title = "Farsighted"
release = installed_version("farsighted")
extensions = ["myst_parser", "sphinx.ext.autodoc", "exhibits"]
exclude_patterns = ["_build"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_mock_imports = ["jax", "optax", "stable_baselines3", "torch"]  # large optional extras
autodoc_typehints_format = "short"
python_maximum_signature_line_length = 80

html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_use_index = False  # Its entries are there for the search.

GENERATED = "verified"
# Where the manual says more about each source of claims.
MANUAL = {
    "lin2022": "findings/lin2022",
    "wan2019": "findings/wan2019",
    "classics": "how-to/every-mdp",
    "lemma": "findings/lin2022",
    "learner": "explanation/learner",
    "regions": "how-to/regions",
}

log = logging.getLogger(__name__)
_pages: dict[str, Page] = {}


def _source(page: Page, names: list[str]) -> str:
    """The index's anchor goes on the container, since the search quotes the text at an anchor."""
    title = re.sub(r"([^\w ]|_)", r"\\\1", page.title)
    entries = "".join(f"   ! {name}\n" for name in names)
    index = f".. index::\n{entries}\n" if names else ""
    return (
        f"{'' if page.listed else ':orphan:'}\n\n{title}\n{'=' * 2 * len(title)}\n\n{index}"
        f".. container:: verified\n\n   .. raw:: html\n      :file: {page.name}.html\n"
    )


def _generate(app: Sphinx) -> None:
    log.info("running the ledger")
    if app.config.ledger_prefixes:  # The manual also links to claims that this build leaves out.
        app.config.nitpick_ignore_regex = [("myst", rf"(.*/)?{GENERATED}/.*")]
    verification = theory.verify(*app.config.ledger_prefixes)
    for result in verification.surprises:
        log.warning("%s", surprise_text(result))
    coq = rechecked(verification) if app.config.run_coq else None
    for problem in () if coq is None else coq.problems:
        log.warning("%s", problem)
    site = render(verification, {name: f"../{page}.html" for name, page in MANUAL.items()}, coq)
    names = search_names(Catalogue(verification))
    sources, output = Path(app.srcdir, GENERATED), Path(app.outdir, GENERATED)
    for folder in (sources, output):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for page in site.pages:
        _pages[f"{GENERATED}/{page.name}"] = page
        source = _source(page, names.get(page.name, []))
        (sources / f"{page.name}.rst").write_text(source, encoding="utf-8")
        (sources / f"{page.name}.html").write_text(page.body, encoding="utf-8")
    for name, content in site.assets.items():
        (output / name).write_bytes(content)
    app.add_css_file(f"../{GENERATED}/{STYLESHEET}")


def _navigation(app: Sphinx, name: str, template: str, context: dict, doctree) -> None:
    """Sphinx sees no headings in raw HTML, so a generated page brings its own contents."""
    if page := _pages.get(name):
        context["toc"] = f'<ul><li><a href="#"></a>{page.contents()}</li></ul>'
        context["furo_hide_toc"] = not page.headings


def _plain_docstring(app: Sphinx, what, name, obj, options, lines: list[str]) -> None:
    """Outside backticks, | and * in our docstrings are mathematics, and not markup."""
    escaped = re.sub(r"(`[^`]*`)|[|*]", lambda found: found[1] or "\\" + found[0], "\n".join(lines))
    lines[:] = escaped.split("\n")


def setup(app: Sphinx) -> None:
    app.add_config_value("ledger_prefixes", [], "env")
    app.add_config_value("run_coq", False, "env")
    app.connect("builder-inited", _generate)
    app.connect("html-page-context", _navigation, priority=600)  # after the theme
    app.connect("autodoc-process-docstring", _plain_docstring)
