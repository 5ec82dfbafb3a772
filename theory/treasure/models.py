"""The paper's two treasure models in exact fractions, and their optimal action values."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import sympy

from theory.errors import InputError, require_whole
from theory.exact.numbers import parse_fraction, parse_real
from theory.mdp.model import Model, Transition
from theory.treasure import formulas
from theory.treasure.formulas import exactly

ACTIONS = ("right", "down")
RIGHT, DOWN = 0, 1
MAX_EPISODIC_N = 1_000
MAX_CONTINUING_N = 100_000
MAX_CLOSED_FORM_N = 1_000  # each exact value has about n times the digits of γ
E_PLACES = 30
_E = round(Fraction(str(sympy.E.evalf(2 * E_PLACES))), E_PLACES)

ActionValues = tuple[tuple[Fraction, Fraction], ...]  # Q(s, right) and Q(s, down) for each state

_ZERO, _ONE, _COST = Fraction(0), Fraction(1), Fraction(-1)


def cells(n: int) -> list[tuple[int, int]]:
    """The episodic states, as (moves right, moves down), in the order of the paper's Table 2."""
    return [(x, y) for x in range(n + 1) for y in range(n + 1 - x)]


def episodic(n: int, r_max: Fraction, *, charge_last_step: bool = True) -> Model:
    """Section 3: every episode takes n + 1 moves, and only moving right throughout earns `r_max`.

    A last move right that misses the treasure costs 1 in the paper's tables and nothing in its
    equation (4). `charge_last_step` chooses the tables' reading.
    """
    require_whole("n", n, 1, MAX_EPISODIC_N)
    index = {cell: state for state, cell in enumerate(cells(n))}

    def reward_right(x: int, y: int) -> Fraction:
        if x == n:
            return r_max
        return _COST if x + y < n or charge_last_step else _ZERO

    return Model(
        states=tuple(f"[{x},{y}]" for x, y in index),
        actions=ACTIONS,
        transitions=tuple(
            {
                RIGHT: (Transition(_ONE, index.get((x + 1, y)), reward_right(x, y)),),
                DOWN: (Transition(_ONE, index.get((x, y + 1)), _ZERO),),
            }
            for x, y in index
        ),
        start={0: _ONE},
    )


def continuing(n: int, r_max: Fraction) -> Model:
    """Section 6.1: states 0 to n in a row. A move down, or the treasure, leads back to 0."""
    require_whole("n", n, 1, MAX_CONTINUING_N)
    rest, treasure = Transition(_ONE, 0, _ZERO), Transition(_ONE, 0, r_max)
    return Model(
        states=tuple(str(x) for x in range(n + 1)),
        actions=ACTIONS,
        transitions=tuple(
            {RIGHT: (Transition(_ONE, x + 1, _COST) if x < n else treasure,), DOWN: (rest,)}
            for x in range(n + 1)
        ),
        start={0: _ONE},
    )


def episodic_q(
    n: int, r_max: Fraction, gamma: Fraction, *, charge_last_step: bool = True
) -> ActionValues:
    """Q* of `episodic`, from (7). Off the top row the treasure is lost, and resting is best."""
    top_row = _one_attempt(n, r_max, gamma)
    return tuple(
        (top_row[x] if y == 0 else _COST if x + y < n or charge_last_step else _ZERO, _ZERO)
        for x, y in cells(n)
    )


def continuing_q(n: int, r_max: Fraction, gamma: Fraction) -> ActionValues:
    """Q* of `continuing`, from (7) and (40): one attempt, and then the start's value again."""
    top_row = _one_attempt(n, r_max, gamma)
    start_value = max(exactly(formulas.LOOP_GAIN, n, r_max, gamma), _ZERO)
    return tuple(
        (value + gamma ** (n + 1 - x) * start_value, gamma * start_value)
        for x, value in enumerate(top_row)
    )


def _one_attempt(n: int, r_max: Fraction, gamma: Fraction) -> list[Fraction]:
    """The value of moving right from each top-row cell: go on to the treasure, or pay and rest."""
    require_whole("n", n, 1, MAX_CLOSED_FORM_N)
    if r_max <= 0:
        raise InputError(f"the closed forms need r_max above 0; got {r_max}")
    if not 0 <= gamma < 1:
        raise InputError(f"the closed forms need 0 ≤ gamma < 1; got {gamma}")
    return [max(exactly(formulas.GAIN, n - x, r_max, gamma), _COST) for x in range(n + 1)]


def from_spec(text: str, kw: Mapping[str, object], *, loops: bool) -> Model:
    """The model `treasure:n=4,r_max=20`, from the `text` after the colon and from `kw`."""
    settings = dict(kw)
    known = ("n", "r_max") if loops else ("n", "r_max", "charge_last_step")
    for part in filter(str.strip, text.split(",")):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if name in settings:
            raise InputError(f"the treasure model's {name} is given twice")
        settings[name] = value
    for name in settings:
        if name not in known:
            raise InputError(f"this treasure model takes {', '.join(known)}, not {name!r}")
    if not {"n", "r_max"} <= settings.keys():
        raise InputError("a treasure model needs n and r_max, as in treasure:n=4,r_max=20")
    n = parse_fraction(settings["n"], name="n")
    if n.denominator != 1:
        raise InputError(f"n must be a whole number, not {settings['n']}")
    prize = parse_real(settings["r_max"], name="r_max")
    r_max = prize.coefficient * (_E if prize.times_e else 1)
    charge = str(settings.get("charge_last_step", True)).lower()
    if charge not in ("true", "false"):
        raise InputError(f"charge_last_step must be true or false, not {charge!r}")
    if loops:
        model = continuing(int(n), r_max)
    else:
        model = episodic(int(n), r_max, charge_last_step=charge == "true")
    rounded = f"r_max = {prize} is no fraction: rounded e to {E_PLACES} places"
    return replace(
        model,
        notes=(rounded,) if prize.times_e else (),
        family="treasure-loop" if loops else "treasure",
    )
