"""Facts about polynomials that contradict each other, one set for each way to show it."""

from theory.arithmetic.formulas import Formula, denied, joined, parsed
from theory.arithmetic.oracle import Oracle
from theory.coq.certificates import Fact, refutation


def facts(*texts):
    """Each text is a polynomial and then its sign."""
    pairs = (text.rsplit(" ", 1) for text in texts)
    return [Formula(sign, str(parsed(polynomial))) for polynomial, sign in pairs]


def script_for(known):
    """It calls the facts H0, H1 and so on."""
    return refutation([Fact(fact, f"H{i}") for i, fact in enumerate(known)], Oracle())


CONTRADICTIONS = {
    "a sum": facts("x0 - x1 >", "x1 - x2 >=", "x2 - x0 >="),
    "an equation": facts("x0 - 2*x1 =", "x0*x2 - 2*x1*x2 >"),
    "a product": facts("x0 >=", "1 - x0 >=", "x0^2 - x0 >"),
    "a contraction": facts("x0 >=", "1 - x0 >", "x0*x1 - x1 >=", "x1 >"),
    "a square": facts("2*x0*x1 - x0^2 - x1^2 >"),
    "three squares": facts("x0*x1 + x1*x2 + x2*x0 - x0^2 - x1^2 - x2^2 >"),
    "a square in a slope's factor": facts("-(x0*x1 - x1 + x2)^2 >"),
    "cases": [joined("or", *facts("x0 - 1 >", "-x0 - 1 >")), *facts("1 - x0^2 >=")],
    "a denial": [denied(joined("implies", *facts("x0 - 1 >", "x0 >")))],
}
