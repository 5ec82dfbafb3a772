"""Claims in SymPy's terms: their formulas as they were written, or else a refusal.

Python turns `g == 1` into False, and SymPy turns `x / x` into 1, before `claim` sees them. So the
code that writes a formula is run in a form that evaluates nothing: see `rewriting`. A claims file
is run in that form. Elsewhere the call is run again in it: see `following`. Either way a formula
counts only if `building` saw each of its parts being made.
"""

from collections.abc import Mapping
from types import FrameType
from typing import Any

from theory.claims.as_written.building import HOOKS, Unfollowed, leaves, watching
from theory.claims.as_written.following import followed_arguments

UNFOLLOWED = (
    "a formula came by a route that cannot be followed, where Python or SymPy may have changed it. "
    "Write it as text. This is what arrived, so check that no part, such as x/x, is missing:"
)


def as_written(passed: Mapping[str, Any], caller: FrameType) -> Mapping[str, Any] | None:
    """The arguments that `caller` wrote, by name, or None if they cannot be followed."""
    terms = {name: x for name, x in passed.items() if not all(type(y) is str for y in leaves(x))}
    if not terms:
        return passed
    if (record := watching.get()) is not None and HOOKS in caller.f_globals:
        return passed if record.vouches_for(terms) else None
    try:
        return {**passed, **followed_arguments(terms, caller)}
    except Unfollowed:
        return None
