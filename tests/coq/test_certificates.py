"""Scripts are found for contradictions alone. `test_coq` has Coq check those that are found."""

import random
from itertools import product

import pytest

from tests.coq.contradictions import CONTRADICTIONS, facts, script_for
from theory.arithmetic.formulas import MAX_UNKNOWNS, joined, parsed


@pytest.mark.parametrize("known", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
def test_a_contradiction_gets_a_certificate_that_needs_every_fact(known):
    assert script_for(known) is not None
    for left_out in range(len(known)):
        if known[left_out] != facts("x0 >=")[0] or "x0^2" in known[-1].polynomial:
            assert script_for(known[:left_out] + known[left_out + 1 :]) is None


def test_facts_with_a_solution_get_no_certificate(monkeypatch):
    """Brute force finds the solutions, on a grid."""
    monkeypatch.setattr("theory.coq.certificates.MAX_PRODUCTS", 60)
    draw, found = random.Random(0), 0
    others = [0] * (MAX_UNKNOWNS - 2)
    holds = {">": lambda v: v > 0, ">=": lambda v: v >= 0, "=": lambda v: v == 0}
    for _ in range(40):
        terms = ("1", "x0", "x1", "x0*x1")
        sums = (" + ".join(f"({draw.randint(-2, 2)})*{x}" for x in terms) for _ in range(4))
        known = facts(*(f"{text} {draw.choice(list(holds))}" for text in sums))
        solved = any(
            all(holds[fact.head](parsed(fact.polynomial)(*point, *others)) for fact in known)
            for point in product(range(-3, 4), repeat=2)
        )
        certificate = script_for(known)
        assert not (solved and certificate)
        found += certificate is not None
    assert 10 < found < 40


NEARLY_CONTRADICTORY = {
    "nothing is strict": facts("x0 >=", "-x0 >="),
    "a weight would be negative": facts("x0 >", "x0 >="),
    "a square is not strict": facts("-x0^2 >="),
    "a divisor may be 0": facts("-x1 >", "x0 >=", "x0*x1 >="),
    "one case fails": [*facts("x0 >"), joined("or", *facts("-x0 >=", "x0 >="))],
    "a gap that no float holds": facts(f"{10**30}*x0 - {10**30 - 1} >", "1 - x0 >"),
}


@pytest.mark.parametrize("known", NEARLY_CONTRADICTORY.values(), ids=NEARLY_CONTRADICTORY)
def test_what_only_a_false_certificate_would_refute_gets_none(known):
    assert script_for(known) is None
