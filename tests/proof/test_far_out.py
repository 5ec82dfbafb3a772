"""The normal form of a term far out, against evaluating the term at one index after another."""

from random import Random

import pytest
from flint import fmpq
from sympy import Abs, Add, Max, Min, Mul, Pow, Rational, S, Sum, Tuple, oo, symbols

from theory.proof.evaluate import _value
from theory.proof.far_out import FarOut, Quotient
from theory.proof.functions import PRECISIONS, Undefined, Unsettled
from theory.proof.precision import working_precision
from theory.proof.terms import PLACE, Element, Listing, Sequence, rebuilt

k, j = symbols("k j", integer=True)
r = Sequence("r", real=True)
NUMBERS = [Rational(number) for number in ("0", "1", "-1", "2", "1/2", "-1/2", "9/10", "-7")]


def drawn_term(random, index, depth):
    line = rebuilt(Add, (random.choice([1, 1, 2, -1]) * index, random.choice([0, 1, -2, 5])))
    if depth == 0:
        number = random.choice(NUMBERS)
        return random.choice([index, number, line, rebuilt(Pow, (number, line)), Element(r, line)])
    first, second = (drawn_term(random, index, depth - 1) for _ in range(2))
    ends = random.choice([S(0), S(-2), index]), random.choice([index + 2, 2 * index, S(3), oo])
    options = [rebuilt(head, (first, second)) for head in (Add, Mul, Mul, Max, Min)]
    options += [rebuilt(Pow, (first, random.choice([-1, -2, 2, S.Half]))), rebuilt(Abs, (first,))]
    if index == k:
        options += [rebuilt(Sum, (drawn_term(random, j, depth - 1), Tuple(j, *ends)))] * 2
    return random.choice(options)


def at(parts, t):
    return sum(c * fmpq(t) ** degree * q**t for (q, degree), c in parts.items())


@pytest.mark.parametrize("seed", range(4))
def test_from_its_start_on_the_form_is_the_term(seed):
    random, compared = Random(seed), 0
    for _ in range(150):
        term, direction = drawn_term(random, k, 2), random.choice([1, 1, -1])
        after = random.choice([S.One, S.Half**PLACE, PLACE])
        values = {r: Listing(random.choice([0, -2]), random.sample(NUMBERS, 2), 3, after)}
        reader = FarOut(_value, whole=True)
        with working_precision(PRECISIONS[-1]):
            try:
                form = reader.read(term, {**values, k: Quotient.line(direction, 0)})
            except (Unsettled, Undefined):
                continue
            compared += 1
            for t in (reader.start + step for step in (0, 1, 2, 7)):
                exact = _value(term, {**values, k: fmpq(direction * t)})
                assert at(form.above, t) / at(form.below, t) == exact, (term, values, t)
    assert compared > 60
