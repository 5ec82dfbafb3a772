"""Finding a state or an action from what a user calls it."""

from collections.abc import Sequence

from theory.errors import InputError

_SHOWN = 8


def find(names: Sequence[str], wanted: str | int, *, what: str) -> int:
    """The place of `wanted` among `names`. Its number serves too, unless some name is a number."""
    text = str(wanted)
    for spelling in (text, text.strip(), text.replace(" ", "")):
        if spelling in names:
            return names.index(spelling)
    numbered = text.isdecimal() and len(text) < 20 and int(text) < len(names)
    if numbered and not any(name.isdecimal() for name in names):
        return int(text)
    shown = names if len(names) <= _SHOWN else (*names[: _SHOWN - 1], "…", names[-1])
    raise InputError(f"the model has no {what} {text!r}; its {what}s are {', '.join(shown)}")
