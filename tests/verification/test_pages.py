import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sympy import Function, Symbol

from tests import warm
from tests.notation.printed import mathml
from tests.verification.reports import Document, made_up, report
from theory import InputError, verify, write_report
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display import plots
from theory.display.exhibits import Curve, Plot, Table
from theory.files import atomic_write
from theory.notation.trust import beneath
from theory.proof.language import Statement
from theory.search.library import DESCRIPTIONS, GENERAL_LEMMAS
from theory.verification import folders

AWKWARD = r"<blink>a&amp;b</blink> $\oops$ {{7*7}}"


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


def farsighted(*arguments, cwd):
    return warm.run("farsighted", *arguments, cwd=cwd)


@pytest.mark.deep
def test_every_link_resolves_and_every_cited_lemma_is_shown(tmp_path):
    verification = verify("lin2022/eq26", "lin2022/eq30", "lin2022/sec6.2-unbounded-gain")
    write_report(verification, tmp_path)
    pages = {path.name: Document(path) for path in tmp_path.glob("*.html")}
    doi = "https://doi.org/10.23919/JSEE.2022.000040"
    assert doi in pages["source-lin2022.html"].values("href")
    for own, page in pages.items():
        for link in set(page.values("href", "src")) - {doi}:
            name, _, anchor = link.partition("#")
            name = name or own
            assert (tmp_path / name).is_file()
            assert not anchor or anchor in pages[name].values("id")
    theorems = beneath(one for result in verification.results for one in result.verdict.theorems)
    assert len(theorems) > 6
    proofs = [page.text for name, page in pages.items() if name.startswith(("claim", "lemma"))]
    assert sum(text.count("∎") for text in proofs) >= len(theorems)
    assert "γ = 4/5" in pages["errata.html"].text
    assert "lin2022/eq26: sign-of-gain" in pages["graph.html"].values("aria-label")
    near_zero = pages["lemma-f-near-zero.html"].text
    assert "F near 0" in near_zero
    assert "F(γ) is above −1/R" in near_zero
    opposite = pages["claim-lin2022-sec6-2-unbounded-gain.html"]
    assert "Proved instead" in opposite.text
    assert next(x for x in opposite.values("class") if "badge" in x) == "badge error"


@pytest.mark.parametrize(
    ("outcome", "evidence", "badge"),
    [(Outcome.HOLDS, evidence, evidence) for evidence in Evidence]
    + [(outcome, Evidence.PROVED, outcome) for outcome in Outcome if outcome != "holds"],
)
def test_the_badge_follows_the_verdict(tmp_path, outcome, evidence, badge):
    report(tmp_path, made_up("a", Verdict(outcome, evidence, "")))
    page = Document(tmp_path / "claim-a.html")
    assert [name for name in page.values("class") if "badge" in name] == [f"badge {badge}"]
    assert ("expected: holds" in page.text) == (outcome != "holds")


def test_a_correction_lists_all_that_it_corrects(tmp_path):
    mended, false = made_up("mended"), Verdict(Outcome.REFUTED, Evidence.EXACT, "")
    report(tmp_path, *(made_up(id, false, correction=mended) for id in "ab"))
    links = Document(tmp_path / "claim-mended.html").values("href")
    assert {"claim-a.html", "claim-b.html"} <= set(links)


def test_a_counterexample_is_typeset(tmp_path):
    write_report(verify("classics/pitfall-lower-discount-loss"), tmp_path)
    for name in ("errata", "claim-classics-pitfall-lower-discount-loss"):
        text = Document(tmp_path / f"{name}.html").text
        assert "the left side is" in text
        assert not {"^", "_"} & set(text.partition("Counterexample")[2])


def test_each_general_lemma_has_a_title_and_words():
    assert DESCRIPTIONS.keys() == {lemma.name for lemma in GENERAL_LEMMAS}


def test_text_stays_text(tmp_path):
    exhibits = (
        Table(AWKWARD, (AWKWARD,), ((AWKWARD,),)),
        Plot(AWKWARD, AWKWARD, AWKWARD, (Curve(AWKWARD, (0, 1), (1, 2)),), log_y=True),
    )
    verdict = Verdict(Outcome.REFUTED, Evidence.EXACT, AWKWARD, {AWKWARD: AWKWARD}, exhibits)
    formal = (Statement((), Function(AWKWARD)(Symbol(AWKWARD)) > Symbol("x_" + AWKWARD)),)
    report(tmp_path, made_up(AWKWARD, verdict, statement=AWKWARD, note=AWKWARD, formal=formal))
    for path in tmp_path.glob("*.html"):
        page = Document(path)
        assert "blink" not in [tag for tag, _ in page.tags]
        assert AWKWARD in page.text or path.name == "axioms.html"


def test_formulas_keep_their_structure():
    g, n = Symbol("gamma_0", real=True), Symbol("n", integer=True)
    tree = ElementTree.fromstring(f"<p>{mathml(1 / (1 - g) <= n**2)}</p>")
    assert ["".join(part.itertext()) for part in tree.find(".//mfrac")] == ["1", "1−γ0"]
    assert ["".join(part.itertext()) for part in tree.find(".//msup")] == ["n", "2"]
    assert "".join(tree.itertext()) == "11−γ0≤n2"


def test_only_brackets_around_something_tall_stretch():
    f, x = Function("f"), Symbol("x")
    assert 'stretchy="true"' not in mathml(f(x))
    assert 'stretchy="true"' in mathml(f(1 / x))


def test_any_ids_get_pages_of_their_own_inside_the_folder(tmp_path):
    ids = ["a", "A", "a/", "../a", "a_2", "index", "γ", "λ", "x" * 400, "x" * 401]
    report(tmp_path / "out", *map(made_up, ids))
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len({path.name.lower() for path in tmp_path.glob("out/claim*.html")}) == len(ids)


def test_a_second_run_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.html").write_text("mine")
    report(tmp_path, made_up("old"), made_up("edited"))
    (tmp_path / "claim-edited.html").write_text("mine too")
    report(tmp_path, made_up("new"))
    assert (tmp_path / "notes.html").read_text() == "mine"
    assert (tmp_path / "claim-edited.html").read_text() == "mine too"
    assert not (tmp_path / "claim-old.html").exists()
    assert "claim-new.html" in Document(tmp_path / "index.html").values("href")


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("name", ["index.html", "claim-a.html", folders.PAGES.record])
def test_a_file_in_the_way_stops_everything(tmp_path, name, earlier_run):
    if earlier_run:
        report(tmp_path, made_up("a"))
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        report(tmp_path, made_up("a"), made_up("b"))
    assert contents(tmp_path) == before


def test_a_run_can_follow_an_interrupted_one(tmp_path, monkeypatch):
    report(tmp_path, made_up("a"))
    write = folders.write_bytes

    def interrupt(path, content):
        if path.name == "claim-a.html":
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(folders, "write_bytes", interrupt)
        with pytest.raises(KeyboardInterrupt):
            report(tmp_path, made_up("a", statement="Second."))
    report(tmp_path, made_up("a", statement="Third."))
    assert "Third." in Document(tmp_path / "claim-a.html").text


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half():
        with atomic_write(tmp_path / "data") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "data").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert contents(tmp_path) == {"data": b"old"}


def test_save_figure(tmp_path):
    figure = plots.draw(Plot("", "x", "y", (Curve("_line", (0, 1), (1, 2)),)))
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_line"]
    plots.saved(figure, tmp_path / "plot.PNG")
    assert contents(tmp_path)["plot.PNG"].startswith(b"\x89PNG")
    for name, cause in [("plot.py", "end the name in"), ("missing/plot.svg", "cannot write")]:
        with pytest.raises(InputError, match=cause):
            plots.saved(figure, tmp_path / name)


def test_the_recheck_command_of_a_file_runs(tmp_path):
    (tmp_path / "Jo's claims.py").write_text(
        "from sympy import Symbol\nfrom theory import claim\ng = Symbol('g', real=True)\n"
        "a = claim('true', given=[g > 0, g < 1], then=g**2 < g)\n"
        "b = claim('false', given=[g > 0, g < 1], then=g**2 > g)\n"
    )
    done = farsighted("report", "Jo's claims.py", "--out", "out", "--json", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["index"] == str(Path("out/index.html"))
    command = Document(tmp_path / "out/claim-true.html").text.strip().splitlines()[-1]
    assert str(tmp_path) not in command
    again = farsighted(*shlex.split(command)[1:], "--json", cwd=tmp_path)
    assert [claim["id"] for claim in json.loads(again.stdout)["claims"]] == ["true"]
    refused = farsighted("report", "--out", "Jo's claims.py", cwd=tmp_path)
    assert refused.returncode == 2
    assert "cannot write a report in Jo's claims.py" in refused.stderr


def test_the_command_names_a_claim_that_fails(tmp_path):
    (tmp_path / "claims.py").write_text(
        "from sympy import Symbol\nfrom theory import claim\ng = Symbol('g', real=True)\n"
        "claim('grows', given=[g > 0, g < 1], then=g**2 > g)\n"
    )
    done = farsighted("report", "claims.py", "--out", "out", cwd=tmp_path)
    assert "grows: expected holds, found refuted" in done.stdout.splitlines()
