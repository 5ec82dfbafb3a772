"""Finding one's way: contents, ways back, the lit graph, the font, and the Sphinx site's search."""

import json
import re
import shutil
import subprocess
import sys
from itertools import combinations
from types import SimpleNamespace

import pytest
import sympy
from fontTools.ttLib.woff2 import WOFF2DirectoryEntry, woff2DirectorySize
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import require
from tests.verification.reports import ROOT, Document, made_up, report
from theory.claims.run import Result, Verification
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.proof.language import Lemma, Statement
from theory.verification.pages.render import render

# Runs the built site's own scripts, with stand-ins for the page that they would draw on.
SEARCH = """
const fs = require("fs"), vm = require("vm");
const site = vm.createContext({
  document: {getElementById() {}}, _ready() {}, _: (text) => text,
  SPHINX_HIGHLIGHT_ENABLED: false, queries: process.argv.slice(1),
});
vm.runInContext("window = globalThis", site);
for (const script of ["_static/language_data.js", "_static/searchtools.js", "searchindex.js"])
  vm.runInContext(fs.readFileSync(script, "utf8"), site);
const first = "queries.map((q) => Search._performSearch(...Search._parseQuery(q)).pop()?.[0])";
console.log(JSON.stringify(vm.runInContext(first, site)));
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    pytest.importorskip("sphinx", reason="needs the docs extra: pip install -e '.[docs]'")
    source, out = tmp_path_factory.mktemp("site") / "docs", tmp_path_factory.mktemp("out")
    shutil.copytree(ROOT / "docs", source, ignore=shutil.ignore_patterns("_build", "verified"))
    few = ",".join(f"lin2022/{name}" for name in ("eq04", "eq30", "eq44", "eq14", "fig3", "table4"))
    few += ",classics/greedy-loss,classics/pitfall-greedy-loss-q"
    command = [sys.executable, "-m", "sphinx", "-W", "-q", "-D", f"ledger_prefixes={few}"]
    done = subprocess.run([*command, source, out], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return out


@pytest.mark.deep
def test_the_site_builds_without_warnings_and_loads_nothing_remote(out):
    assert "verified/index.html" in Document(out / "index.html").values("href")
    api = Document(out / "reference/api.html")
    assert {"theory.write_report", "sim.learn"} <= set(api.values("id"))
    assert "γ = 4/5" in Document(out / "verified/errata.html").text
    for path in out.rglob("*.html"):
        page = Document(path)
        styles = [tag["href"] for _, tag in page.tags if tag.get("rel") == "stylesheet"]
        for link in page.values("src") + styles:
            assert (path.parent / link.partition("?")[0]).is_file(), link


@pytest.mark.deep
def test_a_claim_is_found_first_by_its_number_or_its_name(out):
    require("node")
    wanted = dict.fromkeys(["eq 44", "eq44", "equation 44", "Eq. (44)", "lin2022/eq44"], "eq44")
    wanted |= {"Table 4": "table4", "figure 3": "fig3", "eq 4": "eq04-vs-table4"}
    wanted |= {"eq 30": "eq30", "eq 30 corrected": "eq30-corrected", "eq 13": "eq14"}
    wanted = {query: f"claim-lin2022-{name}" for query, name in wanted.items()}
    wanted |= {"greedy loss": "claim-classics-greedy-loss", "errata": "errata"}
    wanted |= {"eq 39": "source-lin2022"}
    done = subprocess.run(["node", "-e", SEARCH, *wanted], cwd=out, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [f"verified/{page}" for page in wanted.values()]


@pytest.mark.deep
def test_the_search_can_quote_and_mark_a_page(out):
    page = Document(out / "verified/claim-lin2022-eq44.html")
    assert [tag for tag, values in page.tags if values.get("id") == "index-0"] == ["div"]
    text = (out / "verified/graph.html").read_text(encoding="utf-8")
    graphs = re.findall('<svg class="graph".*?</svg>', text, re.DOTALL)
    assert graphs
    assert not any("<style" in svg or "<title" in svg for svg in graphs)


@pytest.mark.deep
def test_the_sidebar_has_a_claims_headings_and_the_page_a_way_back(out):
    page = (out / "verified/claim-lin2022-eq44.html").read_text(encoding="utf-8")
    assert 'href="#theorem-1"' in page.partition('class="toc-tree"')[2]
    way_back = page.partition('class="way-back"')[2].partition("</nav>")[0]
    assert 'href="index.html"' in way_back
    assert 'href="source-lin2022.html"' in way_back


def test_only_a_long_page_has_contents(tmp_path):
    report(tmp_path, made_up("a/short"), made_up("b/long", statement="Many words. " * 300))
    assert "contents" not in Document(tmp_path / "claim-a-short.html").values("class")
    front = Document(tmp_path / "index.html")
    assert "contents" in front.values("class")
    anchors = {link[1:] for link in front.values("href") if link.startswith("#")}
    assert len(anchors) == 4
    assert anchors <= set(front.values("id"))


def test_the_font_comes_with_its_table_for_mathematics_and_its_licence(tmp_path):
    report(tmp_path, made_up("a"))
    assert 'url("latinmodern-math.woff2")' in (tmp_path / "farsighted.css").read_text("utf-8")
    assert "GUST Font License" in (tmp_path / "latinmodern-math-LICENSE.txt").read_text("utf-8")
    tables = []
    with (tmp_path / "latinmodern-math.woff2").open("rb") as font:
        for _ in range(int.from_bytes(font.read(woff2DirectorySize)[12:14])):
            (entry := WOFF2DirectoryEntry()).fromFile(font)
            tables.append(entry.tag)
    assert "MATH" in tables


@settings(max_examples=5, deadline=None)
@given(st.sets(st.sampled_from(list(combinations(range(7), 2))), min_size=1))
def test_a_box_stands_below_what_it_cites_and_lights_just_what_it_rests_on(edges):
    theorems = []
    for j in range(7):
        lemma = Lemma(str(j), Statement((), sympy.true), {})
        uses = tuple(theorems[i] for i in range(j) if (i, j) in edges)
        theorems.append(SimpleNamespace(lemma=lemma, uses=uses, axioms=()))
    verdict = Verdict(Outcome.HOLDS, Evidence.PROVED, "", theorems=tuple(theorems))
    pages = render(Verification((Result(made_up("a"), verdict, 0),))).pages
    body = next(page.body for page in pages if page.name == "graph")
    numbers = [int(label) for label in re.findall(r'aria-label="a: (\d)"', body)]

    def rests_on(j):
        return {j}.union(*(rests_on(i) for i in range(j) if (i, j) in edges))

    arcs = re.findall(r'<path class="row-(\d)" d="M\d+ (\d+)C', body)
    drawn = [(int(start) // 28, int(row)) for row, start in arcs]
    assert all(cited < row for cited, row in drawn)
    assert {(numbers[cited], numbers[row]) for cited, row in drawn} == edges
    lit = re.findall(r"focus-visible\)\) :is\((.*?)\)", body)
    for number, rows in zip(numbers, lit, strict=True):
        assert {numbers[int(row)] for row in re.findall(r"\d", rows)} == rests_on(number)
