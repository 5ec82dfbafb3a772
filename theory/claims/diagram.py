"""A model of a few states as inline SVG. It takes its ink from the page, light or dark."""

import cmath
from collections import defaultdict
from math import degrees, pi, sin

from markupsafe import Markup

from theory.mdp.model import Model

# Points are complex numbers, in pixels, with the imaginary axis pointing down.
_RADIUS, _APART, _LINE = 20, 250, 15  # of a state; between neighbours; of a label's line
_MARGIN = 85 + 35j  # around the middle of a state or a label
_SVG = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="The MDP {}" viewBox="{} {}" '
    'width="{:.0f}" fill="currentColor" text-anchor="middle" font-size="13" '
    'style="max-width: 100%; overflow: visible">{}</svg>'
)
_STATE = Markup('<circle transform="translate({})" r="{}" fill="{}" stroke="currentColor"/>')
_ARROW = Markup('<path d="M{} C{} {} {} M{} L{} {}" fill="none" stroke="currentColor"/>')
_TEXT = Markup('<text y="{:.1f}" transform="translate({}) rotate({:.0f})">{}</text>')
_CAPTION = ["r is the reward, and p the probability", "where that is below 1."]


def diagram(name: str, model: Model, marked: str | None) -> Markup:
    """The states stand in a ring. An arrow has a line for each action that takes it."""
    count = len(model.states)
    outward = [(-1j if count > 2 else -1) * cmath.exp(2j * pi * n / count) for n in range(count)]
    places = [_APART / 2 / sin(pi / max(count, 2)) * direction for direction in outward]
    labels = defaultdict(list)
    for state, moves in enumerate(model.transitions):
        for action, outcomes in moves.items():
            for chance, to, reward, _ in outcomes:
                likely = "" if chance == 1 else f", p = {chance}"
                label = f"{model.actions[action]}: r = {reward}{likely}".replace("-", "−")
                labels[state, state if to is None else to].append(label)
    parts, middles = [], list(places)
    for (state, to), lines in labels.items():
        start, end, away = places[state], places[to], outward[state]
        if state == to:
            first, second = (start + 75 * away * cmath.exp(turn) for turn in (-0.55j, 0.55j))
            middle, slant = start + away * (75 + 60 * abs(away.real)), 1 + 0j
        else:
            step = end - start
            side = -1j * _unit(step)
            first, second = (start + step * share + 22 * side for share in (1 / 3, 2 / 3))
            along = 0.5 if abs(step) < _APART + 1 else 0.3  # Diagonals cross at their middles.
            middle = start + step * along + side * (20 + _LINE * len(lines) / 2)
            slant = step if step.real > 0 else -step
        start, end = start + _RADIUS * _unit(first - start), end + _RADIUS * _unit(second - end)
        left, right = (end + 9 * _unit(second - end) * cmath.exp(turn) for turn in (-0.4j, 0.4j))
        parts.append(_ARROW.format(*map(_at, (start, first, second, end, left, end, right))))
        parts += _label(middle, lines, slant)
        middles.append(middle)
    for label, place in zip(model.states, places, strict=True):
        parts.append(
            _STATE.format(_at(place), _RADIUS, "#d1343e66" if label == marked else "#8883")
        )
        parts += _label(place, [label], 1)
    xs, ys = [point.real for point in middles], [point.imag for point in middles]
    caption = complex((min(xs) + max(xs)) / 2, max(ys) + 55)
    parts += _label(caption, [*_CAPTION, "The claim fails in the red state." if marked else ""], 1)
    corner = complex(min(xs), min(ys)) - _MARGIN
    size = complex(max(xs), caption.imag) + _MARGIN - corner
    return _SVG.format(name, _at(corner), _at(size), size.real, Markup().join(parts))


def _label(middle: complex, lines: list[str], slant: complex) -> list[Markup]:
    top, angle = _LINE * (0.78 - len(lines) / 2), degrees(cmath.phase(slant))
    return [_TEXT.format(top + _LINE * n, _at(middle), angle, line) for n, line in enumerate(lines)]


def _at(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _unit(vector: complex) -> complex:
    return vector / abs(vector)
