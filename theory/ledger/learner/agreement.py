"""The compiled learner against the closed forms, on treasure cases that Hypothesis draws."""

from fractions import Fraction
from typing import NamedTuple

from hypothesis import strategies as st

from theory.claims.verdict import Verdict
from theory.ledger.learner import learner_claim
from theory.ledger.learner.trials import RUNS, Trial, judge, seeds_for
from theory.strategies import TreasureCase, treasure_cases
from theory.witness import compare_learner

MAX_N, MAX_EXPLORED_N = 100, 6
EPISODIC_CASES, CONTINUING_CASES, EXPLORED_CASES = 60, 80, 40
# The largest n of a case is drawn from these, as an episodic case's cost grows as n³.
_EPISODIC_SIZES, _CONTINUING_SIZES = (*[20] * 7, MAX_N), (20, MAX_N)
_EPSILONS = (0.5, 1.0, 0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.2, 0.1)
_THEORY = "the closed form"
_MAX_RARITY = 1024  # episodes for each that finds the treasure by exploring alone

# Always run: the largest n, a billionth either side of γ₀ = 0.98 for the reward Σₖ₌₁ⁿ 0.98⁻ᵏ.
_EDGE_GAMMAS = (0.98 - 1e-9, 0.98 + 1e-9)
_EDGE_REWARD = sum(0.98**-k for k in range(1, MAX_N + 1))


class Setting(NamedTuple):
    """A case and how it is run, in the terms of `compare_learner`."""

    case: TreasureCase
    runs: int
    charge_last_step: bool
    epsilon: float | None
    continuing: bool


def attempt(setting: Setting) -> Trial:
    case, seeds = setting.case, seeds_for(setting, setting.runs)
    found = compare_learner(**setting._asdict(), seed=seeds.start)
    report = {"n": case.n, "r_max": float(case.r_max), "gamma": float(case.gamma)}
    report |= {name: value for name, value in setting._asdict().items() if name != "case"}
    results = {
        "seed": seeds.start,
        "feasible": case.feasible,
        "reaches the treasure": found.reaches_treasure,
        "error": f"{found.error:.3g}, where the bound is {found.budget.error_bound:.3g}",
    }
    return Trial(
        runs=2 * setting.runs if found.budget.one_lap else setting.runs,
        error_ratio=found.error / found.budget.error_bound,
        report={**report, **results},
        wrong_policy=not found.too_close and found.reaches_treasure != case.feasible,
        too_close=found.too_close,
        one_lap=found.budget.one_lap,
    )


@st.composite
def _settings(draw: st.DrawFn, *, continuing: bool = False, explored: bool = False) -> Setting:
    sizes = (MAX_EXPLORED_N,) if explored else _CONTINUING_SIZES if continuing else _EPISODIC_SIZES
    case = draw(treasure_cases(max_n=draw(st.sampled_from(sizes))))
    epsilons = [eps for eps in _EPSILONS if (2 / eps) ** (case.n + 1) <= _MAX_RARITY]
    epsilon = draw(st.sampled_from(epsilons)) if explored else None
    charged = continuing or draw(st.booleans())
    return Setting(case, draw(st.sampled_from(RUNS)), charged, epsilon, continuing)


def _uniform_pairs(count: int, *, continuing: bool) -> Verdict:
    below, above = (TreasureCase(MAX_N, Fraction(_EDGE_REWARD), Fraction(g)) for g in _EDGE_GAMMAS)
    edges = Setting(below, 1, False, None, continuing), Setting(above, 1, True, None, continuing)
    return judge(_settings(continuing=continuing), count, attempt, against=_THEORY, always=edges)


CLAIMS = (
    learner_claim(
        "learner/episodic",
        title="Q-learning in the episodic model",
        statement="In the episodic model, under both readings of the last step, Q-learning reaches "
        "the closed-form Q*, and its greedy path finds the treasure exactly when γ > γ₀.",
        check=lambda: _uniform_pairs(EPISODIC_CASES, continuing=False),
    ),
    learner_claim(
        "learner/continuing",
        title="Q-learning in the continuing model",
        statement="In the continuing model Q-learning reaches the closed-form Q*, or stays there "
        "where γ is too near 1 to wait, and its greedy path finds the treasure exactly when "
        "γ > γ₀.",
        check=lambda: _uniform_pairs(CONTINUING_CASES, continuing=True),
    ),
    learner_claim(
        "learner/epsilon-greedy",
        title="Q-learning with ε-greedy episodes",
        statement=f"For n ≤ {MAX_EXPLORED_N}, ε-greedy episodes from the start reach the "
        "closed-form Q* within theory's budget, and the greedy path finds the treasure exactly "
        "when γ > γ₀.",
        check=lambda: judge(_settings(explored=True), EXPLORED_CASES, attempt, against=_THEORY),
    ),
)
