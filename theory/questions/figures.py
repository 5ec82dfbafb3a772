"""Figures, values and discounts as text, with no digit that their bounds do not warrant."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from itertools import count

from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.play.figures import ANY_CHANCE, Range
from theory.mdp.regions import Regions, Span

Value = Fraction | Decimal

DIGITS = 6
SPANS_SHOWN = 12
LONGEST_FRACTION = 24  # in characters, of one that is shown after its decimal
_MOST_DIGITS = 15  # of a value that is not exact
_GAP = Fraction(1, 10**7)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def first_few(texts: list[str], shown: int, separator: str = "; ") -> str:
    more = [f"and {len(texts) - shown:,} more"] if len(texts) > shown else []
    return separator.join([*texts[:shown], *more])


def range_text(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def between(bounds: Iterable[float], digits: int) -> str:
    """Two bounds, rounded outwards."""
    low, high = (
        float(Context(digits, rounding).create_decimal(repr(end))) + 0.0  # never −0
        for end, rounding in zip(bounds, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
    return f"between {low:.{digits}g} and {high:.{digits}g}"


def figure_text(figure: Range | None, digits: int = 5) -> str:
    if figure is None or (figure == ANY_CHANCE and not figure.settled):
        return "not determined"
    if figure.settled:
        return range_text(*(f"{end:.{digits}g}" for end in figure))
    return between(figure, digits)


def chance_text(chance: Range, least: int = 5) -> str:
    """With at `least` so many digits. One just short of 1 is not shown as 1."""
    short_of_one = [end for end in chance if 1e-13 < 1 - end < 10**-least]
    digits = next(d for d in range(least, 17) if all(f"{p:.{d}g}" != "1" for p in short_of_one))
    return figure_text(chance, digits)


def certain_digits(centre: Fraction | float, error: Fraction | float) -> Decimal:
    """The decimal to which everything within `error` of `centre` rounds."""
    (top, bottom), (error_top, error_bottom) = centre.as_integer_ratio(), error.as_integer_ratio()
    if not top and not error_top:
        return Decimal(0)
    place = max(
        math.floor(math.log10(abs(over)) - math.log10(under)) + above
        for over, under, above in ((top, bottom, 1 - _MOST_DIGITS), (error_top, error_bottom, 1))
        if over
    )
    middle, margin, common = top * error_bottom, error_top * bottom, bottom * error_bottom
    while True:
        scale, unit = 2 * 10 ** max(-place, 0), common * 10 ** max(place, 0)
        low = ((middle - margin) * scale + unit) // (2 * unit)
        if low == ((middle + margin) * scale + unit) // (2 * unit):
            return Decimal(f"{low}e{place}")
        place += 1


def short(value: Value, digits: int = DIGITS) -> str:
    if isinstance(value, Decimal) and not value and value.adjusted():
        return f"0 ± 5e{value.adjusted() - 1}"
    return f"{Context(prec=digits).divide(*value.as_integer_ratio()):g}"


def ratio(number: Fraction) -> str:
    """Unlike `str`, it prints any number of digits."""
    return f"{Decimal(number.numerator)}/{Decimal(number.denominator)}".removesuffix("/1")


def with_fraction(value: Value, digits: int = DIGITS) -> str:
    """A decimal and, if that is rounded from a short fraction, the fraction."""
    decimal = short(value, digits)
    if isinstance(value, Decimal) or Fraction(decimal) == value:
        return decimal
    exact = min(format_fraction(value), ratio(value), key=len)
    return f"{decimal} (exactly {exact})" if len(exact) <= LONGEST_FRACTION else f"about {decimal}"


def decimal_places(decimal: Fraction) -> int:
    return next(places for places in count(1) if 10**places % decimal.denominator == 0)


def rounded_up(bound: Fraction) -> float:
    """A bound with two digits that still holds."""
    above = Context(2, ROUND_CEILING).divide(bound.numerator, bound.denominator)
    return max(float(above), 1e-300) if bound else 0.0


def log_horizon(gamma: Algebraic | Fraction) -> float:
    """The natural logarithm of 1/(1 − γ), which floats hold however near γ is to 1."""
    if gamma == 1:
        return math.inf
    exact, places = Algebraic.rational(gamma) if isinstance(gamma, Fraction) else gamma, 30
    while (gap := 1 - Fraction(exact.decimal(places))) * 10**places < 10**4:
        places *= 2
    return math.log(gap.denominator) - math.log(gap.numerator)


def _places_apart(first: Algebraic, second: Algebraic) -> int:
    """The decimal place in which two numbers that are not equal differ."""
    while True:
        gap = max(first.lower - second.upper, second.lower - first.upper)
        if gap > 100 * (first.upper - first.lower + second.upper - second.lower):
            return math.ceil(math.log10(gap.denominator) - math.log10(gap.numerator))
        max(first, second, key=lambda number: number.upper - number.lower).halve()


class Labels:
    """Spells the break points of `regions`, each apart from its neighbours, 0, 1 and `also`."""

    def __init__(self, regions: Regions, also: Iterable[Fraction | None] = ()) -> None:
        self._regions, self._certified = regions, regions.method == "certified"
        self._also = [Algebraic.rational(n) for n in (0, 1, *also) if n is not None]
        self._spelt: dict[tuple[int, int], str] = {}
        # The two ends of a gap in certified regions are not told apart: it reads as one point.
        self._neighbours: dict[int, list[Algebraic]] = {}
        for interval in regions.intervals:
            self._neighbours.setdefault(id(interval.start), []).append(interval.end)
            self._neighbours.setdefault(id(interval.end), []).append(interval.start)
        self.covered = Span(regions.intervals[0].start, regions.intervals[-1].end)

    def _decimal(self, number: Algebraic, least: int) -> str:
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
        """Exact where a short decimal is. Otherwise rounded, and never so that it looks exact."""
        if number in (0, 1):
            return self.long(number)
        text = self._decimal(number, 6)
        while number != Fraction(text) and text.endswith("00"):
            text = self._decimal(number, len(text))
        return text.rstrip("0") if number == Fraction(text) else text

    def span(self, span: Span) -> str:
        start, closed = self.short(span.start), span.start_included and span.end_included
        if span.is_point:
            return f"γ {'=' if span.start == Fraction(start) else '≈'} {start}"
        if self._certified and closed and span.width < min(_GAP, (1 - span.end.lower) / 100):
            return f"γ ≈ {start}"
        left, right = "≤" if span.start_included else "<", "≤" if span.end_included else "<"
        return f"{start} {left} γ {right} {self.short(span.end)}"

    def spans(self, spans: Sequence[Span], most: int, separator: str = "; ") -> str:
        """The `most` widest, in their order, and how many others there are."""
        widest = sorted(range(len(spans)), key=lambda place: -spans[place].width)[:most]
        more = [f"and {len(spans) - most:,} more, which --json lists"] if spans[most:] else []
        return separator.join([*(self.span(spans[place]) for place in sorted(widest)), *more])

    def set_lines(self, met: Sequence[Span], undecided: Sequence[Span]) -> list[str]:
        """The γ at which something is proved, a span to a line, and those at which it is open."""
        found = "  " + (self.spans(met, SPANS_SHOWN, "\n  ") or "no γ")
        if not undecided:
            return [found]
        so_far = "" if met else ", as far as is decided"
        return [found + so_far, f"Undecided: {self.spans(undecided, 3)}"]

    def _loss(self) -> float:
        return rounded_up(max(interval.loss for interval in self._regions.intervals))

    def method_lines(self) -> list[str]:
        method = f"Method: {self._regions.method}, for {self.span(self.covered)}."
        if not self._certified:
            return [method]
        intervals, loss, share = self._regions.intervals, self._loss(), self._regions.precision
        lines = [
            f"{method} The optimal actions are proved to lie in known sets.",
            f"Between gaps, play within those loses at most {loss:g} of value in any state.",
        ]
        if share and all(interval.decided or not interval.resolved for interval in intervals):
            percent = format_fraction(100 * share)
            lines.append(f"At each γ, it loses at most {percent}% of the largest optimal value.")
        return lines

    def span_facts(self, span: Span) -> dict[str, object]:
        ends = self.long(span.start), self.long(span.end)
        return interval_facts(*ends, span.start_included, span.end_included)

    def facts(self, **sets: Sequence[Span]) -> dict[str, object]:
        """The JSON of the method, and of these `sets` of γ."""
        covered = self.span_facts(self.covered)
        facts = {name: list(map(self.span_facts, spans)) for name, spans in sets.items()}
        return {"method": self._regions.method, "range": covered, "loss": self._loss(), **facts}


def interval_facts(
    start: str | None, end: str | None, start_included: bool = False, end_included: bool = False
) -> dict[str, object]:
    return {"from": start, "to": end, "from_included": start_included, "to_included": end_included}
