"""Reads a power. As in the checker, b^(x + y) is b^x·b^y where that is valid, so that γⁿ, γⁿ⁺¹ and
γ²ⁿ share one atom."""

from typing import NamedTuple

from flint import fmpq

from theory.arithmetic.formulas import RING, Quotient, primitive
from theory.coq.reading import Reader
from theory.coq.terms import ONE, ZERO, Term, inverse, number
from theory.coq.translation import POWER, POWER_DEFINED
from theory.proof.arithmetic import MAX_DEGREE, MAX_ROOT


class _Split(NamedTuple):
    """`proof` shows that the base to the `exponent` is defined, and is `power`."""

    exponent: Term
    power: Term
    proof: str

    def raised(self, times: int) -> "_Split":
        proof = f"(splits_times {times} {self.proof})"
        return _Split(number(times) * self.exponent, self.power**times, proof)


def read_power(reader: Reader, term: Term) -> None:
    base, exponent = term.parts
    if base == ONE:
        return reader.rewrite(term, ONE, reader.cite("power_of_one", exponent))
    value = reader.read(exponent)
    content, below = primitive(value.below)
    parts = {
        Quotient(RING.from_dict({monomial: 1}), below): count / content
        for monomial, count in value.above.terms()
    }
    if value.unknowns and (parts == {value: 1} or not _may_split(reader, base, parts)):
        return reader.name(term)
    total, product, proof = ZERO, ONE, reader.cite("splits_zero", base)
    for part in (_part(reader, base, count, unit) for unit, count in parts.items()):
        total, product = total + part.exponent, product * part.power
        proof = f"(splits_plus {proof} {part.proof})"
    reader.rewrite(term, product, f"(splits_as _ {proof} {reader.equal(exponent, total)})")
    if value.unknowns or not reader.is_whole(value):
        reader.know_axiom(term)
    return None


def _may_split(reader: Reader, base: Term, parts: dict[Quotient, fmpq]) -> bool:
    if reader.is_plain(ZERO < base):
        return True
    if not all(count.q == 1 and reader.is_whole(unit) for unit, count in parts.items()):
        return False
    return reader.is_plain(base.differs(0)) or all(
        count > 0 and reader.is_plain(ZERO <= reader.term(unit)) for unit, count in parts.items()
    )


def _part(reader: Reader, base: Term, count: fmpq, unit: Quotient) -> _Split:
    """base^(count·unit), as a whole power of base^unit or of one of its roots."""
    if abs(count.p) > MAX_DEGREE or count.q > MAX_ROOT:
        return _unit(reader, base, unit * Quotient(count))
    split = _unit(reader, base, unit)
    if count.q > 1:
        root = _unit(reader, base, unit * Quotient(fmpq(1, count.q)))
        again = root.raised(int(count.q))
        same = reader.equal(again.exponent, split.exponent)
        proof = reader.cite("splits_same", again.proof, split.proof, same)
        reader.know(again.power.equals(split.power), proof)
        split = root
    split = split.raised(abs(int(count.p)))
    if count > 0:
        return split
    proof = reader.cite("splits_opposite", base.differs(0), split.proof)
    return _Split(-split.exponent, inverse(split.power), proof)


def _unit(reader: Reader, base: Term, unit: Quotient) -> _Split:
    if (exponent := reader.term(unit)) == ONE:
        return _Split(ONE, base, reader.cite("splits_one", base))
    reader.name(power := POWER(base, exponent))
    return _Split(exponent, power, reader.cite("splits_unit", POWER_DEFINED(base, exponent)))
