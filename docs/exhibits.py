"""The directive `exhibits NAME`: the tables and plots of a recorded study or of a claim.

They are made when the site is built, so the manual holds no copy that could fall behind.
"""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

import theory
from theory.display.exhibits import Plot, Table
from theory.studies import results
from theory.verification.pages.render import fragment


def _exhibits_of(name: str) -> Sequence[Table | Plot]:
    if name in results.STUDIES:
        result = theory.study(name, recorded=True)
        return [*results.tables(result), *results.plots(result)]
    (found,) = (result for result in theory.verify(name).results if result.claim.id == name)
    return found.verdict.exhibits


class Exhibits(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (name,) = self.arguments
        self.env.note_reread()  # Sphinx cannot see that a record or a check has changed.
        body, images = fragment(_exhibits_of(name))
        folder = Path(self.config.exhibits_folder, posixpath.dirname(self.env.docname))
        folder.mkdir(parents=True, exist_ok=True)
        for file_name, content in images.items():
            (folder / file_name).write_bytes(content)
        return [nodes.raw("", f'<div class="verified">{body}</div>', format="html")]


def setup(app: Sphinx) -> None:
    app.add_config_value("exhibits_folder", str(app.outdir), "env")
    app.add_directive("exhibits", Exhibits)
