"""The models of the ledger's sources, drawn as SVG when a page asks for them."""

from collections.abc import Iterable
from functools import partial

from theory.learner import sim

_GREY, _GREEN, _GOLD, _RED, _BLUE = "#6e7781", "#116329", "#f2c12e", "#b4232c", "#0b5cad"
_RADIUS = 13
_INKS = {"P": _BLUE, "$": _GREEN, "*": _BLUE, "@": _RED, "a": "#8250df", "b": "#8250df"}


def of_model(source: str) -> str:
    """A model of a few states, named as on the command line."""
    from theory.claims.diagram import diagram
    from theory.formats.load import load_model

    return diagram(source, load_model(source), None)


two_loops = partial(of_model, "example:sutton-barto")
two_states = partial(of_model, "example:puterman")


def treasure() -> str:
    """The episodic and the continuing model at n = 4."""
    n, gap = 4, 56
    parts = [_text(170, 16, "Episodic"), _text(540, 16, "Continuing")]
    for right in range(n + 2):
        for down in range(n + 2 - right):
            x, y, ends = 30 + gap * right, 60 + gap * down, right + down == n + 1
            if not ends:
                parts.append(_arrow(x, y, x + gap, y, _GREY if down else _GREEN))
                parts.append(_arrow(x, y, x, y + gap))
            parts.append(_state(x, y, _GOLD if right > n else _GREY if ends else "#fff"))
    for right in range(n + 2):
        x = 400 + gap * right
        if right <= n:
            reward = "R" if right == n else "−1"
            parts += [_text(start + gap * (right + 0.5), 48, reward, _GREEN) for start in (30, 400)]
            parts.append(_arrow(x, 60, x + gap, 60, _GREEN))
        dashes = ' stroke-dasharray="4 3"' if right > n else ""
        if right:
            parts.append(f'<path d="M{x} 73V130h-{gap}" fill="none" stroke="{_GREY}"{dashes}/>')
        parts.append(_state(x, 60, _GOLD if right > n else "#fff"))
    parts += [
        _arrow(400, 130 + _RADIUS, 400, 60),
        _text(512, 150, "down: reward 0, back to the start"),
        _text(18, 93, "0"),
        *(_text(x, 40, "start") for x in (26, 396)),
        *(_text(x + gap * (n + 1) + 8, 38, "treasure") for x in (30, 400)),
        _text(706, 105, "at once"),
        _text(290, 262, "grey: the episode ends"),
    ]
    return _svg(735, 362, parts)


def mazes() -> str:
    """The three maps that the package holds."""
    size = 17
    parts = []
    for name, left, top in (("corridor", 105, 26), ("sparse", 10, 82), ("dense", 370, 82)):
        rows = sim.mazes.MAZES[name].text.split("\n")
        parts.append(_text(left + size * len(rows[0]) / 2, top - 8, name.capitalize()))
        for down, row in enumerate(rows):
            for right, cell in enumerate(row):
                x, y = left + size * right, top + size * down
                fill = _GREY if cell == "#" else "#f3f4f6"
                parts.append(f'<rect x="{x}" y="{y}" width="16" height="16" fill="{fill}"/>')
                if cell in _INKS:
                    parts.append(_text(x + 8, y + 13, cell, _INKS[cell]))
    parts.append(_text(360, 277, "P start, $ coin, * diamond, @ poison, a and b patrollers"))
    return _svg(720, 290, parts)


def _state(x: float, y: float, fill: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{_RADIUS}" fill="{fill}" stroke="#1f2328"/>'


def _text(x: float, y: float, words: str, colour: str = "#1f2328") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}">{words}</text>'


def _arrow(x: float, y: float, to_x: float, to_y: float, colour: str = _GREY) -> str:
    """From the rim of one state to that of another."""
    start, end = complex(x, y), complex(to_x, to_y)
    along = (end - start) / abs(end - start)
    start, end = start + _RADIUS * along, end - _RADIUS * along
    points = (start, end, end - along * (8 + 3j), end - along * (8 - 3j), end)
    path = "L".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)
    return f'<path d="M{path}" fill="{colour}" stroke="{colour}"/>'


def _svg(width: int, height: int, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="sans-serif" font-size="13" text-anchor="middle">'
        f"{''.join(parts)}</svg>"
    )
