"""Claims about returns in the episodic model, checked on its paths in exact fractions."""

from fractions import Fraction
from itertools import product

from theory.claims.verdict import Evidence, Outcome, Verdict, decided
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.ledger.lin2022 import computed, printed
from theory.treasure import models

MAX_N = 10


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
)
