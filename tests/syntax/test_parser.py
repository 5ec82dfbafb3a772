"""Claims as text: what a text means, and where its mistakes are."""

import random
from fractions import Fraction

import pytest
from sympy import Rational, Symbol

from theory import Bellman, Induction, InputError, Use, claim
from theory.proof.evaluate import Undefined, truth
from theory.syntax.parser import parse

LET = "x, y, γ: real; n: integer; M: MDP; v: Values; pi: Policy; r: Sequence[real]; H = 1/(1 - γ)"


def outcome(**arguments):
    verdict = claim("c", **{"let": LET, **arguments}).check()
    return "ill-posed" if verdict.ill_posed else str(verdict.outcome)


def drawn_term(draw, depth):
    if depth == 0:
        return draw.choice(["x", "y", "1", "2", "3", "0"])
    left, right = (drawn_term(draw, draw.randrange(depth)) for _ in range(2))
    shapes = ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "-{}", "({})**2", "({})**-1", "({} - {})"]
    return draw.choice(shapes).format(left, right)


def test_a_text_means_what_python_computes_in_fractions():
    draw = random.Random(0)
    for _ in range(400):
        text = drawn_term(draw, 4)
        point = {name: Fraction(draw.randint(-2, 2), draw.randint(1, 2)) for name in "xy"}
        exact = text.translate({ord(digit): f"F({digit})" for digit in "0123"})
        at = {Symbol(name, real=True): Rational(value) for name, value in point.items()}
        try:
            value = eval(exact, {"F": Fraction, **point})
        except ZeroDivisionError:
            with pytest.raises(Undefined):
                truth(parse(f"{text} == 0", LET), at)
        else:
            assert truth(parse(f"{text} == {value}", LET), at) is True, text


@pytest.mark.parametrize(
    ("given", "then", "expected"),
    [
        ("0 < γ < 1 and n >= 1", "1 - γ**n <= n*(1 - γ)", "holds"),
        ("0 < γ < 1 or γ == 1", "γ**2 < γ", "refuted"),
        (["0 <= γ < 1", "not γ == 0"], "γ**2 < γ", "holds"),
        ((), "0.1 + 0.2 == 0.3 and 1/3 > 0.3333333333333333333 and 1e-20 > 0", "holds"),
        ("n >= ceiling(1/(1 - 0.9))", "n > 10", "refuted"),
        ((), "floor(log(999999999, 10)) == 9", "refuted"),
        ((), "x/x == 1", "ill-posed"),
        ((), "1/0 > 0", "ill-posed"),
        ((), "H - H == 0", "ill-posed"),
        ("0 <= γ < 1", "Sum(γ**k, (k, 0, oo)) == H", "holds"),
        ("0 < γ < 1", "Limit(γ**n, n, oo) == 0", "holds"),
        ("γ < 1", "Derivative(H, γ) == H**2", "holds"),
        ("for_all(k, 0 <= r[k] <= 1)", "r[0]**2 <= r[0]", "holds"),
        ("0 <= γ < 1", "M.V(γ, pi) >= M.V(γ)", "refuted"),
    ],
)
def test_verdicts(given, then, expected):
    assert outcome(given=given, then=then) == expected


def test_definitions_keep_their_names():
    made = claim(
        "c",
        let="""
            M: MDP; v: Values  # the model; and an estimate
            γ, lambda: real
            H(g) = 1/(1 - g); new = M.greedy(γ, v)
            loss = (M.V(γ)
                    - M.V(γ, new))
        """,
        given="0 <= γ < 1",
        then="loss <= 2*γ*norm(v - M.V(γ))*H(γ)",
    )
    assert "loss ≤" in made.statement
    assert "where loss = " in made.statement
    assert "λ" not in made.statement
    assert made.check().evidence == "proved"


def test_hints_steps_and_points_are_text():
    let, step = "k, n: integer", Induction("k", 0, "n", "2**k >= k + 1")
    first = claim("a", let=let, given="n >= 1", then="2**n > n", proof=[step], example={"n": 1})
    shifted = [Use(first, {"n": "n + 1"})]
    assert outcome(given="n >= 1", then="2**(n + 1) > n + 1", proof=shifted) == "holds"
    assert outcome(given="x > 1", then="x**3 > x", hints="x**2 > 1") == "holds"
    hints = [Bellman("M.V(γ)")]
    assert outcome(given="0 <= γ < 1", then="M.V(γ) == M.T(γ, M.V(γ))", hints=hints) == "holds"
    some = {"exists": "y", "witness": "x/2", "proof": [], "example": {"x": "0.5"}}
    assert outcome(given="x > 0", then="0 < y < x", **some) == "holds"
    false = claim("c", let=LET, then="γ*r[1] > 0", counterexample={"γ": "1/7", "r": [1, "-0.5"]})
    assert false.check().counterexample["γ"] == "1/7"


def test_a_claim_about_γ_uses_one_about_gamma():
    first = claim("a", let="gamma: real", given="0 < gamma < 1", then="gamma**2 < gamma")
    assert outcome(given="0 < γ < 1", then="γ**2 < γ", proof=[Use(first)]) == "holds"


@pytest.mark.parametrize(
    ("text", "marked", "advice"),
    [
        ("γ + z > 0", "z", "Add `z: real` to `let`"),
        ("γ + xy > 0", "xy", "Did you mean x*y?"),
        ("γ ^ 2 > 0", "^", "write **"),
        ("γ < 2γ", "γ", "a * is missing"),
        ("γ < 2 x", "x", "a * is missing"),
        ("x < γ(1 - γ)", "(", "a * is missing"),
        ("x < 2(1 - γ)", "(", "a * is missing"),
        ("x < (1 - γ)(1 + γ)", "(", "a * is missing"),
        ("γ = 1", "=", "write =="),
        ("γ ≤ 1", "≤", "write <="),
        ("|γ| < 1", "|", "Abs(x)"),
        ("abs(γ) < 1", "abs", "Did you mean Abs?"),
        ("γ < (1 + x", "(", "never closed"),
        ("(γ < 1) & (x < 1)", "&", "write `and`"),
        ("γ < 1, x < 1", "γ < 1, x < 1", "join relations"),
        ("γ < 1 and x", "x", "a relation"),
        ("γ + 1", "γ + 1", "a relation"),
        ("n // 2 > 0", "//", "floor(a/b)"),
        ("γ < 1 + (pi + v)*2", "pi", "pi is a policy"),
        ("γ < M + 1", "M", "M is an MDP"),
        ("γ < M.T(γ, M.Q(γ), times=x)", "M.T(γ, M.Q(γ), times=x)", ""),
        ("γ < M.V", "M.V", "needs its arguments"),
        ("γ < M.V()", "M.V()", "V(g, pi=None)"),
        ("γ < r", "r", "needs an index"),
        ("Max(M.A(γ, pi)) >= 0", "Max(M.A(γ, pi))", "sup(x)"),
        ("Sum(γ, (x, 0, n)) > 0", "x", "integers"),
        ("0 < Limit(H, γ, 0)", "Limit(H, γ, 0)", "make it a parameter"),
        ("x < 1e99999999", "1e99999999", "at most"),
        ("x < M.__class__", "M.__class__", "an MDP has only"),
        ("x < open('made', 'w')", "open", "no function"),
    ],
)
def test_a_mistake_is_pointed_at(text, marked, advice):
    with pytest.raises(InputError) as refusal:
        claim("c", let=LET, then=text)
    cause, line, carets = str(refusal.value).splitlines()
    assert advice in cause
    assert line.strip() == text
    assert line[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize(
    ("let", "advice"),
    [
        ("x", "declare a name as in"),
        ("x: float", "Did you mean real?"),
        ("x: real; x: integer", "already stands for something else"),
        ("x: real; x = 1", "already stands for something else"),
        ("x y: real", "commas"),
        ("x: real; a = b; b = x", "b is not declared"),
        ("x: real; f(y) = x", "does not depend"),
        ("x: real; a = 2*x; f(x) = a + x", "both a parameter and a variable of a"),
        ("x: real; log(y) = y", "must not be log"),
        (3, "must be text"),
    ],
)
def test_a_mistake_in_let(let, advice):
    with pytest.raises(InputError, match=advice.replace("?", r"\?")):
        claim("c", let=let, then="x > 0")


def test_any_text_is_read_or_refused():
    words = "x γ n M v pi r H 1 0 .5 ( ) ( ) [ ] , , + - * / ** < == and not . V T r Sum Max Limit"
    words = [*words.split(), "for_all", "'", "oo", "=", ":", "lambda", "\n", "\0", "\\", "Mean"]
    draw, read = random.Random(0), 0
    for _ in range(3000):
        try:
            parse(" ".join(draw.choices(words, k=draw.randint(1, 7))), LET)
            read += 1
        except InputError:
            pass
    assert read > 50


def test_a_formula_may_span_lines():
    assert parse("x > 0 and\r\n y < 1  # why\n - x", LET) == parse("x > 0 and y < 1 - x", LET)
    for chain in ("0 < (x\n - y) < 1", "0 < x -\n y\n < 1", "0 < Abs(x\n - y) + 1 < 2"):
        assert parse(chain, LET) == parse(chain.replace("\n", ""), LET)


@pytest.mark.parametrize(
    "text",
    [
        "x > 0\ny < 1",
        "x > 0\n-y < 1",
        "x > 0\n# and\n-y + γ < 1",
        "not x < 0\n-y < 1",
        "γ > 0 and\nx > (0)\n+y < 1 and\nγ < 1",
        "Implies(x > 0\n-y < 1, γ < 1)",
    ],
)
def test_two_relations_are_not_run_together(text):
    with pytest.raises(InputError, match="join relations"):
        parse(text, LET)


def test_an_argument_is_not_given_twice():
    with pytest.raises(InputError, match="twice"):
        parse("Limit(Abs(x)/x, x, 0, dir='-', dir='+')", LET)


def test_limits():
    assert len(parse(" + ".join(["x"] * 500), LET).args) == 500
    for text in ("(" * 500 + "x" + ")" * 500, "-" * 5000 + "x", "x + " * 50_000 + "x"):
        with pytest.raises(InputError):
            parse(text, LET)


@pytest.mark.parametrize(("first", "second"), ["ϵε", "ℓl", "ϕφ", ("xᵢ", "xi")])
def test_names_that_python_takes_for_one_are_two(first, second):
    formula = parse(f"{first} == {second}", f"{first}, {second}: real")
    assert [symbol.name for symbol in formula.args] == [first, second]
    with pytest.raises(InputError, match=f"Did you mean {second}, which looks alike"):
        parse(f"{first} > 0", f"{second}: real")


@pytest.mark.parametrize(
    ("text", "let"),
    [
        ("a40 > 0", "x: real; a0 = x;" + ";".join(f"a{n + 1} = a{n}*a{n}" for n in range(40))),
        ("f(" * 40 + "x" + ")" * 40, "x: real; f(t) = t*t"),
    ],
    ids=["definitions", "calls"],
)
def test_a_short_text_for_an_enormous_formula_is_refused(text, let):
    with pytest.raises(InputError, match="written out"):
        parse(text, let)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("0 <= x < 1", "0 ≤ x < 1"),
        ("1 > x >= 0 and y > 0", "1 > x ≥ 0, y > 0"),
        ("0 < x < y + 1 <= 2", "0 < x < y + 1 ≤ 2"),
        ("0 < x > y", "0 < x, x > y"),
        ("0 != x != y", "0 ≠ x, x ≠ y"),
    ],
)
def test_hypotheses_that_go_one_way_print_as_a_chain(given, shown):
    assert f"if {shown}, then" in claim("c", let="x, y: real", given=given, then="x > y").formula
