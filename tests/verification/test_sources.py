"""Kinds of refuted claims, titles, and the pages of sources."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from theory import Evidence, Outcome, Source, Verdict, claim, ledger, verify
from theory.claims.claim import Kind
from theory.errors import InputError
from theory.verification.pages.render import render

NOTES = Source(
    "notes",
    title="Notes <on> horizons",
    citation="Chapter <3>",
    setting="A <setting>.",
    main=["notes/eq1"],
    notation={"H": "The horizon of <γ>.", "γ": "The discount.", "Z": "Unused.", "(7)": "A rule."},
    picture=lambda: '<svg xmlns="http://www.w3.org/2000/svg"/>',
)


def stated(id, outcome="holds", *, statement="So it is.", **options):
    def check():
        return Verdict(Outcome(outcome), Evidence.EXACT, "Checked.")

    return claim(id, statement=statement, check=check, **{"expected": outcome, **options})


def pages_of(*claims, **options):
    return {page.name: page for page in render(verify(claims), **options).pages}


def test_only_errors_are_counted_as_errors():
    kinds = ["error", "misprint", "misprint", "reading", "pitfall", None]
    claims = [stated(f"c{place}", "refuted", kind=kind) for place, kind in enumerate(kinds)]
    verification = verify(claims)
    counts = "1 error, 2 likely misprints, 1 reading of ours, 1 known pitfall, 1 of no stated kind"
    assert counts in " ".join(str(verification).split())
    assert [one["kind"] for one in verification.to_dict()["claims"]] == kinds
    assert "Kind: likely misprint" in str(verification["c1"])
    assert "known pitfall" in verification._repr_html_()
    pages = pages_of(*claims)
    assert counts in pages["index"].body
    cards = re.findall(r'class="card (\w+)"', pages["errata"].body)
    assert cards == [*kinds[:-1], "refuted"]


def test_a_kind_is_not_shown_unless_the_run_refutes_the_claim():
    wronged = stated("wronged", "holds", expected="refuted", kind="error")
    verification = verify(wronged)
    assert verification["wronged"].to_dict()["kind"] is None
    assert "Kind:" not in str(verification)
    assert not any("badge error" in page.body for page in pages_of(wronged).values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "refuted", "kind": "typo"}, "`kind` must be one of error, misprint"),
        ({"kind": "error"}, "`kind` is for a claim with"),
        ({"title": 3}, "`title` must be words"),
    ],
)
def test_bad_descriptions_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        stated("bad", **options)


@pytest.mark.parametrize(
    "options",
    [{"title": 3}, {"notation": ["H"]}, {"main": "a"}, {"picture": "a.pdf"}, {"picture": "no.png"}],
)
def test_bad_sources_are_refused(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        Source("notes", **options)


def test_a_picture_file_is_copied(tmp_path):
    (tmp_path / "model.png").write_bytes(b"picture")
    source = Source("notes", picture=tmp_path / "model.png")
    assert render(verify(stated("one", source=source))).assets["source-notes.png"] == b"picture"


def test_a_source_has_a_page_and_its_claims_link_to_what_they_name():
    first = stated("notes/eq1", title="Equation (1): first", source=NOTES, note="It is fragile.")
    other = stated("other/eq2", title="Equation (2): elsewhere")
    words = "H <b> follows from (1), (2), (7) and other/eq2, but not from F(1) or other/eq9."
    second = stated("notes/eq3", statement=words, source=NOTES)
    pages = pages_of(first, second, other, manual={"notes": "../notes.html"})

    source = pages["source-notes"]
    assert source.title == "Notes <on> horizons"
    for part in ("Chapter &lt;3&gt;", "A &lt;setting&gt;", "source-notes.svg", "../notes.html"):
        assert part in source.body
    assert "other/eq2</span>" not in source.body
    assert "../notes.html" not in pages_of(first)["source-notes"].body

    card = pages["claim-notes-eq3"].body.partition("</div>")[0]
    assert re.findall('<a class="" href="([^"]+)">([^<]+)</a>', card) == [
        ("claim-notes-eq1.html", "(1)"),
        ("claim-other-eq2.html", "other/eq2"),
    ]
    assert "H &lt;b&gt; follows" in card
    assert re.findall("<dt>(.*?)</dt>", pages["claim-notes-eq3"].body) == ["H", "γ", "(7)"]

    assert pages["claim-notes-eq1"].title == "Equation (1): first"
    assert pages["claim-notes-eq3"].title == "notes/eq3"
    for name in ("index", "source-notes", "claim-notes-eq1"):
        assert "It is fragile." in pages[name].body
    found = pages["index"].body.partition("What the badges mean")[0]
    assert "claim-notes-eq1.html" in found
    assert "claim-notes-eq3.html" not in found


def test_the_ledger_is_titled_and_fair():
    claims = ledger.find()
    assert len({one.title for one in claims if one.title}) == len(claims)
    assert all(one.id.startswith(f"{one.origin.name}/") for one in claims)
    refuted = [one for one in claims if one.expected == "refuted"]
    kinds = Counter((one.origin.name, one.kind) for one in refuted if one.kind != "pitfall")
    assert kinds == {
        ("lin2022", "error"): 3,
        ("lin2022", "misprint"): 3,
        ("lin2022", "reading"): 1,
        ("wan2019", "reading"): 3,
    }
    assert all("text extraction" in one.note for one in refuted if one.kind is Kind.MISPRINT)
    for source in {one.origin for one in claims}:
        assert source.setting
        assert set(source.main) <= {one.id for one in claims}
        assert ElementTree.fromstring(source.image()[1]).tag.endswith("svg")
