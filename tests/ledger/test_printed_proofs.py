"""How the ledger's proofs and counterexamples read."""

import re
from itertools import pairwise
from unicodedata import normalize
from xml.etree import ElementTree

import pytest

from tests.notation.printed import steps_of
from theory import ledger, verify
from theory.notation.formula import Formula
from theory.notation.plain import TRUSTED, statement_line
from theory.notation.trust import beneath

# The fixed notation for MDPs and for numbers, and the words that come before a new name.
NOTATION = {*"VQATPIrade𝔼𝒯π∞′″‴", "sup", "inf", "span", "max", "min", "greedy", "TV", "raw"}
NOTATION |= {"log", "exp", "lim", "mix", "tilt", "step", "Dob"}
INTRODUCING = ("Write ", "Here ", "Take ", "Let ", "By induction on ", " as ", ", some ")
INTRODUCING += ("the state ", " and action ", " loses from ")


@pytest.mark.deep
@pytest.mark.parametrize("claim", [c for c in ledger.find() if c.formal], ids=lambda c: c.id)
def test_detail_shows_real_formulas(claim):
    detail = str(verify(claim.id))
    assert "Theorem: " in detail or "Counterexample: " in detail
    assert not {"True", "False", "zoo", "nan"} & set(detail.replace(".", " ").split())


@pytest.mark.parametrize("name", ["greedy-loss", "value-iteration-rate", "simulation-lemma"])
def test_every_step_of_these_proofs_shows_its_weights(name):
    detail = str(verify(f"classics/{name}")[f"classics/{name}"])
    assert "Adding (1) " in detail
    assert "z3" not in detail


def names_in(spans, path=".//mi"):
    pages = (ElementTree.fromstring(f"<p>{x.html()}</p>") for x in spans if isinstance(x, Formula))
    return {name.text for page in pages for name in page.iterfind(path)}


def introduced_by(line):
    """The names that a line gives a meaning, and those that only stand inside its formulas."""
    new = names_in(line.spans, ".//munderover/mrow[2]/mi[1]")
    new |= names_in(line.spans, ".//munder/mrow[2]/*[1]")
    new |= set(re.findall(r"for all integers (\w+)", "".join(line.spans)))
    for before, span in pairwise(line.spans):
        if before.endswith(INTRODUCING):
            named = span.partition(" = ")[0]
            new |= {name for name in names_in([span]) if name in normalize("NFKC", named)}
    return new


@pytest.mark.deep
def test_a_proof_cites_only_earlier_lines_and_introduces_its_names():
    true = [claim for claim in ledger.find() if claim.formal and claim.expected == "holds"]
    theorems = beneath(theorem for claim in true for theorem in claim.check().theorems)
    assert len(theorems) > 80
    for theorem in theorems:
        known = names_in(statement_line(theorem.lemma.statement).spans) | NOTATION
        numbers = set()
        for line in steps_of(theorem.lemma):
            cited = {span for span in line.spans if getattr(span, "target", None) == TRUSTED}
            assert cited <= theorem.axioms
            assert {span for span in line.spans if re.fullmatch(r"\(\d+\)", span)} <= numbers
            numbers.add(line.spans[0].strip())
            known |= introduced_by(line)
            assert names_in(line.spans) <= known, (theorem.lemma.name, "".join(line.spans))
