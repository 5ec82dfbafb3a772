"""False claims about every MDP are refuted by small ones, which can be shown and saved."""

import json
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from sympy import Abs, Eq, Implies, IndexedBase, Or, Rational, Sum, log, oo, symbols

from tests.objects import claim
from theory import for_all, load_model
from theory.bellman import (
    MDP,
    ActionValues,
    Distribution,
    Policy,
    Values,
    greedy,
    mean,
    norm,
    span,
    tv,
    under,
)
from theory.claims.diagram import diagram
from theory.claims.document import surprise_text
from theory.claims.reading import read_statement
from theory.claims.run import run_claims
from theory.errors import InputError
from theory.proof.evaluate import all_true, at_each_pair
from theory.proof.small_mdp import SmallMDP
from theory.proof.terms import unfold
from theory.search.budget import Budget
from theory.search.counterexamples import find_counterexample, find_example
from theory.search.counterexamples.mdp.landscape import Landscape
from theory.search.counterexamples.mdp.population import Layout
from theory.search.counterexamples.probe import Probe, exactly
from theory.verification.outputs import save_counterexamples
from theory.verification.pages.render import render

g, middle, far, eps, c = symbols("gamma gamma_m gamma_e epsilon c", real=True)
n, k = symbols("n k", integer=True)
e = IndexedBase("e", real=True)
M, N, E = MDP("M"), MDP("N"), MDP("E", episodic=True)
pi, new, mu = Policy("pi"), Policy("new"), Distribution("mu")
v, w, q = Values("v"), Values("w"), ActionValues("q")

ONE = [g >= 0, g < 1]
TWO = [g >= 0, g <= far, far < 1]
THREE = [g >= 0, g <= middle, middle <= far, far < 1]
UNIT = [M.r >= 0, M.r <= 1]
BOTH = [*ONE, *UNIT, N.r >= 0, N.r <= 1]


def loss(policy, discount=g, mdp=M):
    return mdp.V(discount) - mdp.V(discount, policy)


residual, error = norm(M.T(g, v) - v), norm(v - M.V(g))
gap, rewards_apart = norm(M.V(g, pi) - N.V(g, pi)), norm(M.r - N.r)
shallow = (far - g) / ((1 - far) * (1 - g))
surrogate = M.V(g, pi) + M.but(r=under(new, M.A(g, pi))).V(g, pi)

# Each is tight: the hypotheses, the two sides, and the states that it takes to show that.
BOUNDS = {
    "contraction": (ONE, norm(M.T(g, v) - M.T(g, w)), g * norm(v - w), 1),
    "span": (ONE, span(M.T(g, v) - M.T(g, w)), g * span(v - w), 2),
    "greedy": (ONE, loss(M.greedy(g, v)), 2 * g * error / (1 - g), 2),
    "greedy-eps": ([*ONE, error <= eps], loss(M.greedy(g, v)), 2 * g * eps / (1 - g), 2),
    "greedy-q": (ONE, loss(greedy(q)), 2 * norm(q - M.Q(g)) / (1 - g), 1),
    "residual": (ONE, error, residual / (1 - g), 1),
    "greedy-residual": (ONE, loss(M.greedy(g, v)), 2 * g * residual / (1 - g), 2),
    "rate": (ONE, norm(M.Q(g, greedy(M.Q(g, pi))) - M.Q(g)), g * norm(M.Q(g, pi) - M.Q(g)), 2),
    "simulation": (BOTH, gap, rewards_apart / (1 - g) + g * tv(M, N) / (1 - g) ** 2, 1),
    "tight": (BOTH, gap, 1 / (1 - g) - (1 - rewards_apart) / (1 - g * (1 - tv(M, N))), 1),
    "close-kernels": ([*BOTH, Eq(M.r, N.r)], gap, g * tv(M, N) / (1 - g) ** 2, 2),
    "two-discounts": (TWO, norm(M.V(far) - M.V(g)), shallow * norm(M.r), 1),
    "shallow-loss": (TWO + UNIT, loss(M.optimal(g), far), shallow, 2),
    "trust-region": (
        ONE,
        surrogate - M.V(g, new),
        4 * norm(M.A(g, pi)) * g * tv(pi, new) ** 2 / (1 - g) ** 2,
        2,
    ),
    "gain": ([*ONE, Eq(c + v, M.T(1, v))], norm((1 - g) * M.V(g) - c), (1 - g) * span(v), 2),
}
FALSE = {
    "values-rise": (TWO, M.V(g, pi) <= M.V(far, pi)),
    "signed-loss": (TWO, loss(M.optimal(g), far) <= shallow * norm(M.r)),
    "shaping": (ONE, loss(M.but(r=M.r + M.P(v) - v).optimal(g)) <= 0),
    "constant": (ONE, loss(E.but(r=E.r + c).optimal(g), mdp=E) <= 0),
    "terminal": (ONE, loss(E.but(r=E.r + g * E.P(v) - v).optimal(g), mdp=E) <= 0),
    "between": ([*THREE, loss(M.optimal(g), far) <= 0], loss(M.optimal(g), middle) <= 0),
    "deeper": (THREE, M.V(far, M.optimal(g)) <= M.V(far, M.optimal(middle))),
    "improve": (ONE, norm(loss(M.greedy(g, M.T(g, v)))) <= norm(loss(M.greedy(g, v)))),
    "extra-gamma": (ONE, loss(greedy(q)) <= 2 * g * norm(q - M.Q(g)) / (1 - g)),
    "old-states": (ONE, Eq(M.V(g, new), surrogate)),
    "above": ([*ONE, v >= M.T(g, v)], v <= M.V(g)),
    "fixed-point": ([*ONE, *UNIT, Eq(v, M.T(g, v, pi))], Eq(v, M.V(g))),
    "strict": ([*ONE, v <= w], M.T(g, v) < M.T(g, w)),
    "iterate": ([*ONE, n >= 0], norm(M.T(g, v, times=n) - M.V(g)) <= g ** (n + 1) * error),
    "sum": ([*ONE, *UNIT, n >= 1], M.T(g, 0, times=n) <= Sum(g**k, (k, 0, n - 2))),
    "series": ([*ONE, *UNIT], M.V(g) <= Sum(g**k, (k, 1, oo))),
    "sequence": ([*ONE, for_all(k, e[k] >= 0)], M.T(g, v + e[n]) <= M.T(g, v)),
    "product": ([], M.P(v * w) >= M.P(v) * M.P(w)),
    "logarithm": ([v > 0], M.P(log(v)) >= log(M.P(v))),
    "or": ([], Or(M.P(Abs(v)) <= Abs(M.P(v)), v > 5)),
    "implies": ([], Implies(v >= 0, M.P(v) >= 0)),
}


def search(given, then, **options):
    return find_counterexample(read_statement(given, then).unfolded(), Budget(), **options)


@pytest.mark.deep
@pytest.mark.parametrize("name", BOUNDS)
def test_a_bound_that_is_a_thousandth_too_small_is_refuted(name):
    given, left, right, states = BOUNDS[name]
    assert search(given, left <= right, quick=True) is None
    found = search(given, left <= Rational(999, 1000) * right)
    assert found.undefined is None
    assert SmallMDP(found.point).states == states


@pytest.mark.deep
@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_is_refuted_and_its_hypotheses_can_be_met(name):
    assert search(*FALSE[name]).undefined is None
    statement = read_statement(*FALSE[name]).unfolded()
    assert all_true(statement.given, find_example(statement, Budget()))


@pytest.mark.parametrize(
    "term",
    [
        loss(M.greedy(g, v)) + mean(mu, M.T(g, v, pi, times=5)),
        M.restarting(g, mu).A(g) * tv(M, N) + Sum(M.T(g, v, times=k), (k, 1, 3)),
        E.Q(g, pi) + span(q) * tv(pi, new) + under(greedy(q), E.r),
    ],
)
def test_floats_agree_with_exact_evaluation(term):
    statement = read_statement(ONE, term <= 0).unfolded()
    landscape = Landscape(Probe(statement, statement.variables, Budget()))
    layout = Layout(landscape.bounds, 3, 2)
    population = landscape.draw(layout, 5)
    found = layout.floats(population).value(unfold(statement.then.lhs))
    for member, values in zip(population, np.broadcast_to(found, (5, 3, 2)), strict=True):
        pairs = at_each_pair(layout.point(member, 1e-14))
        exact = [float(exactly(statement.then.lhs, pair)) for pair in pairs]
        assert values.ravel() == pytest.approx(exact, abs=1e-6)


def test_the_search_repeats():
    assert search(*FALSE["old-states"]) == search(*FALSE["old-states"])


@pytest.mark.parametrize(
    ("given", "then", "reason"),
    [
        ([g >= 0, g <= 1], M.V(g, pi) <= M.V(g), "values need a discount"),
        (ONE, norm(M.T(g, v) - M.T(g, w)) / norm(v - w) <= g, "division by zero"),
        ([*ONE, M.r >= 1, M.r <= 0], M.V(g) >= 0, "contradictory"),
    ],
)
def test_an_ill_posed_claim_is_never_proved(given, then, reason):
    verdict = claim("ill-posed", given=given, then=then).check()
    assert verdict.ill_posed
    assert reason in verdict.summary


@pytest.fixture(scope="module")
def refuted():
    bound = Rational(199, 100) * g * error / (1 - g)
    claims = [claim("too/tight", given=ONE, then=loss(M.greedy(g, v)) <= bound)]
    claims += [claim(name, given=ONE, then=FALSE[name][1]) for name in ("terminal", "shaping")]
    return run_claims(claims)


def test_the_mdp_shows_everywhere(refuted):
    result = refuted.results[0]
    verdict, (sides,) = result.verdict, result.verdict.sides
    page = next(page.body for page in render(refuted).pages if page.title == "too/tight")
    for shown in (str(verdict), surprise_text(result), verdict._repr_html_(), page):
        assert "γ = 1/2" in shown
        assert "an MDP with 2 states and 2 actions" in shown
        assert "next state" in shown
        assert f"It fails in state {verdict.mdp.state}." in shown
        assert f"the left side is {sides.left} and the right is {sides.right}" in shown
    assert "<svg" in page
    assert json.loads(verdict.to_json())["mdp"]["models"]["M"] == verdict.model.to_dict()


def test_a_diagram_has_each_outcome_and_keeps_names_as_text(refuted):
    model = refuted.results[0].verdict.model
    drawing = ElementTree.fromstring(diagram("<b>", model, "s1"))
    texts = [one.text for one in drawing.iter() if one.text]
    assert drawing.get("aria-label") == "The MDP <b>"
    assert sum("r = " in text for text in texts) == len(model.to_dict()["transitions"])


@pytest.mark.parametrize("count", [1, 5, 8])
def test_a_diagram_holds_as_many_states_as_a_counterexample_can_have(count):
    chain = {state: {0: [(1, (state + 1) % count, 0, False)]} for state in range(count)}
    drawing = ElementTree.fromstring(diagram("M", load_model(chain), None))
    assert sum(part.tag.endswith("circle") for part in drawing) == count


def optimal_values(model, discount):
    values = [0.0] * len(model.states)
    for _ in range(200):
        values = [
            max(
                (
                    sum(
                        p * (r + (0 if to is None else discount * values[to]))
                        for p, to, r, _ in one
                    )
                    for one in moves.values()
                ),
                default=0.0,
            )
            for moves in model.transitions
        ]
    return dict(zip(model.states, values, strict=True))


def test_a_saved_model_has_the_values_of_the_counterexample(refuted, tmp_path):
    paths = save_counterexamples(refuted, tmp_path)
    names = ["too-tight", "terminal-E", "terminal-E-but", "shaping-M", "shaping-M-but"]
    assert [path.stem for path in paths] == names
    columns = [(0, "V*"), (1, "V*_E"), (1, "V*_E′"), (2, "V*_M"), (2, "V*_M′")]
    for path, (place, column) in zip(paths, columns, strict=True):
        verdict = refuted.results[place].verdict
        table = verdict.mdp.tables[-1]
        shown = {row[0]: float(Fraction(row[table.header.index(column)])) for row in table.rows}
        discount = float(Fraction(verdict.counterexample["gamma"]))
        assert optimal_values(load_model(path), discount) == pytest.approx(shown)


def test_saving_replaces_a_counterexample_but_no_other_file(refuted, tmp_path):
    assert save_counterexamples(refuted, tmp_path) == save_counterexamples(refuted, tmp_path)
    (tmp_path / "too-tight.csv").write_text("my own notes")
    with pytest.raises(InputError, match="would be lost"):
        save_counterexamples(refuted, tmp_path)
    assert (tmp_path / "too-tight.csv").read_text() == "my own notes"
