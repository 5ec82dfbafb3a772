"""Facts about one point: the step Evaluate, and the example that meets a claim's hypotheses.

Numbers are compared through enclosures that Coq computes. An example's MDP is written as tables,
and Coq checks each table of values against its Bellman equation.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from flint import arb, fmpq

from theory.coq.knowledge import NotShown
from theory.coq.logic import established
from theory.coq.printing import argument, written
from theory.coq.reading import Reader, Reading, term_for
from theory.coq.statement import Translated
from theory.coq.sums import unfold
from theory.coq.terms import (
    NUMBER,
    SEQUENCE,
    ZERO,
    Kind,
    NotExported,
    Term,
    Variable,
    Word,
    between,
    everywhere,
    number,
)
from theory.coq.translation import LN, Scope, binder, is_written_out
from theory.proof import mdp_terms as mdp
from theory.proof.evaluate import at_each_pair, enclose
from theory.proof.language import Evaluate
from theory.proof.precision import working_precision
from theory.proof.small_mdp import SmallMDP
from theory.proof.terms import PLACE, Call, Element, Sequence, with_parts
from theory.proof.terms import TERMS as CHECKED_TERMS

_BITS = 30  # The ends of an enclosure have about so many.
_LARGEST = 2**50  # Coq's enclosures are that precise between this and its inverse.
_MAX_UNFOLDED = 50
_IF_LESS = Word("if_less", None, (NUMBER,) * 4, pointwise=True)


def evaluated(reader: Reader, formula: Term) -> str:
    """A proof of a true formula with no variables."""
    with reader.trying():
        return established(reader, formula)
    with working_precision(128):
        _settle(reader, formula)
    return established(reader, formula)


def _settle(reader: Reader, term: Term) -> Any:
    """Makes known what can be computed of its closed parts. Returns its enclosure, or None."""
    if term.head == "Sum" and not term.free:
        return _settle_sum(reader, term)
    balls = [_settle(reader, part) for part in term.parts]
    if term.free or term.binds or any(ball is None for ball in balls):
        return None
    if term.head == "number":
        return arb(term.label)
    if term.operator in ("exp", "ln", "**"):
        return _enclosed(reader, term, balls)
    match term.head:
        case "+" | "-" | "*" | "/":
            a, b = balls
            return {"+": a + b, "-": a - b, "*": a * b, "/": a / b}[term.head]
        case "opposite":
            return -balls[0]
        case "^":
            return balls[0] ** term.label
        case "word" if (
            term.label.source in CHECKED_TERMS and not CHECKED_TERMS[term.label.source].whole
        ):
            return CHECKED_TERMS[term.label.source].value(*balls)  # type: ignore[misc]
    return None


def _settle_sum(reader: Reader, total: Term) -> Any:
    summand, low, high = total.parts
    length = reader.read(high - low + 1).value.constant
    if length is None or length > _MAX_UNFOLDED:
        return None
    balls = [_settle(reader, total.at(low + k)) for k in range(int(length))]
    for k in range(int(length) + 1):
        unfold(reader, total.with_parts(summand, low, high - k))
    return None if any(ball is None for ball in balls) else sum(balls, arb(0))


def _enclosed(reader: Reader, term: Term, balls: list[Any]) -> Any:
    if (exact := reader.read(term).value.constant) is not None:
        return arb(exact)
    inner, ball, lemma = term.parts[-1], balls[-1], term.operator
    if lemma == "ln" and (fraction := reader.read(inner).value.constant) is not None:
        _factor_logarithm(reader, fraction)
    if term.head == "**":
        if not balls[0] > 0:
            return None
        logarithm = LN(term.parts[0])
        inner, ball, lemma = (
            inner * logarithm,
            ball * _enclosed(reader, logarithm, balls[:1]),
            "power",
        )
    if not ball.is_finite():
        return None
    fraction = reader.read(inner).value.constant
    is_plain = fraction is not None and fmpq(1, _LARGEST) < fraction < _LARGEST
    ends = (fraction, fraction) if is_plain else _widened(ball)
    image = arb(ends[0]).union(arb(ends[1]))
    bounds = _widened(image.log() if lemma == "ln" else image.exp())
    within, result = (
        between(_fraction(a), x, _fraction(b)) for x, (a, b) in ((inner, ends), (term, bounds))
    )
    given = reader.show((ZERO < term.parts[0]) & within if lemma == "power" else within)
    numbers = " ".join(f"(QArith_base.Qmake ({x.p}) {x.q})" for x in (*ends, *bounds))
    reader.know(result, f"(enclose_{lemma} {numbers} ltac:(vm_compute; reflexivity) {given})")
    return arb(bounds[0]).union(arb(bounds[1]))


def _factor_logarithm(reader: Reader, fraction: Any) -> None:
    """No enclosure shows an equation such as log 4 = 2 log 2, so this splits off small primes."""
    products = [(fraction, fmpq(fraction.q))] if fraction.q > 1 else []
    for whole in (fraction.p, fraction.q):
        while prime := next((k for k in range(2, 100) if whole % k == 0 and whole > k), 0):
            whole //= prime
            products.append((fmpq(whole), fmpq(prime)))
    for x, y in (map(_fraction, pair) for pair in products[:_MAX_UNFOLDED]):
        signs = f"{reader.show(ZERO < x)} {reader.show(ZERO < y)}"
        reader.know(LN(x * y).equals(LN(x) + LN(y)), f"(ln_mult {written(x)} {written(y)} {signs})")


def _widened(ball: Any) -> tuple[Any, Any]:
    """Short fractions on either side, with room for the error of Coq's enclosure."""
    if not (ball.is_finite() and abs(ball) < _LARGEST):
        raise NotShown(
            "a number in the example or in an Evaluate step is too large or small to enclose"
        )
    low, high = ((end * 2**_BITS).floor().unique_fmpz() for end in (ball.lower(), ball.upper()))
    room = 2 + (abs(low) >> _BITS)
    return fmpq(low - room, 2**_BITS), fmpq(high + room, 2**_BITS)


def _fraction(value: Any) -> Term:
    return number(int(value.p)) / int(value.q)


def _evaluate(reader: Reader, step: Evaluate, scope: Scope) -> None:
    fact = term_for(step.fact, {})
    reader.know(fact, evaluated(reader, fact))


def _read_if_less(reader: Reader, term: Term) -> Reading:
    x, y, first, second = term.parts
    atom = reader.atom(term)
    value = reader.term(atom)
    fact = (x < y).implies(value.equals(first)) & (y <= x).implies(value.equals(second))
    reader.know(fact, f"(about_if_less {' '.join(map(written, term.parts))})")
    return Reading.of(atom)


def _read_element(reader: Reader, term: Term) -> Reading:
    sequence, index = term.parts
    if sequence.binds:
        return reader.read(sequence.at(index))
    normal, proof = reader.with_normal_parts(term, (sequence.kind, NUMBER))
    return Reading.of(reader.atom(normal), proof)


def example(
    reader: Reader, statement: Translated, point: Mapping[Any, Any]
) -> tuple[list[str], str]:
    """Coq's definitions of the example's tables, and a script that shows `can_be_met`."""
    reader.task = "the example that meets the hypotheses"
    point = {symbol: sympy.sympify(point[symbol], strict=True) for symbol in statement.variables}
    tables, witnesses, scope = [], [], {}
    if statement.about_mdps:
        sizes = SmallMDP(point)
        for name, size in (("St", sizes.states), ("Ac", sizes.actions)):
            tables.append(
                f"Notation {name} := {'(one_more ' * (size - 1)}one_element{')' * (size - 1)}."
            )
        tables.append("Notation greedy := (@first_best St Ac).")
        witnesses = ["St", "Ac", "greedy"] if statement.breaks_ties else ["St", "Ac"]
    for symbol, variable in statement.variables.items():
        if variable.kind == NUMBER:
            scope[symbol] = term_for(point[symbol], {})
        elif variable.kind == SEQUENCE:
            scope[symbol] = _listed(point[symbol])
        elif (kind := variable.kind.element) is not None:
            table = _table(_constant_term(symbol, point), kind)
            tables.append(f"Definition {variable.name} : {kind.type} := {table}.")
            term = Variable(variable.name, kind).term
            scope[symbol] = Term("function", (term,), Variable("_"))
        else:
            scope[symbol], table = variable.term, _table(point[symbol], variable.kind)
            tables.append(f"Definition {variable.name} : {variable.kind.type} := {table}.")
    witnesses += [_witness(x, scope[symbol]) for symbol, x in statement.variables.items()]
    scripts = [
        f"exact {reader.whole(scope[symbol])}" if x.condition == "whole" else "red; evaluate"
        for symbol, x in statement.variables.items()
        if x.condition
    ]
    for given in statement.source.given:
        if mdp.about_mdps(given):
            scripts.append(_in_tables(reader, *_without_sequences(given, point, scope)))
        else:
            scripts.append(f"exact {evaluated(reader, term_for(given, scope))}")
    lines = [f"exists {', '.join(witnesses)}."] if witnesses else []
    lines += [f"split; [{script} |]." for script in scripts[:-1]]
    return tables, "\n".join([*lines, f"{scripts[-1] if scripts else 'exact I'}."])


def _witness(variable: Variable, value: Term) -> str:
    is_table = variable.kind.element not in (None, NUMBER)
    return f"(fun _ => {variable.name})" if is_table else argument(variable.kind, value)


def _constant_term(sequence: Any, point: Mapping[Any, Any]) -> Any:
    _, listed, before, after = point[sequence].args
    if {*listed, before} != {after} or after.has(PLACE):
        raise NotExported(f"the example cannot be checked, as its {sequence} is not constant")
    return after


def _without_sequences(
    given: Any, point: Mapping[Any, Any], scope: Scope
) -> tuple[Any, Mapping[Any, Any], Scope]:
    """A hypothesis about MDPs with a variable for each sequence, which must be constant."""
    point, scope = dict(point), dict(scope)

    def plain(term: Any) -> Any:
        if isinstance(term, Call) and term.has(Sequence):
            return plain(term.unfolded())
        if not isinstance(term, Element):
            return with_parts(term, [plain(part) for part in term.args])
        sequence = term.args[0]
        variable = mdp.term_variable(sequence, f"{sequence.name}[k]")
        point[variable], scope[variable] = _constant_term(sequence, point), scope[sequence].parts[0]
        return variable

    return plain(given), point, scope


def _listed(listing: Any) -> Term:
    start, values, before, after = listing.args
    pieces = [binder("function", PLACE, piece, {}) for piece in (before, *values, after)]
    index = Variable("place", condition="whole")
    *earlier, term = (piece.at(index.term) for piece in pieces)
    for end, piece in reversed(list(enumerate(earlier, int(start)))):
        term = term if piece == term else _IF_LESS(index.term, number(end), piece, term)
    return Term("function", (term,), index)


def _table(entries: Any, kind: Kind) -> str:
    if not isinstance(entries, sympy.Tuple | list):
        return written(number(int(entries.p), int(entries.q)))
    *first, last = (_table(entry, kind) for entry in entries)
    table = f"{''.join(f'(entry {entry} ' for entry in first)}(last_entry {last}){')' * len(first)}"
    if kind.drawn and not isinstance(entries[0], sympy.Tuple):
        return f"(Build_distribution _ {table} ltac:(evaluate) ltac:(evaluate))"
    return table


def _in_tables(reader: Reader, given: Any, point: Mapping[Any, Any], scope: Scope) -> str:
    """A script for a hypothesis about MDPs. It first puts in what Coq cannot compute by itself."""
    formula = term_for(given, scope)
    sizes = SmallMDP(point)
    for part in formula.walk():
        times = reader.read(part.parts[4]).value.constant if "iterate" in part.operator else 0
        if times and (sizes.states * (sizes.actions + 1)) ** min(int(times), 64) > _MAX_UNFOLDED:
            raise NotExported(f"{reader.task} has too many iterates for Coq to write out")
    lines: list[str] = []
    names: list[str] = []
    for part in dict.fromkeys(_irrational_parts(formula)):
        value, same = reader.normal(part)
        if value.constant is None:
            raise NotExported(f"{reader.task} compares an MDP's term with one that is no fraction")
        if same:
            names.append(f"known{len(names)}")
            lines.append(f"assert ({names[-1]} : {written(part)} = {value.text}) by exact {same}")

    def finish() -> str:
        notations = "advantage, optimal_advantage, action_value, optimal_action_value"
        rewritten = "".join(f"rewrite ?{name}; " for name in reversed(names))
        return f"unfold {notations} in *; {rewritten}evaluate"

    for values in dict.fromkeys(_values_in(given)):
        term = term_for(values, scope)
        with working_precision(128):
            table = _table(_by_state(values, point), term.kind)
        equation = f"{argument(term.kind, term)} = {table}"
        lines.append(
            f"assert (known{len(names)} : {equation}) by (apply {term.operator}_is; {finish()})"
        )
        names.append(f"known{len(names)}")
    return "; ".join([f"change {written(everywhere(formula))}", *lines, finish()])


def _by_state(term: Any, point: Mapping[Any, Any]) -> list[Any]:
    """The values of a function of states, or the chances of a distribution."""
    small = SmallMDP(point)
    if mdp.sort_of(term) is mdp.Sort.STATES:
        return [enclose(term, there) for there in at_each_pair(point)[:: small.actions]]
    indicator, rows = mdp.Values("\0indicator"), sympy.eye(small.states).tolist()
    points = (at_each_pair({**point, indicator: sympy.Tuple(*row)})[0] for row in rows)
    return [enclose(mdp.Mean(term, indicator), there) for there in points]


def _irrational_parts(term: Term) -> Iterator[Term]:
    """The parts that are no sum, product, quotient or maximum, and the counts of iterates."""
    if term.head == "for_all":
        index, fact = term.label.name, term.parts[0]
        if any(index in part.free and part.head in ("word", "**") for part in fact.walk()):
            raise NotExported("the example cannot be checked where an index is under a function")
    elif term.binds or term.operator in ("**", "exp", "ln", "floor", "ceiling", "element"):
        if any(part.kind != NUMBER and part.head != "function" for part in term.walk()):
            raise NotExported(
                f"the example cannot be checked where an MDP's term is under {term.operator}"
            )
        yield term
        return
    for part in term.parts:
        yield from _irrational_parts(part)
    if term.operator.endswith("iterate"):
        yield term.parts[4]


def _values_in(term: Any) -> Iterator[Any]:
    """Each V and occupancy that the term rests on, after those that it rests on itself."""
    for part in [term.unfolded()] if is_written_out(term) else term.args:
        yield from _values_in(part)
    if isinstance(term, mdp.Value | mdp.ActionValue | mdp.Advantage):
        yield mdp.Value(*term.args)
    elif isinstance(term, mdp.Occupancy):
        yield term


TERMS = {"if_less": _read_if_less, "element": _read_element}
RULES = {Evaluate: _evaluate}
