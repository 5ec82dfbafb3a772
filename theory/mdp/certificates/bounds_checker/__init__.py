"""Confirms each statement of a bounded certificate, from bounds that `Proof` has proved.

A piece is confirmed when closed ranges that cover it each rule out every action outside its sets
and, for an interval, keep to its loss. If each set is one class of twins, those are the optimal
actions and lose nothing. A gap holds a switch if some state's optimal actions on its two sides
are disjoint.
"""

import math
import reprlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from theory.errors import FarsightedError
from theory.mdp.certificates.bounds_checker.proof import Proof, Table, Unproved
from theory.mdp.certificates.files import CertifiedCertificate, Changes, Ends
from theory.mdp.floats.graph import reachable_table
from theory.mdp.floats.series import Follower, Series, cover, optimal_at
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Floats

MAX_STEPS = 5000  # expansions for one piece
_MAX_HALVINGS = 60
_MAX_DOUBTS = 5
_PROBES = 8
_ROUGH_HALVINGS = 3
_SPARE = 0.08
_ROUNDS = 500  # for a width: a sweep can try another piece, but a stated loss must be met


class Refuted(FarsightedError):
    """The message names a statement that is false."""


class Unconfirmed(FarsightedError):
    """The message names a statement that was neither proved nor shown false."""


def check(
    model: Model, certificate: CertifiedCertificate, advance: Callable[[int, int], None]
) -> None:
    """Raises `Refuted` or `Unconfirmed`, or returns. `advance` gets intervals done, and of all."""
    intervals, gaps = certificate.intervals, certificate.gaps
    _check_layout(certificate)
    table = Table(model)
    if not table.usable:
        raise Unconfirmed("the model has a probability too small for floats")
    walk, doubts = _Walk(model, table), []
    sets = _sets(table, certificate)
    with np.errstate(all="ignore"):
        left = next(sets)
        for number, interval in enumerate(intervals, 1):
            advance(number - 1, len(intervals))
            # An interval with no room for a gap beside it comes from a sweep to a tolerance.
            rough = any(gap.lower == gap.upper for gap in gaps[max(number - 2, 0) : number])
            doubts.append(walk.confirm(interval, left, f"interval {number}", interval.loss, rough))
            if number <= len(gaps):
                gap, within, right = gaps[number - 1], next(sets), next(sets)
                # What is confirmed of an interval holds at its ends too.
                if gap.lower < gap.upper or (left & ~within).any():
                    doubts.append(walk.confirm(gap, within, f"gap {number}"))
                if gap.switch and table.count(left & right).all():
                    doubts.append(walk.confirm_switch(gap, f"gap {number}"))
                left = right
            # A false statement further on is worth finding, but each doubt is slow.
            doubts = [doubt for doubt in doubts if doubt]
            if len(doubts) >= _MAX_DOUBTS:
                break
    if doubts:
        raise Unconfirmed(doubts[0])
    advance(len(intervals), len(intervals))


def _check_layout(certificate: CertifiedCertificate) -> None:
    intervals, gaps = certificate.intervals, certificate.gaps
    if len(intervals) != len(gaps) + 1:
        raise Refuted(f"{len(gaps)} gaps make {len(gaps) + 1} intervals, not {len(intervals)}")
    for number, interval in enumerate(intervals, 1):
        if not 0 <= interval.lower < interval.upper <= 1:
            raise Refuted(f"interval {number} is empty or not within (0, 1)")
    for number, gap in enumerate(gaps, 1):
        if not intervals[number - 1].upper == gap.lower <= gap.upper == intervals[number].lower:
            raise Refuted(f"gap {number} is not just what lies between its two intervals")


def _sets(table: Table, certificate: CertifiedCertificate) -> Iterator[Flags]:
    """The pairs that each piece allows, in turn. A class of twins must be named whole."""

    def changed(before: Flags, changes: Changes, where: str) -> Flags:
        named = [(state, action) for state, actions in changes.items() for action in actions]
        pairs = table.find(named)
        wrong = [named[place][0] for place in np.flatnonzero(pairs < 0)]
        for state in (*wrong, *(state for state, actions in changes.items() if not actions)):
            stated = f"{reprlib.repr(sorted(changes[state]))} in state {reprlib.repr(state)}"
            raise Refuted(f"{where} states {stated}, which no play can choose")
        touched = np.zeros(len(table.names), bool)
        touched[table.state[pairs]] = True
        allowed = before & ~touched[table.state]
        classes, members = np.unique(pairs, return_counts=True)
        allowed[classes] = members == table.class_size[classes]
        for place in np.flatnonzero(~allowed[pairs]):
            # With no whole class in the set, some optimal action is outside it.
            fault = Unconfirmed if table.count(allowed)[table.state[pairs[place]]] else Refuted
            state, action = named[place]
            raise fault(f"{where} has action {action!r} in state {state!r} without its twin")
        if not before.any() and not touched.all():
            raise Refuted(f"{where} gives no action for state {table.names[touched.argmin()]!r}")
        return allowed

    allowed = np.zeros(len(table.state), bool)
    for number, interval in enumerate(certificate.intervals, 1):
        allowed = changed(allowed, interval.changes, f"interval {number}")
        yield allowed
        if number <= len(certificate.gaps):
            yield changed(allowed, certificate.gaps[number - 1].changes, f"gap {number}")


class _Walk:
    def __init__(self, model: Model, table: Table) -> None:
        # The table of the proposals numbers states and pairs as the checker's own does.
        self._table, self._floats = table, reachable_table(model)
        self._follower = Follower(self._floats)
        self._last: Series | None = None  # at the upper end of the piece before
        self._share = 1e-9  # the largest loss so far, as a share of the largest value

    def confirm(
        self,
        piece: Ends,
        allowed: Flags,
        where: str,
        stated: Fraction | None = None,
        rough: bool = False,
    ) -> str | None:
        """Returns what it could not confirm, if anything. An interval has a `stated` loss."""
        low, high = _float(piece.lower, -1), _float(piece.upper, 1)
        if high == 1:
            return f"{where} reaches too near to γ = 1"
        # Every state has a pair, so each has just one if there are no more than that.
        loss = None if np.count_nonzero(allowed) == len(self._table.names) else stated
        if loss is None and allowed.all():
            return None

        def holds(series: Series, low: float, high: float) -> bool:
            proof = self._prove(series, low, high)
            return proof is not None and self._doubt(proof, allowed, loss) is None

        def holds_roughly(low: float, high: float, halvings: int) -> bool:
            series = self._follower.series(low, high, self._share / 2, allowed)
            if loss and loss < 1e300 and series.at.largest > 0:
                self._share = min(max(self._share, float(loss) / series.at.largest), 0.01)
            halves = (low, (low + high) / 2), ((low + high) / 2, high)
            return holds(series, low, high) or (
                halvings > 0 and all(holds_roughly(*half, halvings - 1) for half in halves)
            )

        last, self._last = self._last, None
        if last and stated is None and holds(last, low, high):
            return None
        if rough and high - low <= 1 - high and holds_roughly(low, high, _ROUGH_HALVINGS):
            return None
        self._follower.forget(allowed)
        stuck = self._cover(low, high, holds)
        if stuck is None:
            return None
        self._refute(piece, allowed, stated, stuck, where)
        proof = self._at(stuck)
        doubt = self._doubt(proof, allowed, loss) if proof else None
        return f"in {where}, near γ = {stuck:.15g}, {doubt or 'no bound on the values was found'}"

    def _cover(
        self, low: float, high: float, holds: Callable[[Series, float, float], bool]
    ) -> float | None:
        """Covers the range from the top down. Returns the γ at which that failed, if it did."""
        top, step = high, min(high - low, 30 * (1 - high))
        for _ in range(MAX_STEPS):
            series = self._expanded(top, step)
            self._last = self._last or series
            if series.reach < 1 and step >= top - low and holds(series, low, top):
                return None
            if (reached := _descend(series, step * series.reach, low, holds)) is None:
                return top
            if reached <= low:
                return None
            top, step = reached, min(reached - low, 3 * (top - reached))
        return top

    def _expanded(self, top: float, step: float) -> Series:
        at = optimal_at(self._floats, self._follower.policy, top)
        self._follower.policy = at.policy
        return Series(at, -max(step, 1e-18))

    def _prove(self, series: Series, low: float, high: float) -> Proof | None:
        guess = series.guess(low, high)
        values = np.ascontiguousarray(guess.values.T)

        # The test of a width is strict here, and rounds in its own way.
        beyond = high * (1 + 4 * self._floats.padding)

        def propose(demand: Floats, negligible: float) -> Floats:
            return cover(series.at, demand + 1e-299, beyond, _SPARE, negligible, _ROUNDS)

        try:
            return Proof(self._table, low, high, values, guess.level, guess.policy, propose)
        except Unproved:
            return None

    def _doubt(self, proof: Proof, allowed: Flags, loss: Fraction | None) -> str | None:
        if (open_pairs := ~allowed & ~(proof.advantage < 0)).any():
            return f"{self._table.named(int(open_pairs.argmax()))} could not be ruled out"
        with suppress(Unproved):
            if (
                loss is None
                or proof.loss(allowed, _SPARE * float(min(loss, Fraction(10**300)))) <= loss
            ):
                return None
        return "the bound on the loss could not be proved"

    def _refute(
        self, piece: Ends, allowed: Flags, loss: Fraction | None, stuck: float, where: str
    ) -> None:
        """Looks for one γ of the piece at which a statement is certainly false."""
        low, high = _float(piece.lower, 1), _float(piece.upper, -1)
        shares = [0, *(10.0**-power for power in range(1, 12, 2)), *np.arange(1, _PROBES) / _PROBES]
        for gamma in [*(stuck - share * (stuck - low) for share in [*shares, 1]), high]:
            # The inequalities are strict, so what they show at an open end holds just inside it.
            if not (low <= gamma <= high and (proof := self._at(gamma))):
                continue
            worse = proof.advantage < 0
            if not (counts := self._table.count(allowed & ~worse)).all():
                state = self._table.names[counts.argmin()]
                raise Refuted(
                    f"in {where}, at γ = {gamma:.15g}, no action stated for {state!r} is optimal"
                )
            worst = int(np.where(allowed, proof.advantage, np.inf).argmin())
            if loss is not None and (lost := -float(proof.advantage[worst])) > loss:
                raise Refuted(
                    f"in {where}, at γ = {gamma:.15g}, {self._table.named(worst)} loses about "
                    f"{lost:.3g} or more, which is above the stated bound"
                )

    def confirm_switch(self, gap: Ends, where: str) -> str | None:
        """For a gap whose neighbours' sets do not show the switch."""
        low, high, count = _float(gap.lower, 1), _float(gap.upper, -1), self._table.count
        # The actions that are optimal at an end include those that are optimal just beyond it.
        if low <= high < 1 and (first := self._at(low)) and (last := self._at(high)):
            survivors, unchanged = ~(first.advantage < 0), False
            if not count(survivors & ~(last.advantage < 0)).all():
                return None
            with suppress(Refuted):
                unchanged = count(survivors).max() == 1 and not self.confirm(gap, survivors, where)
            if unchanged:
                raise Refuted(f"{where} holds no switch")
        return f"no switch could be proved in {where}"

    def _at(self, gamma: float) -> Proof | None:
        return self._prove(self._expanded(gamma, 0.0), gamma, gamma)


def _descend(
    series: Series, step: float, low: float, holds: Callable[[Series, float, float], bool]
) -> float | None:
    """How far down from its centre the series confirms the piece, or None if not at all."""
    top = series.at.gamma
    for halvings in range(_MAX_HALVINGS):
        bottom = low if step >= 0.999 * (top - low) else top - step
        if bottom == top > low or (halvings == 2 and not holds(series, top, top)):
            break
        if holds(series, bottom, top):
            return bottom
        step /= 2
    return None


def _float(number: Fraction, side: int) -> float:
    """The nearest float that is not below `number` if `side` is 1, or not above it if −1."""
    near = float(number)
    return math.nextafter(near, side * math.inf) if (Fraction(near) - number) * side < 0 else near
