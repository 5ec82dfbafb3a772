"""The models of the ledger's sources, drawn as SVG when a page asks for them."""

from functools import partial

from theory.learner import sim

_GREY, _GREEN, _RED, _BLUE = "#6e7781", "#116329", "#b4232c", "#0b5cad"
_INKS = {"P": _BLUE, "$": _GREEN, "*": _BLUE, "@": _RED, "a": "#8250df", "b": "#8250df"}


def of_model(source: str) -> str:
    """A model of a few states, named as on the command line."""
    from theory.claims.diagram import diagram
    from theory.formats.load import load_model

    return diagram(source, load_model(source), None)


treasure = partial(of_model, "treasure-loop:n=3,r_max=20")
two_loops = partial(of_model, "example:sutton-barto")
two_states = partial(of_model, "example:puterman")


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
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 290" width="720" height="290" '
        f'font-family="sans-serif" font-size="13" text-anchor="middle">{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, words: str, colour: str = "#1f2328") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}">{words}</text>'
