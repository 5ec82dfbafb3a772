"""Decides whether every statement in a certificate is exactly true of a model.

Take an interval that begins at a confirmed break point, or where the range does, and a policy from
its sets. Its stated actions must have the advantage 0 for all γ. Let β be the first root after the
beginning of any other advantage, or 1. If those others are negative at one point before β, they are
so up to β: the policy is optimal there, the sets are exact, and no break point lies between. At β
it is still optimal, and the actions that vanish there join the sets: β is the next break point.
"""

import reprlib
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from flint import fmpq

from theory.mdp.certificates.exact_checker.intervals import Invalid, Walk
from theory.mdp.certificates.exact_checker.roots import Root, rational
from theory.mdp.certificates.files import Certificate, Ends
from theory.mdp.model import Model

__all__ = ["Invalid", "check"]

MAX_WIDTH = Fraction(1, 10**9)


def check(model: Model, certificate: Certificate, advance: Callable[[int, int], None]) -> None:
    """Raises `Invalid`, or returns. `advance` gets the intervals done and their number."""
    points, count = certificate.breakpoints, len(certificate.intervals)
    if count != len(points) + 1:
        raise Invalid(f"{len(points)} break points make {len(points) + 1} intervals, not {count}")
    if any(a.upper >= b.lower for a, b in pairwise(points)):
        raise Invalid("the enclosures are not ascending and disjoint")
    if not 0 <= certificate.low < certificate.high <= 1:
        raise Invalid("its range is empty, or goes beyond 1")

    high, walk = _exact(certificate.high), Walk(model)
    changes = walk.read(certificate.intervals[0], "interval 1")
    begin = rational(_exact(certificate.low))
    for number, point in enumerate(points, 1):
        advance(number - 1, count)
        where = f"break point {number}"
        end, joining = walk.cross(changes, begin, point.upper, f"interval {number}")
        if not joining or not _encloses(point, end):
            found = f"it is near {_shown(end)}" if joining else "no action changes there"
            raise Invalid(f"{where} is not in its enclosure of at most 1e-9: {found}")
        if end.side_of(high) >= 0:
            raise Invalid(f"{where} is outside the range")
        at = walk.read(point.changes, where)
        if wrong := walk.differing(at) ^ joining:
            truth = "also" if min(wrong) in joining or walk.holds(min(wrong)) else "not"
            raise Invalid(f"at {where}, {walk.named(min(wrong))} is {truth} optimal")
        changes = walk.read(certificate.intervals[number], f"interval {number + 1}")
        switching = walk.differing(changes)
        if point.kind != (kind := "switch" if switching else "touch"):
            raise Invalid(f"by its actions {where} is a {kind}, not {reprlib.repr(point.kind)}")
        # Up to the first state that changes, play is the same on both sides.
        if point.on_path != walk.meets(joining | switching):
            raise Invalid(f"by its actions {where} is {'off' if point.on_path else 'on'} the path")
        begin = end
    advance(count - 1, count)
    end, joining = walk.cross(changes, begin, certificate.high, f"interval {count}")
    if joining and end.side_of(high) < 0:
        raise Invalid(f"a break point near {_shown(end)} is missing")
    if certificate.blackwell is not None and not _encloses(certificate.blackwell, begin):
        raise Invalid("the Blackwell factor is not in its enclosure of at most 1e-9")
    advance(count, count)


def _encloses(ends: Ends, root: Root) -> bool:
    inside = root.side_of(_exact(ends.lower)) >= 0 >= root.side_of(_exact(ends.upper))
    return inside and ends.upper - ends.lower <= MAX_WIDTH


def _exact(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _shown(root: Root) -> str:
    while root.high - root.low > fmpq(1, 10**16):
        root.halve()
    return f"{int(root.low.p) / int(root.low.q):.15g}"
