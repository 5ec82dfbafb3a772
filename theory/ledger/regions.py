"""Known thresholds, found again by the general solvers for discount regions and bonuses."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product

import sympy
from flint import fmpz_poly

from theory import Source, claim
from theory.claims.verdict import Evidence, Verdict, decided
from theory.exact.algebraic import Algebraic, roots
from theory.formats.load import load_model
from theory.ledger import pictures
from theory.ledger.lin2022 import NOTATION
from theory.mdp.model import Model
from theory.treasure import formulas, models

REGIONS = Source(
    "regions",
    title="Known thresholds, found by the solver",
    setting="These claims are our own checks of Farsighted's general solvers, which take any "
    "finite model and know no formula for it. Each gives a solver a model whose threshold is known "
    "by other means, and compares the two exactly. The models are those of Lin, Xing and Liu, and "
    "two textbook examples that come with the package.",
    main=["regions/treasure"],
    notation={
        **{term: NOTATION[term] for term in ("γ", "n", "R, R_max")},
        "γ₀": "The threshold of Lin, Xing and Liu, above which the treasure is worth the wait.",
        "break point": "A discount at which the optimal actions change.",
        "bonus": "An amount added to one reward, here the treasure's.",
    },
    picture=pictures.two_loops,
    caption="The example sutton-barto. From the top, left pays 1 now, and right 2 a step later.",
)
known = partial(claim, source=REGIONS)

MAX_N = 6
MAX_BONUS_N = 12
RATIOS = (Fraction(1), Fraction(101, 100), Fraction(3, 2), Fraction(5), Fraction(1000))

Choices = list[tuple[Algebraic, tuple[str, ...]]]


def choices_at_start(model: Model) -> Choices:
    """From which γ on each set of actions is optimal in the start state."""
    from theory.mdp.solvers.exact import solve

    (start,) = model.start
    choices: Choices = []
    for interval in solve(model).intervals:
        names = tuple(model.actions[action] for action in sorted(interval.optimal[start]))
        if not choices or choices[-1][1] != names:
            choices.append((interval.start, names))
    return choices


def _described(choices: Choices) -> str:
    return ", then ".join(
        " or ".join(names)
        + (f" above {start.as_fraction() or start.decimal(12)}" if start > 0 else "")
        for start, names in choices
    )


def _papers_root(n: int, r_max: Fraction) -> list[Algebraic]:
    gain = sympy.cancel(formulas.GAIN.subs({formulas.n: n, formulas.R: r_max}))
    whole = sympy.Poly(gain, formulas.gamma).clear_denoms()[1]
    polynomial = fmpz_poly([int(coefficient) for coefficient in reversed(whole.all_coeffs())])
    return [root for root in roots(polynomial, Fraction(0), Fraction(1)) if root < 1]


def _treasure(build: Callable[[int, Fraction], Model]) -> Verdict:
    wrong = {}
    for n, ratio in product(range(1, MAX_N + 1), RATIOS):
        r_max, found = n * ratio, choices_at_start(build(n, n * ratio))
        if found != [(0, ("down",)), *((root, ("right",)) for root in _papers_root(n, r_max))]:
            wrong[f"optimal at n = {n}, R = {r_max}"] = _described(found)
    cases = MAX_N * len(RATIOS)
    summary = f"In {cases - len(wrong)} of {cases} cases the two are the same algebraic number, "
    return decided(Evidence.EXACT, f"{summary}or both absent.", wrong)


def _textbook(example: str, start: str, below: str, threshold: Fraction, above: str) -> Verdict:
    found = choices_at_start(load_model(f"example:{example}", start=start))
    summary = f"The solver finds: {_described(found)}."
    holds = found == [(Algebraic.rational(0), (below,)), (Algebraic.rational(threshold), (above,))]
    return decided(Evidence.EXACT, summary, None if holds else {"optimal": _described(found)})


def _sharp_bound() -> Verdict:
    from theory.mdp.play.requirements import Take
    from theory.mdp.solvers.bonus import BonusSpan, Target, bonuses_meeting

    for n, build in product(range(1, MAX_BONUS_N + 1), (models.episodic, models.continuing)):
        model, r_max = build(n, Fraction(n + 1)), n + 1
        last = model.states.index(f"[{n},0]" if build is models.episodic else str(n))
        treasure = Target("the treasure", frozenset({last}), models.RIGHT)
        sets_out = Take("the start", frozenset(model.start), models.RIGHT)
        found = bonuses_meeting(model, Fraction(n, n + 1), treasure, [sets_out]).spans
        bound = formulas.exactly(formulas.SHARP_BOUND, n, 0, 0)
        if found != (BonusSpan(bound - r_max, None),):
            ends = ", ".join(f"({span.low}, {span.high})" for span in found) or "none"
            summary = f"The bonus must exceed {bound - r_max}, and the solver finds: {ends}."
            return decided(Evidence.EXACT, summary, {"n": str(n), "R": str(r_max)})
    summary = f"In all {2 * MAX_BONUS_N} cases the two are the same open interval."
    return decided(Evidence.EXACT, summary, None)


_CASES = f"For n ≤ {MAX_N} and R/n in {{{', '.join(map(str, RATIOS))}}}"

CLAIMS = (
    known(
        "regions/treasure",
        title="The threshold of the episodic model",
        statement=f"{_CASES}, the episodic model's break point at the start is the paper's γ₀.",
        check=lambda: _treasure(models.episodic),
    ),
    known(
        "regions/treasure-loop",
        title="The threshold of the continuing model",
        statement=f"{_CASES}, the continuing model's break point at the start is the paper's γ₀.",
        check=lambda: _treasure(models.continuing),
    ),
    known(
        "regions/bonus",
        title="The bonus that makes the treasure worth the wait",
        statement=f"For n ≤ {MAX_BONUS_N}, R = n + 1 and γ = n/(n+1), the bonus solver finds that "
        "both treasure models set out just when R plus the bonus exceeds (n+1)((1+1/n)ⁿ − 1), "
        "as lemma/sharp-bound says.",
        check=_sharp_bound,
    ),
    known(
        "regions/sutton-barto",
        title="Two loops: a threshold at 1/2",
        statement="In Sutton and Barto's exercise 3.22, left is optimal below γ = 1/2, and right "
        "above it.",
        check=partial(_textbook, "sutton-barto", "top", "left", Fraction(1, 2), "right"),
    ),
    known(
        "regions/puterman",
        title="Two states: a threshold at 10/11",
        statement="In Puterman's two states, taking 10 at once is optimal below γ = 10/11, and the "
        "gamble above it.",
        check=partial(_textbook, "puterman", "s1", "a12", Fraction(10, 11), "a11"),
    ),
)
