"""Discounts as text, with enough digits that none is taken for its neighbour, and what an answer
says of its method, of the range of γ that it covers, and of what it leaves open.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from itertools import count

from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.regions import Regions, Span
from theory.questions.wording import counted

_SHORT_DENOMINATOR = 1000
_GAP = Fraction(1, 10**7)
_SPANS_SHOWN = 12
_UNDECIDED_SHOWN = 3


class Labels:
    """Spells the break points of `regions`, each apart from the others, 0, 1 and `also`."""

    def __init__(self, regions: Regions, also: Iterable[Fraction | None] = ()) -> None:
        # The two ends of a gap in certified regions are not told apart: it reads as one point.
        ends = [(interval.start, interval.end) for interval in regions.intervals]
        self._also = [Algebraic.rational(n) for n in (0, 1, *also) if n is not None]
        self._neighbours: dict[int, list[Algebraic]] = {}
        for left, right in ends:
            self._neighbours.setdefault(id(left), []).append(right)
            self._neighbours.setdefault(id(right), []).append(left)
        self._marks = [end for both in ends for end in both]
        self._solved, self._certified = regions, regions.method == "certified"
        self.covered = Span(ends[0][0], ends[-1][1])
        self._spelt: dict[tuple[int, int], str] = {}

    def _mark(self, number: Algebraic) -> Algebraic:
        if id(number) in self._neighbours:
            return number
        return next(mark for mark in self._marks if mark == number)

    def _decimal(self, number: Algebraic, least: int) -> str:
        number = self._mark(number)
        if (id(number), least) not in self._spelt:
            others = [n for n in (*self._neighbours[id(number)], *self._also) if n != number]
            places = max(least, *(_places_apart(number, other) + 2 for other in others))
            self._spelt[id(number), least] = f"{number.decimal(places):f}"
        return self._spelt[id(number), least]

    def long(self, number: Algebraic) -> str:
        """At least 30 significant digits."""
        if number in (0, 1):
            return "0" if number == 0 else "1"
        return self._decimal(number, 29 + _places_apart(number, self._also[0]))

    def short(self, number: Algebraic) -> str:
        """Exact where that is short. Otherwise rounded, and never so that it looks exact."""
        if number in (0, 1):
            return self.long(number)
        places = 6
        while True:
            text = self._decimal(number, places)
            if number == Fraction(text):
                return text.rstrip("0")
            if not text.endswith("00"):
                break
            places = len(text)
        simple = Fraction(text).limit_denominator(_SHORT_DENOMINATOR)
        return format_fraction(simple) if number == simple else text

    def span(self, span: Span) -> str:
        if span.is_point:
            text = self.short(span.start)
            return f"γ {'=' if span.start == Fraction(text) else '≈'} {text}"
        closed = span.start_included and span.end_included
        if self._certified and closed and span.width < min(_GAP, (1 - span.end.lower) / 100):
            return f"γ ≈ {self.short(span.start)}"
        left, right = (
            "≤" if closed else "<" for closed in (span.start_included, span.end_included)
        )
        return f"{self.short(span.start)} {left} γ {right} {self.short(span.end)}"

    def spans(self, spans: Sequence[Span], most: int) -> list[str]:
        """The `most` widest, in their order, and how many others there are."""
        widest = sorted(range(len(spans)), key=lambda place: -spans[place].width)[:most]
        more = [f"and {len(spans) - most:,} more, which --json lists"] if spans[most:] else []
        return [*(self.span(spans[place]) for place in sorted(widest)), *more]

    def span_json(self, span: Span) -> dict[str, object]:
        return {
            "from": self.long(span.start),
            "to": self.long(span.end),
            "from_included": span.start_included,
            "to_included": span.end_included,
        }

    def method_json(self) -> dict[str, object]:
        covered, loss = self.span_json(self.covered), loss_json(self._loss())
        return {"method": self._solved.method, "range": covered, "loss": loss}

    def _loss(self) -> Fraction:
        return max(interval.loss for interval in self._solved.intervals)

    def method_lines(self) -> list[str]:
        solved = self._solved
        method = f"Method: {solved.method}, for {self.span(self.covered)}."
        if not self._certified:
            return [method]
        lines = [
            f"{method} The optimal actions are proved to lie in known sets.",
            f"Between gaps, play within those loses at most {rounded_up(self._loss()):g} of "
            "discounted value in any state.",
        ]
        if solved.precision and all(i.decided or not i.resolved for i in solved.intervals):
            share = format_fraction(100 * solved.precision)
            lines.append(f"At each γ, it loses at most {share}% of the largest optimal value.")
        if undecided := sum(not interval.decided for interval in solved.intervals):
            every = counted(len(solved.intervals), "interval")
            lines.append(f"On {undecided:,} of {every}, some state's best action is undecided.")
        return lines

    def set_json(self, met: Sequence[Span], undecided: Sequence[Span]) -> dict[str, object]:
        return self.method_json() | {
            "intervals": list(map(self.span_json, met)),
            "undecided": list(map(self.span_json, undecided)),
        }

    def set_lines(self, met: Sequence[Span], undecided: Sequence[Span]) -> list[str]:
        """The γ at which something is proved, a span to a line, and those at which it is open."""
        none = "no γ, as far as is decided" if undecided else "no γ"
        lines = [f"  {text}" for text in self.spans(met, _SPANS_SHOWN) or [none]]
        if undecided:
            lines.append(f"Undecided: {'; '.join(self.spans(undecided, _UNDECIDED_SHOWN))}")
        return lines


def distance(first: Algebraic, second: Algebraic) -> Fraction:
    """Between two different numbers: never too large, and right to one part in a hundred."""
    while True:
        gap = max(first.lower - second.upper, second.lower - first.upper)
        if gap > 100 * (first.upper - first.lower + second.upper - second.lower):
            return gap
        max(first, second, key=lambda number: number.upper - number.lower).halve()


def log_horizon(gamma: Algebraic | Fraction) -> float:
    """The natural logarithm of 1/(1 − γ), which floats hold however near γ is to 1."""
    if gamma == 1:
        return math.inf
    exact, places = Algebraic.rational(gamma) if isinstance(gamma, Fraction) else gamma, 30
    while (gap := 1 - Fraction(exact.decimal(places))) * 10**places < 10**4:
        places *= 2
    return math.log(gap.denominator) - math.log(gap.numerator)


def _places_apart(first: Algebraic, second: Algebraic) -> int:
    gap = distance(first, second)
    return math.ceil(math.log10(gap.denominator) - math.log10(gap.numerator))


def decimal_places(decimal: Fraction) -> int:
    return next(places for places in count(1) if 10**places % decimal.denominator == 0)


def rounded_up(bound: Fraction) -> float:
    """A bound with two digits that still holds."""
    above = Context(2, ROUND_CEILING).divide(bound.numerator, bound.denominator)
    return max(float(above), 1e-300) if bound else 0.0


def loss_json(bound: Fraction) -> float | None:
    """None if no float is that large."""
    return above if math.isfinite(above := rounded_up(bound)) else None
