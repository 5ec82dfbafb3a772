"""Claims about iterated algorithms are decided from one line, and their false neighbours refuted.

The ids in LITERATURE are the numbers of Agarwal, Jiang, Kakade and Sun (A) and of Zhao (Z), and our
own count of the boxed statements in Szepesvári's lectures (S).
"""

import re

import pytest
from sympy import Eq, Implies, Symbol

from theory import bellman, claim, for_all, verify
from theory.claims import classics
from theory.errors import InputError
from theory.search.budget import Budget
from theory.search.proofs.prover import find_proof
from theory.syntax.parser import parse, parse_formula
from theory.syntax.printer import as_text, declarations

LET = """M, N: MDP; S: Sequence[MDP]; v, w, e: Sequence[Values]; q: Sequence[ActionValues]
pi: Sequence[Policy]; g: Sequence[real]; u: Values; p: Policy; γ, ε, α: real; k, n, H: integer"""
DISCOUNT, UNIT, STEPS = "0 <= γ < 1", "0 <= M.r <= 1", "n >= 0"


def each(fact, within="k >= 0"):
    return f"for_all(k, Implies({within}, {fact}))"


def before(end, fact):
    return each(fact, f"0 <= k < {end}")


VALUE_STEP = "v[k + 1] == M.T(γ, v[k])"
VALUE_ITERATION = [DISCOUNT, STEPS, each(VALUE_STEP)]
INEXACT = [DISCOUNT, STEPS, each("norm(v[k + 1] - M.T(γ, v[k])) <= ε")]
GREEDY = "under(pi[k + 1], M.Q(γ, pi[k])) == best(M.Q(γ, pi[k]))"
POLICY_ITERATION = [DISCOUNT, STEPS, each(GREEDY)]
APPROXIMATE = [
    *(DISCOUNT, UNIT, "n >= 1", before("n", "norm(e[k]) <= ε")),
    each("M.T(γ, M.V(γ, pi[k])) == M.T(γ, M.V(γ, pi[k]), pi[k + 1]) + e[k]"),
]
NOISY = "norm(q[k] - M.Q(γ, pi[k])) <= ε and under(pi[k + 1], q[k]) == best(q[k])"
BACKWARD = ["0 <= n <= H", "v[H] == 0", before("H", "v[k] == S[k].T(1, v[k + 1])")]
ERROR, FIRST_ERROR = (f"norm(v[{at}] - M.V(γ))" for at in ("n", 0))
LOSS, FIRST_LOSS = (f"norm(M.V(γ) - M.V(γ, pi[{at}]))" for at in ("n", 0))
Q_STEPS = [DISCOUNT, UNIT, "ε > 0", "n >= log(2/((1 - γ)**2*ε))/(1 - γ)"]


def played(policy):
    return [*BACKWARD, "w[H] == 0", before("H", f"w[k] == S[k].T(1, w[k + 1], {policy})")]


LITERATURE = {
    "S04c": ([DISCOUNT], "Limit(norm(M.V(γ, p) - M.T(γ, u, p, times=n)), n, oo) == 0"),
    "S04d": ([DISCOUNT], "Limit(norm(M.V(γ) - M.T(γ, u, times=n)), n, oo) == 0"),
    "S15": (POLICY_ITERATION, f"{LOSS} <= γ**n*{FIRST_LOSS}"),
    "S27": (APPROXIMATE, f"{LOSS} <= γ**n/(1 - γ) + ε/(1 - γ)**2"),
    "S28": (
        [DISCOUNT, UNIT, "n >= 1", before("n", NOISY)],
        f"{LOSS} <= γ**n/(1 - γ) + 2*ε/(1 - γ)**2",
    ),
    "S30b": (
        [DISCOUNT, UNIT],
        "norm(M.V(γ, p) - N.V(γ, p)) <= (norm(M.r - N.r) + 2*γ*tv(M, N)/(1 - γ))/(1 - γ)",
    ),
    "A1.9, no policy is better": (played("pi[k]"), "w[n] <= v[n]"),
    "A1.9, greedy is optimal": (played("S[k].greedy(1, v[k + 1])"), "w[n] == v[n]"),
    "A1.12": (
        [*Q_STEPS, STEPS, "q[0] == 0", each("q[k + 1] == M.T(γ, q[k])")],
        "M.V(γ, greedy(q[n])) >= M.V(γ) - ε",
    ),
    "A1.12, by iterates": (
        [*Q_STEPS, "n >= 1"],
        "M.V(γ, M.greedy(γ, M.T(γ, 0, times=n - 1))) >= M.V(γ) - ε",
    ),
    "A1.14": (
        [*POLICY_ITERATION, UNIT, "ε > 0", "n >= log(1/((1 - γ)*ε))/(1 - γ)"],
        "M.Q(γ, pi[n]) >= M.Q(γ) - ε",
    ),
    "Z-T4.1": ([DISCOUNT, each(GREEDY)], f"Limit({LOSS}, n, oo) == 0"),
}
TRUE = {
    **LITERATURE,
    "a for_all": (
        [DISCOUNT, each(VALUE_STEP)],
        f"for_all(n, Implies(n >= 0, {ERROR} <= γ**n*{FIRST_ERROR}))",
    ),
    "a sequence and iterates": (VALUE_ITERATION, "v[n] == M.T(γ, v[0], times=n)"),
    "a run that rises": ([*VALUE_ITERATION, "M.r >= 0", "v[0] == 0"], "v[n] <= v[n + 1]"),
    "errors": (INEXACT, f"{ERROR} <= γ**n*{FIRST_ERROR} + ε/(1 - γ)"),
    "a sum of errors": (
        [DISCOUNT, STEPS, each("v[k + 1] == M.T(γ, v[k]) + e[k]")],
        f"{ERROR} <= γ**n*{FIRST_ERROR} + Sum(γ**(n - 1 - k)*norm(e[k]), (k, 0, n - 1))",
    ),
    "a rate and then a classic": (
        VALUE_ITERATION,
        f"M.V(γ) - M.V(γ, M.greedy(γ, v[n])) <= 2*γ**(n + 1)*{FIRST_ERROR}/(1 - γ)",
    ),
    "equal policies": (
        [DISCOUNT, STEPS, each("tv(pi[k + 1], greedy(M.Q(γ, pi[k]))) == 0")],
        f"{LOSS} <= γ**n*{FIRST_LOSS}",
    ),
    "the range over a horizon": ([*BACKWARD, each("0 <= S[k].r <= 1")], "0 <= v[n] <= H - n"),
    "a rate that is not γ": (
        [DISCOUNT, "0 < α <= 1", each("q[k + 1] == (1 - α)*q[k] + α*M.T(γ, q[k])")],
        "Limit(norm(q[n] - M.Q(γ)), n, oo) == 0",
    ),
    "a linear schedule": (
        [
            *("0.1 <= γ < 1", "H >= 1", each("v[k + 1] == M.T(g[k], v[k])")),
            each("g[k] == 0.1 + (γ - 0.1)*Min(1, k/H)"),
        ],
        f"Limit({ERROR}, n, oo) == 0",
    ),
    "a term that an instance defines": (
        [STEPS, each("0 <= g[k] < 1")],
        "M.V(g[n], p) <= M.V(g[n])",
    ),
}
FALSE = {
    "twice the rate": (VALUE_ITERATION, f"{ERROR} <= γ**(2*n)*{FIRST_ERROR}"),
    "at every integer": (
        [DISCOUNT, STEPS, f"for_all(k, {VALUE_STEP})"],
        f"{ERROR} <= γ**(n + 1)*{FIRST_ERROR}",
    ),
    "exactly the rate": (
        [DISCOUNT, STEPS, before("n", VALUE_STEP)],
        f"{ERROR} == γ**n*{FIRST_ERROR}",
    ),
    "one step is enough": ([*POLICY_ITERATION, "n >= 1"], f"{LOSS} <= 0"),
    "errors do not add up": (APPROXIMATE, f"{LOSS} <= γ**n/(1 - γ) + ε"),
    "errors die out": ([DISCOUNT, INEXACT[2]], f"Limit({ERROR}, n, oo) == 0"),
    "one policy for all times": (played("S[0].greedy(1, v[1])"), "w[n] == v[n]"),
}
QUICK = ("S04d", "A1.9, no policy is better", "twice the rate", "one step is enough")


def cases(table):
    return [pytest.param(x, marks=() if x in QUICK else pytest.mark.deep) for x in table]


def decided(given, then, **more):
    return claim("test", let=LET, given=given, then=then, **more).check()


@pytest.mark.parametrize("name", cases(TRUE))
def test_a_true_claim_is_proved_with_no_hint(name):
    verdict = decided(*TRUE[name])
    assert verdict.evidence == "proved", verdict.summary


@pytest.mark.deep
@pytest.mark.parametrize("name", cases(FALSE))
def test_a_false_one_is_refuted(name):
    verdict = decided(*FALSE[name])
    assert verdict.outcome == "refuted", verdict.summary
    assert "Counterexample" in str(verdict)


def test_a_discount_that_may_be_1_is_ill_posed():
    assert decided([STEPS, each("0 <= g[k] <= 1")], "M.V(g[n], p) <= M.V(g[n])").ill_posed


@pytest.mark.deep
def test_cited_classics_are_checked_and_stored(monkeypatch):
    def cited(verdict):
        return {theorem.lemma.name: theorem for theorem in verdict.theorems[0].uses}

    found = cited(decided(*TRUE["S27"]))
    assert found["classics/approximate-improvement"].lemma.steps
    monkeypatch.setattr("theory.claims.attempt.Attempt", None)
    assert cited(decided(*TRUE["S27"])).keys() == found.keys()


@pytest.mark.deep
def test_a_classic_that_may_be_cited_cites_none():
    for result in verify(classics._claims().values(), fresh=True):
        assert not {use.lemma.name for use in result.verdict.theorems[0].uses} & {*classics.CITED}


@pytest.mark.deep
@pytest.mark.parametrize(
    "then", [f"{ERROR} <= γ**n*{FIRST_ERROR}", f"Limit({ERROR}, n, oo) == 0"], ids=["rate", "limit"]
)
def test_the_missing_fact_can_be_pasted_and_is_enough(then):
    # Nothing ties v to M, so no prover will ever get past the step.
    given = [DISCOUNT] if "Limit" in then else [DISCOUNT, STEPS]
    (statement,) = claim("stuck", let=LET, given=given, then=then).formal
    stuck = find_proof("stuck", statement, {}, budget=Budget()).stuck
    missing = re.search("stuck at `(.*?)`", stuck)[1]
    assert parse_formula(missing, LET) != statement.then
    assert decided([*given, missing], then, hints=missing).evidence == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "S[k].T(γ, v[k + 1], pi[k]) + S[k - 1].r + S[0].but(r=q[k]).V(g[k])",
        "S[k].P(v[k]) + tv(S[k], M) + under(pi[2*k], q[-k])",
    ],
)
def test_text_is_printed_as_it_is_written(text):
    term = parse(text, LET)
    assert as_text(term) == text
    assert parse(text, declarations(term)) == term


@pytest.mark.parametrize(
    ("then", "message"),
    [
        ("v >= 0", r"v needs an index. Write v\[k\]"),
        ("M.T(γ, v) >= 0", "v needs an index"),
        ("S.V(γ) >= 0", r"S needs an index. Write S\[k\]"),
        ("S.r >= 0", "S needs an index"),
        ("M.V(γ, pi) >= 0", "pi needs an index"),
        ("v[floor(u)] >= 0", "where a number is needed"),
        ("M.V(γ, v[0]) >= 0", "where a policy is needed"),
        ("pi[0] == pi[1]", "is a policy"),
    ],
)
def test_a_misused_sequence_is_refused(then, message):
    with pytest.raises(InputError, match=message):
        claim("test", let=LET, then=then)


def test_the_terms_of_bellman_make_the_same_claim():
    k, n = Symbol("k", integer=True), Symbol("n", integer=True)
    v, S = bellman.Sequence[bellman.Values]("v"), bellman.Sequence[bellman.MDP]("S")
    made = claim(
        "test", given=for_all(k, Implies(k >= 0, Eq(v[k + 1], S[k].T(1, v[k])))), then=v[n] >= 0
    )
    written = claim("test", let=LET, given=each("v[k + 1] == S[k].T(1, v[k])"), then="v[n] >= 0")
    assert made.formula == written.formula
