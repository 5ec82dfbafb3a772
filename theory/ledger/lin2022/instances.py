"""Claims about instances of the episodic model, checked exactly: the returns of its paths,
Table 4, and the signs and zeros of F and f that Section 4 reads off Figure 3."""

from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from sympy import E, Expr, Integer, Poly, Rational, cancel, fraction

from theory.claims.verdict import Evidence, Outcome, Verdict, decided
from theory.display.exhibits import Curve, Plot, Point, Table
from theory.exact.numbers import format_fraction
from theory.ledger.lin2022 import computed, printed
from theory.proof.evaluate import enclose, sign
from theory.treasure import formulas, models
from theory.treasure.threshold import threshold

MAX_N = 10  # for the claims about every path


def _misses(n: int, *, charge_last_step: bool) -> dict[str, tuple[Fraction, ...]]:
    """Every path that misses the treasure, spelled with 0 for right and 1 for down, and its
    rewards. They are the coefficients of its return as a polynomial in γ, and none is R_max."""
    model = models.episodic(n, printed.R_MAX, charge_last_step=charge_last_step)

    def onward(state: int | None) -> dict[str, tuple[Fraction, ...]]:
        if state is None:
            return {"": ()}
        return {
            f"{action}{path}": (move.reward, *rewards)
            for action, (move,) in model.transitions[state].items()
            for path, rewards in onward(move.next_state).items()
        }

    return {path: rewards for path, rewards in onward(0).items() if "1" in path}


def _check_eq09() -> Verdict:
    n, gamma = printed.N, printed.TABLE_GAMMA
    values = {
        path: (sum((r * gamma**k for k, r in enumerate(rewards)), Fraction(0)), path.count("0"))
        for path, rewards in _misses(n, charge_last_step=False).items()
    }
    wrong = [path for path, (actual, stated) in values.items() if actual != stated]
    if not wrong:
        return Verdict(Outcome.UNDECIDED, None, f"No path at n = {n} contradicts (9).")
    # The paths on which the two readings of the last step agree make the plainest example.
    shown = next((path for path in wrong if path.endswith("111")), wrong[0])
    actual, stated = values[shown]
    summary = (
        f"At n = {n} and γ = {format_fraction(gamma)}, (9) differs from the return on "
        f"{len(wrong)} of the {len(values)} paths that miss the treasure."
    )
    found = {"n": str(n), "gamma": format_fraction(gamma), "path": shown}
    found |= {"return": format_fraction(actual), "(9) gives": str(stated)}
    return decided(Evidence.EXACT, summary, found)


def _check_eq09_corrected() -> Verdict:
    agree = {
        path: rewards == (*(int(action) - 1 for action in path[:n]), 0)
        for n in range(1, MAX_N + 1)
        for path, rewards in _misses(n, charge_last_step=False).items()
    }
    same, wrong = sum(agree.values()), min(agree, key=agree.__getitem__)
    summary = f"The two sides are the same polynomial in γ on {same:,} of the {len(agree):,} paths."
    return decided(Evidence.EXACT, summary, None if agree[wrong] else {"path": wrong})


def _check_eq10() -> Verdict:
    for n, charged in product(range(1, MAX_N + 1), (True, False)):
        paths = _misses(n, charge_last_step=charged)
        resting = paths["1" * (n + 1)]
        for path, rewards in paths.items():
            if any(ours > best for ours, best in zip(rewards, resting, strict=True)):
                summary = f"Path {path} earns more than all-down at some step."
                return Verdict(Outcome.UNDECIDED, None, summary)
    return Verdict(
        Outcome.HOLDS,
        Evidence.EXACT,
        "On every such path, under both readings of the last step, no coefficient of the return "
        "as a polynomial in γ exceeds that of all-down.",
    )


def _solved(*, charge_last_step: bool) -> dict[str, tuple[Fraction, ...]]:
    """Q* for Table 4's settings, by backward induction: every move leads to a later state."""
    model = models.episodic(printed.N, printed.R_MAX, charge_last_step=charge_last_step)
    q: dict[int | None, tuple[Fraction, ...]] = {None: (Fraction(0),)}
    for state in reversed(range(len(model.states))):
        q[state] = tuple(
            move.reward + printed.TABLE_GAMMA * max(q[move.next_state])
            for (move,) in model.transitions[state].values()
        )
    return {name: q[state] for state, name in enumerate(model.states)}


def _against_table4(*, charge_last_step: bool) -> Verdict:
    solved = _solved(charge_last_step=charge_last_step)
    rows, wrong = [], {}
    for (state, q), entry in zip(solved.items(), printed.TABLE_4, strict=True):
        ours, theirs = ", ".join(map(format_fraction, q)), f"{entry}, 0"
        differs = q != (Fraction(entry), Fraction(0))
        rows.append((state, theirs, ours, "≠ differs" if differs else "="))
        if differs:
            wrong[f"Q({state}, ·)"] = f"{ours} in the model; printed {theirs}"
    table = Table(
        "Table 4: Q(s, right), Q(s, down). The state [x,y] is reached by x moves right and y down",
        ("State", "Printed", "Exact", "Compared"),
        tuple(rows),
        stressed=tuple(index for index, row in enumerate(rows) if row[-1] != "="),
    )
    summary = f"Solved exactly, the model gives {len(rows) - len(wrong)} of the {len(rows)} rows."
    return decided(Evidence.EXACT, summary, wrong, table)


class _Panel(NamedTuple):
    letter: str
    r_name: str
    r_max: Expr
    signs: str  # of F and f at n/(n + 1)
    root: str | None


_NO_ZERO = "none below 1"
_PANELS = (
    _Panel("a", "20", Integer(20), "+ +", "0.567"),
    _Panel("b", "5e", 5 * E, "+ +", "0.643"),
    _Panel("c", "8", Integer(8), "+ −", "0.77"),
    _Panel("d", "6", Integer(6), "− −", "0.855"),
    _Panel("e", "4", Integer(4), "− −", None),
)


def _value(curve: Expr, gamma: Rational) -> float:
    return float(enclose(curve, {formulas.gamma: gamma}))


def _sign(curve: Expr, gamma: Rational) -> str:
    return {1: "+", -1: "−", 0: "0", None: "?"}[sign(curve, {formulas.gamma: gamma})]


def _zero_is_as_printed(curve: Expr, root: str | None) -> bool:
    """F changes sign among the numbers that round to `root`; with none, its only zero is at 1."""
    if root is None:
        numerator = Poly(fraction(cancel(curve))[0], formulas.gamma)
        return bool(numerator.count_roots(0, 1) == 1 and numerator.eval(1) == 0)
    decimals = root.removeprefix("0.")
    ends = (Rational(10 * int(decimals) + half, 10 ** (len(decimals) + 1)) for half in (-5, 5))
    return [_sign(curve, end) for end in ends] == ["−", "+"]


def _plot(panel: _Panel, curves: dict[str, Expr], gamma0: Decimal | None) -> Plot:
    """Where there is no γ₀, F tends to 0 only as γ tends to 1."""
    grid = [Rational(step, 50) for step in range(50)] + [Rational(999, 1000)]
    return Plot(
        f"Fig. 3({panel.letter}): n = {printed.N}, R_max = {panel.r_name}",
        "γ",
        "value",
        tuple(
            Curve(name, tuple(map(float, grid)), tuple(_value(curve, g) for g in grid))
            for name, curve in curves.items()
        ),
        zero_line=True,
        points=(Point(f"our zero of F: {gamma0 or _NO_ZERO}", float(gamma0 or 1), 0),),
    )


def _check_fig3() -> Verdict:
    simple = formulas.SIMPLE_GAMMA.xreplace({formulas.n: Integer(printed.N)})
    rows, plots, wrong = [], [], {}
    for panel in _PANELS:
        point = {formulas.n: Integer(printed.N), formulas.R: panel.r_max}
        curves = {"F": formulas.F.xreplace(point), "f": formulas.SMALL_F.xreplace(point)}
        values = ", ".join(f"{_value(curve, simple):+.4f}" for curve in curves.values())
        gamma0, stated = threshold(printed.N, panel.r_name, digits=5).gamma0, panel.root or _NO_ZERO
        if " ".join(_sign(curve, simple) for curve in curves.values()) != panel.signs:
            wrong[f"F(0.8), f(0.8) in ({panel.letter})"] = values
        if not _zero_is_as_printed(curves["F"], panel.root):
            wrong[f"zero of F in ({panel.letter})"] = f"the paper has {stated}"
        ours = str(gamma0 or _NO_ZERO)
        rows.append((panel.letter, panel.r_name, panel.signs, values, stated, ours))
        plots.append(_plot(panel, curves, gamma0))
    header = ("Panel", "R_max", "Stated signs", "F(0.8), f(0.8)", "Stated zero", "Our zero")
    summary = (
        f"{2 * len(rows) - len(wrong)} of {2 * len(rows)} readings are confirmed: the signs at 0.8 "
        "and the zeros in fractions or Arb balls, and panel (e) by an exact count of roots."
    )
    table = Table("The panels of Figure 3", header, tuple(rows))
    return decided(Evidence.EXACT, summary, wrong, table, *plots)


CLAIMS = (
    computed(
        "lin2022/eq09",
        title="Equation (9): the gain of the other paths",
        statement="A path that misses the treasure returns n + 1 − Σₖ Aₖ₋₁.",
        check=_check_eq09,
        expected="refuted",
        kind="error",
        note="(9) counts the moves right, without their sign or discount. The conclusion that the "
        "paper draws from it, (10), stands.",
        correction=computed(
            "lin2022/eq09-corrected",
            title="Equation (9), corrected: the gain of the other paths",
            statement=f"For n ≤ {MAX_N}, with the rewards of (4), a path that misses the treasure "
            "returns −Σₖ₌₁ⁿ γᵏ⁻¹(1 − Aₖ₋₁).",
            check=_check_eq09_corrected,
        ),
    ),
    computed(
        "lin2022/eq10",
        title="Equation (10): resting is the best other path",
        statement=f"For n ≤ {MAX_N} and every γ in (0, 1), no path that misses the treasure "
        "returns more than moving down throughout.",
        check=_check_eq10,
    ),
    computed(
        "lin2022/eq04-vs-table4",
        title="Table 4 under the printed rewards",
        statement="Table 4 lists the optimal action values under the rewards of (4), where a last "
        "move that misses the treasure earns 0.",
        check=lambda: _against_table4(charge_last_step=False),
        expected="refuted",
        kind="error",
        note="The model of (4) and the table disagree in four entries. The experiments appear to "
        "have charged −1 for a last move right. Neither all-right "
        "nor all-down makes such a move, so γ₀ is the same under both readings.",
        correction=computed(
            "lin2022/eq04-vs-table4-corrected",
            title="Table 4 when the last move costs 1",
            statement="Table 4 lists the optimal action values when a last move right that misses "
            "the treasure costs 1, like every other.",
            check=lambda: _against_table4(charge_last_step=True),
        ),
    ),
    computed(
        "lin2022/fig3",
        title="Figure 3: the signs and zeros of F and f",
        statement="At n = 4 and R_max = 20, 5e, 8, 6 and 4, F and f have the signs at 0.8, and F "
        "the zeros, that the paper reads off Figure 3.",
        check=_check_fig3,
        note=f"{printed.EXTRACTED_TEXT} The curves are ours; the readings are those of its prose.",
    ),
)
