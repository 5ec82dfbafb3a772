"""The formulas that `threshold` computes with are those that the ledger proves things of."""

import pytest
from sympy import Tuple, preorder_traversal

from theory import ledger
from theory.proof.terms import unfold
from theory.syntax.vocabulary import evaluated
from theory.treasure import formulas


@pytest.mark.parametrize(
    ("id", "formula"),
    [
        ("lin2022/eq07", formulas.GAIN),
        ("lin2022/eq14", formulas.F),
        ("lin2022/eq29", formulas.SMALL_F),
        ("lin2022/eq35", formulas.PAPER_BOUND),
        ("lin2022/eq35", formulas.SIMPLE_GAMMA),
        ("lin2022/eq44", formulas.LOOP_GAIN),
        ("lemma/sharp-bound", formulas.SHARP_BOUND),
        ("lemma/linear-bound", formulas.LINEAR_BOUND),
        ("lemma/closed-form-gamma", formulas.CLOSED_FORM_GAMMA),
        ("lemma/gamma0-bounds", formulas.GAMMA0_UPPER_BOUND),
        *(("lemma/gamma0-bounds", bound) for bound in formulas.GAMMA0_LOWER_BOUNDS),
    ],
    ids=str,
)
def test_a_formula_stands_in_its_claim(id, formula):
    (statement,) = ledger.find(id)[0].formal
    whole = unfold(Tuple(*statement.given, statement.then))
    assert formula in map(evaluated, preorder_traversal(whole))
