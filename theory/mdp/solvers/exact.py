"""Finds every break point of a finite MDP, exactly.

The method is parametric policy iteration (Smallwood 1966; Hordijk, Dekker and Kallenberg 1985).
A policy's advantages are rational functions of γ, so it stays optimal up to the next root of one
of their numerators. After a switch, only the pairs whose advantage has changed are looked at again.

In a model with chance, the certified sweep first proves most pairs not optimal. The others include
an optimal policy, so a policy that none of them improves is optimal, and only they need numerators.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import fmpz_poly

from theory.exact.algebraic import Algebraic, between, roots, sign_at, simplest_dyadic
from theory.mdp.floats.graph import is_deterministic, marked, parts, reachable_table
from theory.mdp.floats.policy_iteration import myopic_policy, optimal
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices
from theory.mdp.rational import TooMuchWork
from theory.mdp.regions import Assembly, Interrupted, Progress, Regions
from theory.mdp.solvers.certified.sweep import by_switches
from theory.mdp.symbolic import Determinants, Paths

SCREEN_FROM = 2000  # states × pairs of a part; below it, exact roots for every pair are quicker
LAST_SCREENED = 1 - 2.0**-24  # Nearer to 1, floats rule nothing out.
ENCLOSURE_BITS = 30  # 2⁻³⁰ is just below 10⁻⁹
# Work is counted in binary digits of the polynomials and tables that are examined.
_ROOT_WORK = 5_000  # for each polynomial, however short
_OUTCOME_WORK = 130


def solve(
    model: Model,
    *,
    low: Fraction = Fraction(0),
    high: Fraction = Fraction(1),
    progress: Progress | None = None,
    allowance: float = math.inf,
) -> Regions:
    """The model's regions between `low` and `high`. `progress` is told the γ reached.

    Ctrl-C raises `Interrupted`, and work past the `allowance` raises `TooMuchWork`.
    """
    table = reachable_table(model)
    assembly = Assembly(table, "exact")
    try:
        for start, end, at_start, inside in _Sweep(table, low, allowance).stretches(high):
            if assembly.continues(at_start, inside):
                assembly.extend(end)
            else:
                _cell(start, ENCLOSURE_BITS)  # Narrowed now, it leaves little to do after Ctrl-C.
                assembly.append(start, end, at_start, inside)
            if progress is not None:
                progress(float(end.lower))
    except KeyboardInterrupt:
        raise Interrupted(_enclosed(assembly.regions()) if assembly.intervals else None) from None
    return _enclosed(assembly.regions())


@np.errstate(all="ignore")
def guessed_policy(table: Table, gamma: float) -> Indices:
    policy = myopic_policy(table)
    return optimal(table, policy, min(gamma, LAST_SCREENED)).policy if gamma else policy


class _Contest:
    """The pairs whose advantage has the sign of `polynomial`, in a cell that stops at `end`.

    It has that `sign` just above the γ last passed, and up to the first root `ahead`, if any.
    That lies between the floats `earliest` and `latest`, which are 2 if there is none.
    """

    def __init__(self, polynomial: fmpz_poly, gamma: Algebraic, end: Fraction) -> None:
        self.polynomial, self._end = polynomial, end
        found = [] if polynomial.is_zero() else roots(polynomial, *_widened(gamma.lower, end))
        self.ahead = [root for root in found if root <= end]
        self.advance(gamma)

    def advance(self, gamma: Algebraic) -> None:
        self.ahead = [root for root in self.ahead if gamma < root]
        inside = between(gamma, self.ahead[0]) if self.ahead else self._end
        self.sign = sign_at(self.polynomial, inside)
        self.measure()

    def measure(self) -> None:
        """Takes the floats from the root's enclosure, which comparisons narrow."""
        ends = (self.ahead[0].lower, self.ahead[0].upper) if self.ahead else (2, 2)
        self.earliest, self.latest = map(float, ends)


@lru_cache(maxsize=1)
def _widened(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """Roots are found sooner between short fractions, which lie just outside these."""
    below = simplest_dyadic(max(low - (1 - low) / 128, Fraction(0)), low)
    return below, simplest_dyadic(high, high + (1 - high) / 128)


class _Sweep:
    """A policy, and for each pair its contest, with that contest's sign and floats."""

    def __init__(self, table: Table, low: Fraction, allowance: float) -> None:
        self._table, self._allowance, self._gamma = table, allowance, Algebraic.rational(low)
        self._deterministic = is_deterministic(table.model)
        self._values = Paths(table) if self._deterministic else Determinants(table)
        self._first_policy = guessed_policy(table, 0 if self._deterministic else float(low))
        self._values.follow(self._first_policy.tolist())
        self._contest = np.empty(len(table.state), object)
        self._sign, self._earliest, self._latest = np.empty((3, len(table.state)))
        self._by_key: dict[Hashable, _Contest] = {}
        self._by_fingerprint: dict[int, _Contest] = {}

    def stretches(self, high: Fraction) -> Iterator[tuple[Algebraic, Algebraic, Flags, Flags]]:
        """Open intervals in turn, each with the optimal pairs at its start and inside it."""
        at_start = np.zeros(len(self._sign), bool)
        for cell_end, possible in self._cells(self._gamma.lower, high):
            self._end, stale = min(cell_end, high), np.flatnonzero(possible)
            self._sign[:], self._earliest[:], self._latest[:] = -1, 2, 2
            while self._gamma < self._end:
                self._judge(stale)
                while better := np.flatnonzero(self._sign > 0).tolist():
                    stale = self._values.follow(better)
                    if not self._deterministic:
                        self._spend(_OUTCOME_WORK * int(self._table.outcomes[stale].sum()))
                    self._judge(stale[possible[stale]])
                end, stale = self._next_tie()
                inside = self._sign == 0
                yield self._gamma, end, at_start, inside
                self._gamma, at_start = end, inside | marked(self._table, stale)

    def _cells(self, start: Fraction, end: Fraction) -> Iterator[tuple[Fraction, Flags]]:
        """Closed cells that cover the range: each one's end, and the pairs that may be optimal.

        A cell goes on until another pair may be optimal, or half of the policy's rivals cannot be.
        """
        table = self._table
        possible = everything = np.ones(len(table.state), bool)
        sizes = (len(pairs) * len(np.unique(table.state[pairs])) for pairs in parts(table))
        if not self._deterministic and start < LAST_SCREENED and max(sizes) >= SCREEN_FROM:
            low, high = math.nextafter(start, 0), min(math.nextafter(end, 1), LAST_SCREENED)
            for stretch in by_switches(table, low, high, self._first_policy):
                rivals, before = stretch.possible.sum() - table.size, possible.sum() - table.size
                if (stretch.possible & ~possible).any() or 2 * rivals < before:
                    yield Fraction(stretch.start), possible
                    possible = stretch.possible
            yield Fraction(high), possible
        yield Fraction(1), everything

    def _judge(self, pairs: Indices) -> None:
        """Puts each pair in its contest, as that stands just above the present γ."""
        if not self._deterministic:  # There contests end with their cell, and are too long to keep.
            self._by_key, self._by_fingerprint = {}, {}
        listed, now = pairs.tolist(), float(self._gamma.upper)
        keys: Sequence[Hashable] = self._values.keys(listed)
        for key, pair in dict(zip(keys, listed, strict=True)).items():
            if key not in self._by_key:
                self._by_key[key] = self._contest_of(self._values.advantage(pair))
            contest = self._by_key[key]
            if contest.earliest <= now and contest.ahead[0] <= self._gamma:
                contest.advance(self._gamma)
        self._contest[pairs] = contests = [self._by_key[key] for key in keys]
        self._sign[pairs] = [contest.sign for contest in contests]
        self._note_floats(pairs, contests)

    def _contest_of(self, polynomial: fmpz_poly) -> _Contest:
        """Symmetry gives many pairs one polynomial, whose roots are found only once."""
        fingerprint = hash(polynomial(3))
        known = self._by_fingerprint.get(fingerprint)
        if known is None or known.polynomial != polynomial:
            # Finding roots shifts the polynomial, which adds a digit for each degree.
            length = polynomial.length()
            self._spend(_ROOT_WORK + length * (length + polynomial.height_bits()))
            known = self._by_fingerprint[fingerprint] = _Contest(polynomial, self._gamma, self._end)
        return known

    def _next_tie(self) -> tuple[Algebraic, Indices]:
        """The next root of any advantage, or else the cell's end, and the pairs that tie there."""
        pairs = np.flatnonzero(self._earliest <= self._latest.min(initial=1))
        contests = self._contest[pairs].tolist()
        distinct = sorted(dict.fromkeys(contests), key=lambda contest: contest.latest)
        first = min([*(contest.ahead[0] for contest in distinct), Algebraic.rational(self._end)])
        due = {contest for contest in distinct if contest.ahead[0] == first}
        for contest in distinct:
            contest.measure()
        self._note_floats(pairs, contests)
        return first, pairs[[contest in due for contest in contests]]

    def _note_floats(self, pairs: Indices, contests: Sequence[_Contest]) -> None:
        self._earliest[pairs] = [contest.earliest for contest in contests]
        self._latest[pairs] = [contest.latest for contest in contests]

    def _spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise TooMuchWork


def _enclosed(regions: Regions) -> Regions:
    """With disjoint enclosures that depend on the numbers, and not on how they were found."""
    ends = [*(interval.start for interval in regions.intervals), regions.intervals[-1].end]
    bits = [ENCLOSURE_BITS] * len(ends)
    cells = [_cell(end, ENCLOSURE_BITS) for end in ends]
    for first, second in pairwise(range(len(ends))):
        while cells[first][1] >= cells[second][0]:
            wider = min(bits[first], bits[second])
            for place in (first, second):
                bits[place] = max(bits[place], wider + 1)
                cells[place] = _cell(ends[place], bits[place])
    points = zip(regions.breakpoints, cells[1:], strict=False)
    enclosed = (replace(point, lower=lower, upper=upper) for point, (lower, upper) in points)
    return replace(regions, breakpoints=tuple(enclosed))


def _cell(number: Algebraic, bits: int) -> tuple[Fraction, Fraction]:
    """The number itself if it is a fraction, and else its neighbours among multiples of 2^−bits."""
    unit = Fraction(1, 2**bits)
    below, exact = number.floor(unit) * unit, number.as_fraction()
    return (below, below + unit) if exact is None else (exact, exact)
