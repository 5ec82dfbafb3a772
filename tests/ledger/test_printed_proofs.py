"""How the ledger's proofs and counterexamples read."""

import re
from itertools import pairwise

import pytest
from sympy import Basic, Symbol
from sympy.core.function import AppliedUndef

from theory import ledger, verify
from theory.notation.outline import outline
from theory.notation.plain import where, worded
from theory.notation.trust import beneath
from theory.proof.language import Axiom
from theory.proof.terms import Definition

# The fixed notation for MDPs, and the words that come before a new variable or place.
NOTATION = {*"VQATPIra𝔼*", "pi", "sup", "inf", "span", "max", "greedy", "TV", "end", "raw"}
INTRODUCING = (" as ", ", some ", "the state ", " and action ")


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


def names_in(formulas):
    found = (formula.atoms(Symbol, AppliedUndef, Definition) for formula in formulas)
    return {atom.name for atoms in found for atom in atoms}


def introduced_by(line):
    """The names that a line gives a meaning, and those that only stand inside its formulas."""
    formulas = [part for part in line.parts if isinstance(part, Basic)]
    new = [x for formula in formulas for x in formula.atoms(Symbol) - formula.free_symbols]
    words = [part for part in line.parts if isinstance(part, str)]
    if words[0] in ("Write ", "Here ", "Take ", "Let ", "By induction on "):
        first = formulas[0]
        new += [first.lhs] if first.is_Equality else [first]
    for before, part in pairwise(line.parts):
        if isinstance(before, str) and before.endswith(INTRODUCING):
            new.append(part)
    return names_in(new)


@pytest.mark.deep
def test_a_proof_cites_only_earlier_lines_and_introduces_its_names():
    true = [claim for claim in ledger.find() if claim.formal and claim.expected == "holds"]
    theorems = beneath(theorem for claim in true for theorem in claim.check().theorems)
    assert len(theorems) > 80
    for theorem in theorems:
        lines, statement = outline(theorem.lemma), theorem.lemma.statement
        cited = {part.name for line in lines for part in line.parts if isinstance(part, Axiom)}
        assert cited <= theorem.axioms
        stated = [*statement.given, statement.then, *where(statement)]
        printed = [part for part in worded(statement).sentence() if isinstance(part, Basic)]
        known = names_in(stated) | names_in(printed) | NOTATION
        numbers = set()
        for line in lines:
            words = [part for part in line.parts if isinstance(part, str)]
            assert {part for part in words if re.fullmatch(r"\(\d+\)", part)} <= numbers
            numbers.add(words[0].strip())
            known |= introduced_by(line)
            used = names_in(part for part in line.parts if isinstance(part, Basic))
            assert used <= known, (theorem.lemma.name, line)
