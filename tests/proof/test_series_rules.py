"""The rules about series and limits refuse false steps, and accept their true neighbours."""

import pytest
from sympy import Abs, Derivative, Eq, Ge, Limit, Rational, Sum, Symbol, floor, oo, symbols

from theory.bellman import Values
from theory.proof.checker import Checker, check
from theory.proof.language import Lemma, ProofError, Statement, Suppose
from theory.proof.series import Dominate, Split, Squeeze, Telescope, Termwise
from theory.proof.terms import rebuilt

g, x = symbols("gamma x", real=True)
j, k, n = symbols("j k n", integer=True)
HALF = Rational(1, 2)
DISCOUNT = (g >= 0, g < 1)


def series(summand, first=0):
    return Sum(summand, (k, first, oo))


def same(left, right):
    return Eq(left, right, evaluate=False)


def lemma(given, then, *steps):
    statement = Statement(tuple(given), then)
    example = {one: 1 if one.is_integer else HALF for one in statement.variables}
    return Lemma("test", statement, example, steps)


def only(*steps, given=()):
    """With nothing to conclude, it is a step itself that must be refused."""
    return lemma(given, Ge(g**2 + n**2, 0, evaluate=False), *steps)


def seen(term, variable, point, side="+", near=1):
    return Squeeze(Limit(term, variable, point, side), term, 0, near)


def tends(term, variable, point, value, given=(), side="+"):
    step = seen(term, variable, point, side)
    return lemma(given, same(step.limit, value), step)


GEOMETRIC = series(g**k)
SUMMED = Telescope(GEOMETRIC, g**k / (1 - g))
HALVES = Telescope(series(2**-k), 2 * 2**-k)
THIRDS = Telescope(series(3**-k), Rational(3, 2) * 3**-k)
DAMPED = series(g**k / (k + 1))

TRUE = {
    "telescope": lemma(DISCOUNT, same(GEOMETRIC, 1 / (1 - g)), SUMMED),
    "a tail with a limit": lemma([], same(HALVES.total, 2), Telescope(HALVES.total, 2 * 2**-k + 5)),
    "dominate": lemma(DISCOUNT, DAMPED <= 1 / (1 - g), SUMMED, Dominate(DAMPED, g**k)),
    "split": lemma([], same(series(2**-k, 1), 1), HALVES, Split(HALVES.total, 1)),
    "termwise": only(
        HALVES,
        Telescope(series(2 * 2**-k), 4 * 2**-k),
        Termwise(same(series(2 * 2**-k), 2 * HALVES.total), j),
    ),
    "convergence in a case": lemma(
        [g >= 0],
        (g < 1) >> (GEOMETRIC >= 1),
        Suppose(g < 1, GEOMETRIC >= 1, (SUMMED,)),
    ),
    "squeeze": only(Squeeze(Limit(floor(x) / x, x, oo), 1, 1 / x)),
    "powers": tends(n * g**n, n, oo, 0, DISCOUNT),
    "slopes": tends((1 - x**3) / (1 - x), x, 1, 3, side="-"),
    "a falling power": tends(n ** (-HALF), n, oo, 0),
}

FALSE = {
    "a series with no rule": lemma(DISCOUNT, same(GEOMETRIC, GEOMETRIC)),
    "a limit with no rule": lemma([], same(Limit((-1) ** n, n, oo), Limit((-1) ** n, n, oo))),
    "telescope: a formal sum": only(Telescope(series(2**k), -(2**k))),
    "telescope: a ratio of -1": only(SUMMED, given=[g >= -1, g < 1]),
    "telescope: a ratio above 1": only(SUMMED, given=[g > 0, g**2 - 2 * g + 1 > 0]),
    "telescope: a wrong tail": only(Telescope(GEOMETRIC, g**k), given=DISCOUNT),
    "telescope: a growing tail": only(Telescope(series(1), -k)),
    "telescope: a pole": only(Telescope(series(1 / (k * (k + 1)), -3), 1 / k)),
    "telescope: a finite sum": only(Telescope(Sum(2**-k, (k, 0, 3)), 2 * 2**-k)),
    "telescope: the tail's limit": lemma(
        [], same(HALVES.total, 7), Telescope(HALVES.total, 2 * 2**-k + 5)
    ),
    "telescope: another start": lemma([], same(series(2**-k, 1), 2), HALVES),
    "dominate: by a divergent series": only(Dominate(series(1 / (k + 1)), 1)),
    "dominate: from above only": only(HALVES, Dominate(series(-1), 2**-k)),
    "dominate: but for the first term": only(HALVES, Dominate(series(2 * 0**k), 2**-k)),
    "dominate: by itself": only(Dominate(series(2**k), 2**k)),
    "split: a divergent series": only(Split(series(2**k), 1)),
    "split: backwards": only(HALVES, Split(HALVES.total, -2)),
    "split: at a pole": only(
        Telescope(series(1 / (k * (k + 1)), 1), 1 / k), Split(series(1 / (k * (k + 1))), 1)
    ),
    "termwise: divergent series": only(Termwise(same(series(2 * 2**k), series(2**k, 1)), j)),
    "termwise: the wrong way": only(HALVES, THIRDS, Termwise(HALVES.total <= THIRDS.total, j)),
    "termwise: a constant": only(HALVES, Termwise(HALVES.total <= 1, j)),
    "termwise: a product": only(HALVES, Termwise(HALVES.total**2 <= HALVES.total, j)),
    "convergence outside its case": lemma(
        [g >= 0], same(GEOMETRIC, GEOMETRIC), Suppose(g < 1, GEOMETRIC >= 1, (SUMMED,))
    ),
    "a derivative of a series": lemma(DISCOUNT, Derivative(GEOMETRIC, g) >= 0, SUMMED),
    "squeeze: a bound that stays": only(Squeeze(Limit((-1) ** n, n, oo), 0, 1)),
    "squeeze: from above only": only(Squeeze(Limit(-n, n, oo), 0, 1 / n)),
    "squeeze: no stretch": only(Squeeze(Limit(x, x, 0), 5, 0, near=0)),
    "squeeze: one side of two": only(Squeeze(Limit(Abs(x) / x, x, 0, "+-"), 1)),
    "squeeze: the other side": only(Squeeze(Limit(Abs(x) / x, x, 0, "-"), 1)),
    "squeeze: a hypothesis on the name": only(Squeeze(Limit(g, g, oo), HALF), given=[Eq(g, HALF)]),
    "squeeze: a positive variable": only(seen(1, Symbol("p", positive=True), -1)),
    "squeeze: an integer near a point": only(Squeeze(Limit(n, n, 0), 5)),
    "powers: a ratio of 1": tends(g**n, n, oo, 0, [g >= 0, g <= 1]),
    "powers: a falling exponent": tends(HALF ** (-n), n, oo, 0),
    "powers: a moving base": tends((1 - 1 / (n + 1)) ** n, n, oo, 0),
    "powers: a larger factor": tends(HALF**n * 3**n, n, oo, 0),
    "powers: a base that tends to 1": tends((1 + 1 / n) ** n, n, oo, 1),
    "powers: zero to a small power": tends(rebuilt(type(x**2), (0, x)), x, 0, 1),
    "fraction: a leading term of 0": tends(1 / (g * n + 1), n, oo, 0, [g >= 0]),
    "falling power: a leading term of 0": tends((g * n + 1) ** (-HALF), n, oo, 0, [g >= 0]),
    "continuity: a step": tends(floor(x), x, 1, 1, side="-"),
    "slopes: no zero above": only(seen((x + 1) / x, x, 0)),
    "slopes: a flat divisor": only(seen((x**2 + x) / (x**3 + x**2), x, 0)),
    "partial sums: divergent": only(seen(Sum(2**k, (k, 0, n)), n, oo)),
    "partial sums: a moving summand": only(seen(Sum(1 / n, (k, 1, n)), n, oo)),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_step_is_accepted(name):
    assert check(TRUE[name]).lemma is TRUE[name]


@pytest.mark.parametrize("name", FALSE)
def test_a_false_step_is_refused(name):
    with pytest.raises(ProofError) as refusal:
        check(FALSE[name])
    assert "example" not in str(refusal.value)


def test_a_series_of_functions_of_states_is_refused():
    v, replay = Values("v"), Checker(1)
    with pytest.raises(ProofError, match="number"):
        replay.run((Telescope(series(v * 2**-k), 2 * v * 2**-k),), replay.declare(v, {}))
