"""Formulas that print alike, in text or on a page, have the same value or lack of one."""

import itertools
import random
from collections import defaultdict
from xml.etree import ElementTree

import pytest
import sympy
from sympy import (
    Abs,
    Add,
    And,
    Derivative,
    E,
    Equivalent,
    Implies,
    Integer,
    Max,
    Mul,
    Not,
    Or,
    Pow,
    Rational,
    Sum,
    Symbol,
    exp,
    log,
)

from tests.notation.printed import mathml
from tests.oracles.high_precision import value
from theory.notation.plain import formula_text

x, e = Symbol("x", real=True), Symbol("e", real=True)
k = Symbol("k", integer=True)
POINT = {x: Rational(13, 7), e: Rational(5, 11), k: Integer(3)}


def written(head, *parts):
    return head(*parts, evaluate=False)


UNARY = (
    lambda a: written(Mul, -1, a),
    lambda a: written(Pow, a, -1),
    lambda a: written(Pow, a, 2),
    lambda a: written(Pow, a, Rational(1, 2)),
    lambda a: written(log, a),
    lambda a: written(exp, a),
    lambda a: written(Abs, a),
    lambda a: Derivative(a, x),
    lambda a: Sum(a, (k, 1, 2)),
)
LEAVES = [x, e, E, k, Integer(2), Integer(-3), Rational(1, 2), Rational(-2, 3)]


def grown(terms):
    """Every term that one more operation makes of these and a leaf."""
    for term in terms:
        yield from (operation(term) for operation in UNARY)
        for head, leaf in itertools.product((Add, Mul, Pow), LEAVES):
            yield from (written(head, term, leaf), written(head, leaf, term))


def terms():
    small = list(dict.fromkeys(grown(LEAVES)))
    twice = [outer(inner(x)) for inner in UNARY for outer in UNARY]
    draw = random.Random(0)
    pairs = [written(draw.choice((Add, Mul, Pow, Max)), *draw.sample(small, 2)) for _ in range(300)]
    around_x = grown(operation(x) for operation in UNARY)
    return [*LEAVES, *small, *around_x, *(f(term) for term in twice for f in UNARY), *pairs]


def seen(formula):
    """What a reader sees of the MathML: its characters, and what is raised or under a bar."""

    def flat(element):
        parts = [flat(child) for child in element]
        if element.tag in ("p", "math", "mrow"):
            return "".join(parts)
        return f"{element.tag}[{';'.join(parts)}]" if parts else element.text or ""

    return flat(ElementTree.fromstring(f"<p>{mathml(formula)}</p>"))


def number(term):
    """The term's value, by mpmath. Where it has no real one, None."""
    try:
        result = complex(value(term, {name: value(at, {}) for name, at in POINT.items()}))
    except (ArithmeticError, TypeError, ValueError):
        return None
    return None if result.imag or not abs(result) < 1e100 else result.real


@pytest.mark.parametrize("show", [formula_text, seen])
def test_terms_that_print_alike_are_equal(show):
    alike = defaultdict(set)
    for term in terms():
        alike[show(term)].add(term)
    assert len(alike) > 1000
    for text, (first, *others) in alike.items():
        for other in others:
            assert number(other) == pytest.approx(number(first), rel=1e-6, abs=1e-6), text


def test_the_text_of_a_term_reads_back_as_its_value():
    for term in terms():
        if not term.has(Derivative, Sum, e, exp) and number(term) is not None:
            read = sympy.parse_expr(formula_text(term).replace("^", "**"), {"e": E, "x": x, "k": k})
            assert complex(read.subs(POINT)) == pytest.approx(number(term)), formula_text(term)


@pytest.mark.parametrize("show", [formula_text, seen])
def test_every_nesting_of_connectives_prints_and_none_like_another(show):
    a, b, c = x < 1, x < 2, x < 3
    heads = (And, Or, Implies, Equivalent)
    inner = [written(head, a, b) for head in heads] + [written(Not, a)]
    formulas = {written(Not, part) for part in inner} | set(inner)
    formulas |= {written(head, part, c) for head in heads for part in formulas}
    assert len({show(formula) for formula in formulas}) == len(formulas) > 40


@pytest.mark.parametrize("show", [formula_text, seen])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (e, E),
        (Symbol("2"), Integer(2)),
        (Symbol("k + x"), k + x),
        (Symbol("x_"), x),
        (Symbol("x_1"), Symbol("x₁")),
        (Derivative(log(x), x) ** 2, Derivative(log(x) ** 2, x)),
        (written(Mul, 2, 3), Integer(23)),
        (written(Mul, x, written(Pow, x, -1)), Integer(1)),
        (written(Pow, written(Pow, x, -1), -1), x),
        (written(Pow, sympy.sqrt(x), 2), x),
        (Sum(k, (k, 1, 2)) * Sum(x, (k, 1, 3)), Sum(k * Sum(x, (k, 1, 3)), (k, 1, 2))),
        (Sum(x, (x, 1, k), (k, 1, 3)), Sum(x, (k, 1, 3), (x, 1, k))),
    ],
)
def test_these_print_differently(show, one, other):
    assert show(one) != show(other)


@pytest.mark.parametrize("show", [formula_text, seen])
def test_a_number_of_any_length_prints_whole(show):
    assert "1" + "0" * 4999 + "1" in show(x / (10**5000 + 3) > 10**5000 + 1)


def test_a_long_power_prints_as_a_power():
    decayed = Rational(999, 1000) ** 2000
    assert formula_text(x - decayed * k > 10**5000) == "-(999/1000)^2000*k + x > 10^5000"
    assert formula_text(written(Pow, 2**300, x) < Rational(1, 6**90)) == "(2^300)^x < (1/6)^90"
    assert seen(decayed) == "msup[(mfrac[999;1000]);2000]"
