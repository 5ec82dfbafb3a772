"""Figure 3: the signs and zeros of F and f that Section 4 reads off its five panels."""

from decimal import Decimal
from typing import NamedTuple

from sympy import E, Expr, Integer, Poly, Rational, cancel, fraction

from theory.claims.verdict import Evidence, Verdict, decided
from theory.display.exhibits import Curve, Plot, Point, Table
from theory.ledger.lin2022 import computed, printed
from theory.proof.evaluate import enclose, sign
from theory.treasure import formulas
from theory.treasure.threshold import threshold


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
        "lin2022/fig3",
        title="Figure 3: the signs and zeros of F and f",
        statement="At n = 4 and R_max = 20, 5e, 8, 6 and 4, F and f have the signs at 0.8, and F "
        "the zeros, that the paper reads off Figure 3.",
        check=_check_fig3,
        note=f"{printed.EXTRACTED_TEXT} The curves are ours; the readings are those of its prose.",
    ),
)
