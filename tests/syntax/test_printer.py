"""Any term is printed as text that reads back as the same term."""

import random

import pytest
import sympy
from sympy import Add, Mul, Pow, Rational, Symbol, Tuple

from theory import ledger
from theory.bellman import MDP, ActionValues, Distribution, Policy, Values
from theory.proof import mdp_terms as terms
from theory.proof.mdp_terms import Sort
from theory.proof.terms import Call, Element, ForAll, Sequence, rebuilt
from theory.syntax.parser import parse
from theory.syntax.printer import as_text, declarations
from theory.syntax.vocabulary import RELATIONS, definition, evaluated

REALS = [Symbol(name, real=True) for name in ("x", "γ", "lambda", "gamma'", "E", "k", "in", "ϵ")]
k, n = Symbol("k", integer=True), Symbol("n", integer=True)
NUMBERS = [*map(Rational, (0, 1, -1, 2, -3, "1/2", "-1/2", "2/3", "1/5")), sympy.E]
x, g = REALS[:2]
H = definition("H", [x], x / (1 - g) + REALS[2])
GAP = definition("gap", [], 1 - g)
M, N = MDP("M"), MDP("N", episodic=True)


def assert_reads_back(term):
    assert parse(as_text(term), declarations(term)) == term, as_text(term)


def number(draw, depth):
    if depth == 0 or draw.random() < 0.15:
        return draw.choice([*NUMBERS, *REALS, k, n, GAP()])

    def part():
        return number(draw, depth - 1)

    def several():
        return [part() for _ in range(draw.randint(2, 3))]

    makers = [
        *[lambda: rebuilt(Add, several()), lambda: rebuilt(Mul, several())] * 3,
        lambda: rebuilt(Mul, [draw.choice([-1, -1, 1, -2]), *several()[1:]]),
        lambda: rebuilt(Pow, [part(), part()]),
        lambda: rebuilt(Pow, [part(), -1]),
        lambda: rebuilt(draw.choice([sympy.exp, sympy.log, sympy.Abs, sympy.floor]), [part()]),
        lambda: rebuilt(draw.choice([sympy.Max, sympy.Min]), several()),
        lambda: rebuilt(sympy.Sum, [part(), Tuple(k, part(), draw.choice([n, sympy.oo]))]),
        lambda: sympy.Limit(part(), x, draw.choice([0, sympy.oo, -sympy.oo]), draw.choice("+-")),
        lambda: rebuilt(sympy.Derivative, [part(), x]),
        lambda: Element(Sequence("r", real=True), part()),
        lambda: Call(H, part(), *(draw.choice([y, part()]) for y in H.others)),
    ]
    return draw.choice(makers)()


def formula(draw, depth, term):
    if depth == 0:
        return rebuilt(draw.choice([*RELATIONS.values()]), [term(), term()])
    parts = [formula(draw, draw.randrange(depth), term) for _ in range(2)]
    head = draw.choice([sympy.And, sympy.Or, sympy.Implies, sympy.Equivalent, sympy.Not, ForAll])
    if head is ForAll:
        return ForAll(n, parts[0])
    return rebuilt(head, parts[:1] if head is sympy.Not else parts)


def of_sort(draw, sort, depth):
    """Also terms that only proofs hold, and kernels with the rewards of other MDPs."""
    leaves = {
        Sort.NUMBER: [g, n, Rational(2)],
        Sort.STATES: [Values("v"), terms.Terminal(), g],
        Sort.PAIRS: [ActionValues("q"), M.r, N.r, N.r.args[0], ActionValues("r_M"), Values("v")],
        Sort.POLICY: [Policy("pi")],
        Sort.KERNEL: [M.kernel, N.kernel],
        Sort.DISTRIBUTION: [Distribution("mu")],
    }
    if depth == 0:
        return draw.choice(leaves[sort])
    number, states, pairs, policy, kernel, distribution = list(Sort)[:6]
    model, maybe = [kernel, pairs, number], draw.choice([[], [policy]])
    head, takes = draw.choice(
        {
            number: [
                *((head, [pairs]) for head in (terms.Sup, terms.Inf, terms.Norm, terms.Span)),
                *((terms.Distance, [alike] * 2) for alike in (kernel, policy, distribution)),
                (terms.Mean, [distribution, states]),
            ],
            states: [
                (terms.Value, model + maybe),
                (terms.Backup, [*model, states, *maybe]),
                (terms.Iterate, [*model, states, number, *maybe]),
                (terms.Mean, [policy, pairs]),
                (terms.Best, [pairs]),
            ],
            pairs: [
                (terms.ActionValue, model + maybe),
                (terms.Advantage, model + maybe),
                (terms.Lookahead, [*model, states]),
                (terms.Mean, [kernel, states]),
                (terms.UntilEnd, [pairs]),
            ],
            policy: [(terms.Greedy, [pairs]), (terms.Common, [policy] * 2)],
            kernel: [
                (terms.Restarting, [kernel, number, distribution]),
                (terms.Rest, [kernel] * 2),
            ],
            distribution: [(terms.Common, [distribution] * 2)],
        }[sort]
    )
    return head(*(of_sort(draw, part, draw.randrange(depth)) for part in takes))


@pytest.mark.parametrize("seed", range(4))
def test_drawn_terms_and_formulas(seed):
    draw = random.Random(seed)
    for _ in range(100):
        assert_reads_back(number(draw, 3))
        assert_reads_back(formula(draw, 2, lambda: number(draw, 1)))
        assert_reads_back(of_sort(draw, draw.choice(list(Sort)[:6]), 3))


def test_what_sympy_makes_of_drawn_terms():
    draw, count = random.Random(0), 0
    for _ in range(200):
        written = number(draw, 2)
        if not written.has(sympy.Sum, sympy.Max, sympy.Min, sympy.Abs, sympy.floor):
            term = evaluated(written)
            if not term.has(sympy.zoo, sympy.nan, sympy.I, sympy.pi):
                assert_reads_back(term)
                count += 1
    assert count > 100


def test_the_ledger():
    statements = [statement for claim in ledger.find() for statement in claim.formal]
    for statement in statements:
        for part in (*statement.given, statement.then):
            assert_reads_back(part)


@pytest.mark.parametrize("term", [Rational(3**20_000, 7), sympy.true], ids=["long", "true"])
def test_constants(term):
    assert parse(as_text(term), declarations(term)) == term


@pytest.mark.parametrize(
    "text",
    [
        "1 - γ**n <= n*(1 - γ)",
        "-x/2 - 2*x*γ + 1/x - 1/3",
        "Sum(γ**k*r[k], (k, 0, oo)) == Limit(sqrt(x), x, 0, '+')",
        "M.V(γ) - M.V(γ, M.greedy(γ, v)) <= 2*γ*norm(v - M.T(γ, v, times=n))/(1 - γ)",
        "M.restarting(x, mu).but(r=M.r + 1).Q(γ, M.optimal(γ)) > tv(M, N) + N.P(v) + N.r",
    ],
)
def test_text_is_printed_as_people_write_it(text):
    let = "x, γ: real; n: integer; r: Sequence[real]; M: MDP; N: EpisodicMDP; v: Values"
    assert as_text(parse(text, f"{let}; mu: Distribution")) == text
