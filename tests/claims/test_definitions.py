"""`define`: a name means its body, and is still there when a statement is printed."""

import pytest
from sympy import Derivative, Eq, Rational, Sum, Symbol, symbols

from tests import objects
from tests.notation.printed import steps_of
from theory import InputError, Use, claim, define
from theory.notation.formula import Formula
from theory.proof.evaluate import truth

g, x = symbols("gamma x", real=True)
n, k = symbols("n k", integer=True)
H = define("H", g, 1 / (1 - g))
F = define("F", g, n * H(g))
ONE = define("one", x, x / x)
TRIANGLE = define("T", n, Sum(k * n, (k, 1, n)))
DISCOUNT = [g > 0, g < 1]


def proof_formulas(verdict):
    spans = (span for line in steps_of(verdict.theorems[0].lemma) for span in line.spans)
    return [span for span in spans if isinstance(span, Formula)]


def test_a_statement_keeps_its_names_and_says_each_once():
    made = claim("named", given=[*DISCOUNT, n >= 1], then=F(g) >= H(g))
    assert made.statement.endswith("F(γ) ≥ H(γ), where F(γ) = n*H(γ) and H(γ) = 1/(1 - γ)")
    assert made.check().evidence == "proved"


def test_another_symbol_of_the_body_is_a_variable_of_the_claim():
    verdict = claim("any-n", given=DISCOUNT, then=F(g) > 0).check()
    assert verdict.outcome == "refuted"
    assert int(verdict.counterexample["n"]) <= 0


def test_a_name_is_undefined_where_its_body_was_written_so():
    assert claim("body", then=Eq(ONE(x), 1)).check().ill_posed
    assert claim("cancelled", then=H(g) - H(g) >= 0).check().ill_posed


def test_the_index_of_a_sum_in_the_body_captures_no_argument():
    expected = sum(inner * outer for outer in range(1, 4) for inner in range(1, outer + 1))
    assert truth(Eq(Sum(TRIANGLE(k), (k, 1, 3)), expected, evaluate=False), {}) is True


def test_an_instance_shows_the_derivative_and_what_became_of_the_other_symbols():
    rises = claim("rises", given=[*DISCOUNT, n >= 1], then=Derivative(F(g), g) > 0)
    assert "F′(γ) > 0" in rises.statement
    step = Use(rises, {n: n + 1, g: Rational(1, 2)})
    verdict = claim("used", given=[n >= 0], then=n + 1 > 0, proof=[step]).check()
    formulas = proof_formulas(verdict)
    assert formulas[:3] == [
        "F(γ) = n*H(γ)",
        "H(γ) = 1/(1 - γ)",
        "F′(1/2; n := n + 1) > 0",
    ]
    assert "′" in formulas[2].html()


def test_an_instance_at_another_n_says_nothing_of_this_n():
    positive = claim("positive", given=[*DISCOUNT, n >= 1], then=F(g) > 0)
    step = Use(positive, {n: n + 1})
    assert not claim("wrong", given=[*DISCOUNT, n >= 0], then=F(g) > 0, proof=[step]).check()


def test_a_name_means_one_thing():
    other = define("H", g, 1 / (2 - g))
    with pytest.raises(InputError, match="two different definitions are called H"):
        claim("twice", given=DISCOUNT, then=H(g) > other(g))
    with pytest.raises(InputError, match="both a sum's index and a variable of F"):
        claim("bound", given=DISCOUNT, then=Sum(F(g), (n, 1, 3)) > 0)


def test_an_argument_must_be_what_the_parameter_assumes():
    p = Symbol("p", positive=True)
    size = define("size", p, abs(p))
    with pytest.raises(InputError, match="assumptions may fail"):
        claim("negative", then=size(x) <= x)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("a b", g, g), "`name`"),
        (("f", "g", g), "`parameters`"),
        (("f", g, "g + 1"), "a term such as"),
        (("f", g, 0.5 * g), "float"),
        (("f", g, x), "does not depend"),
    ],
)
def test_a_bad_definition_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        define(*arguments)


def test_a_parameter_cannot_capture_a_variable_of_an_inner_definition():
    # C(2) would read as 2 + n*H(0), and mean 2 + 2*H(0).
    with pytest.raises(InputError, match="n is both a parameter and a variable of F"):
        define("C", n, n + F(0))


@pytest.mark.parametrize("name", ["log", "exp", "sqrt", "floor", "Max", "Sum"])
def test_a_name_cannot_pass_for_a_known_function(name):
    with pytest.raises(InputError, match="`name` must not be"):
        define(name, x, x + 1)


@pytest.mark.parametrize(("inner", "slope"), [(2 * x, 8 * x), (-x, 2 * x), (x**2, 4 * x**3)])
def test_the_derivative_of_a_call_has_a_value_where_its_argument_is_zero(inner, slope):
    square = define("Q", g, g**2)
    chain = Eq(Derivative(square(inner), x), slope)
    assert all(truth(chain, {x: Rational(value)}) for value in (0, 3))
    assert objects.claim("chain", then=chain).check().evidence == "proved"
    wrong = objects.claim("wrong", then=Eq(Derivative(square(inner), x), 2 * slope))
    assert wrong.check().outcome == "refuted"


def test_a_counterexample_at_which_the_claim_is_undefined_is_passed_over():
    assert claim("pole", then=H(g) ** 2 > 0, counterexample={g: 1}).check().ill_posed
