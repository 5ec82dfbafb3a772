"""The search proves statements that need each of its tactics, and reports when it cannot."""

import pytest
from sympy import Sum, factorial, symbols

from tests.search.true_statements import TRUE, k, n, x
from theory.proof.checker import check
from theory.proof.language import Lemma, ProofError, Statement
from theory.search.budget import Budget
from theory.search.counterexamples import find_example
from theory.search.proofs.prover import find_proof


def search(given, then, **options):
    statement = Statement(tuple(given), then)
    example = find_example(statement, Budget())
    found = find_proof("test", statement, example, budget=Budget(), **options)
    if found.lemma is not None:
        check(found.lemma)
    return found


@pytest.mark.deep
@pytest.mark.parametrize("name", TRUE)
def test_proves(name):
    assert search(*TRUE[name]).lemma is not None


def test_cites_a_lemma_at_other_variables():
    cited = search(*TRUE["stronger invariant"]).lemma
    m = symbols("m", integer=True)
    found = search([m >= 1], Sum(1 / k**2, (k, 1, m)) < 3, lemmas=[cited]).lemma
    assert [step.source for step in found.steps] == [cited]


def test_a_false_lemma_or_hint_proves_nothing():
    false = Lemma("false", Statement((), x**2 < 0), {x: 1})
    with pytest.raises(ProofError, match="false: cannot show"):
        search([], x**2 > 0, lemmas=[false])
    result = search([], x**2 > 0, hints=[x**2 > 1])
    assert result.lemma is None
    assert "the hint x**2 > 1, which was not proved" in result.tried


def test_names_a_term_that_the_checker_does_not_know():
    assert "factorial(n)" in search([n >= 4], factorial(n) > 2**n).tried[-1]
