"""Facts about one point: the step Evaluate, and the example that meets a claim's hypotheses.

Numbers are compared through enclosures that Coq computes. An example's MDP is written as tables,
and Coq checks each table of values against its Bellman equation.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from flint import arb, fmpq

from theory.coq.calculus import established
from theory.coq.knowledge import NotShown
from theory.coq.printing import argument, written
from theory.coq.reading import ARITHMETIC, Reader
from theory.coq.statement import Translated
from theory.coq.sums import unfold
from theory.coq.terms import (
    NUMBER,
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
from theory.coq.translation import EULER, EXP, LN, WHOLE, Scope, is_written_out, translate
from theory.proof import mdp_terms as mdp
from theory.proof.evaluate import at_each_pair, enclose
from theory.proof.functions import TERMS as CHECKED_TERMS
from theory.proof.language import Evaluate
from theory.proof.precision import working_precision
from theory.proof.small_mdp import SmallMDP
from theory.proof.terms import PLACE, free_symbols

_BITS = 30  # The ends of an enclosure have about so many.
_LARGEST = 2**50  # Coq's enclosures are that precise between this and its inverse.
_MAX_UNFOLDED = 50
# Coq's `evaluate` must be told the values of these.
_NOT_COMPUTED = ("euler", "exp", "ln", "power", "floor", "ceiling", "if_less")


def evaluate(reader: Reader, step: Evaluate, scope: Scope) -> None:
    fact = translate(step.fact, {})
    reader.know(fact, _evaluated(reader, fact))


def _evaluated(reader: Reader, formula: Term) -> str:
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
    if term.head in ("^", "inverse"):
        return balls[0] ** (term.label if term.head == "^" else -1)
    if term.head in ARITHMETIC:
        return ARITHMETIC[term.head](*balls)
    if term == EULER:
        return _settle(reader, EXP(number(1)))
    if term.operator in ("exp", "ln", "power"):
        return _enclosed(reader, term, balls)
    if term.operator in ("Rabs", "Rmax", "Rmin"):
        return CHECKED_TERMS[term.label.source].value(*balls)  # type: ignore[misc]
    return None


def _settle_sum(reader: Reader, total: Term) -> Any:
    summand, low, high = total.parts
    length = reader.read(high - low + 1).constant
    if length is None or length > _MAX_UNFOLDED:
        return None
    balls = [_settle(reader, total.at(low + k)) for k in range(int(length))]
    for k in range(int(length) + 1):
        unfold(reader, total.with_parts(summand, low, high - k))
    return None if any(ball is None for ball in balls) else sum(balls, arb(0))


def _enclosed(reader: Reader, term: Term, balls: list[Any]) -> Any:
    if (exact := reader.read(term).constant) is not None:
        return arb(exact)
    inner, ball, lemma = term.parts[-1], balls[-1], term.operator
    if lemma == "ln" and (fraction := reader.read(inner).constant) is not None:
        _factor_logarithm(reader, fraction)
    if lemma == "power":
        if not balls[0] > 0:
            return None
        logarithm = LN(term.parts[0])
        inner, ball = inner * logarithm, ball * _enclosed(reader, logarithm, balls[:1])
    if not ball.is_finite():
        return None
    fraction = reader.read(inner).constant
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
        proof = reader.cite("ln_mult", x, y, ZERO < x, ZERO < y)
        reader.know(LN(x * y).equals(LN(x) + LN(y)), proof)


def _widened(ball: Any) -> tuple[Any, Any]:
    """Short fractions on either side, with room for the error of Coq's enclosure."""
    if not (ball.is_finite() and abs(ball) < _LARGEST):
        raise NotShown("a number in the example or in an Evaluate step is too large to enclose")
    low, high = ((end * 2**_BITS).floor().unique_fmpz() for end in (ball.lower(), ball.upper()))
    room = 2 + (abs(low) >> _BITS)
    return fmpq(low - room, 2**_BITS), fmpq(high + room, 2**_BITS)


def _fraction(value: Any) -> Term:
    return number(int(value.p)) / int(value.q)


def witness(reader: Reader, statement: Translated, example: Mapping[Any, Any]) -> str:
    """Coq's definitions of the example's tables, and the proof of `can_be_met`."""
    reader.task = "the example that meets the hypotheses"
    point = {symbol: sympy.sympify(example[symbol], strict=True) for symbol in statement.variables}
    tables, witnesses, scope, scripts = [], statement.sets.copy(), {}, []
    if statement.about_mdps:
        sizes = SmallMDP(point)
        for name, more in (("St", sizes.states - 1), ("Ac", sizes.actions - 1)):
            tables.append(f"Notation {name} := {'(one_more ' * more}one_element{')' * more}.")
        tables.append("Notation greedy := (@first_best St Ac).")
    for symbol, variable in statement.variables.items():
        name, value, is_sequence = variable.name, point[symbol], variable.kind.element is not None
        if (kind := variable.kind.element or variable.kind) == NUMBER:
            scope[symbol] = _listed(value) if is_sequence else translate(value, {})
            witnesses.append(written(scope[symbol]))
        else:
            table = _table(_constant_term(value) if is_sequence else value, kind)
            tables.append(f"Definition {name} : {kind.type} := {table}.")
            term = Variable(name, kind).term
            scope[symbol] = Term("function", (term,), Variable("_")) if is_sequence else term
            witnesses.append(f"(fun _ => {name})" if is_sequence else name)
        if variable.condition == "whole":
            scripts.append(f"exact {reader.show(WHOLE(scope[symbol]))}")
        elif variable.condition:
            scripts.append("red; evaluate")
    for given in statement.source.given:
        if mdp.about_mdps(given):
            scripts.append(_in_tables(reader, given, point, scope))
        else:
            scripts.append(f"exact {_evaluated(reader, translate(given, scope))}")
    lines = [f"exists {', '.join(witnesses)}."] if witnesses else []
    lines += [f"split; [{script} |]." for script in scripts[:-1]]
    proof = "\n".join([*lines, f"{scripts[-1] if scripts else 'exact I'}."])
    general, steps = reader.items(proof)
    last = f"Lemma can_be_met : Claim.can_be_met.\nProof.\n{reader.filled(proof)}\nQed."
    return "\n".join([*tables, *general, *steps, last])


def _constant_term(listing: Any) -> Any:
    _, listed, before, after = listing.args
    if {*listed, before} != {after} or after.has(PLACE):
        raise NotExported("the example has a sequence of tables that is not constant")
    return after


def _pieces(term: Term) -> Term:
    x, y, first, second = term.parts
    return (x < y).implies(term.equals(first)) & (y <= x).implies(term.equals(second))


_IF_LESS = Word("if_less", None, (NUMBER,) * 4, pointwise=True, range=_pieces)


def _listed(listing: Any) -> Term:
    start, values, before, after = listing.args
    index = Variable("place", condition="whole")
    *earlier, term = (translate(piece, {PLACE: index.term}) for piece in (before, *values, after))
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
    formula = translate(given, scope)
    sizes = SmallMDP(point)
    for part in formula.walk():
        times = reader.read(part.parts[4]).constant if "iterate" in part.operator else 0
        if times and (sizes.states * (sizes.actions + 1)) ** min(int(times), 64) > _MAX_UNFOLDED:
            raise NotExported(f"{reader.task} has too many iterates for Coq to write out")
    equations: list[str] = []

    def finish() -> str:
        notations = "advantage, optimal_advantage, action_value, optimal_action_value"
        rewritten = "".join(f"rewrite ?known{i}; " for i in reversed(range(len(equations))))
        return f"unfold {notations} in *; {rewritten}evaluate"

    def put_in(equation: str, script: str) -> None:
        equations.append(f"assert (known{len(equations)} : {equation}) by ({script})")

    for part in dict.fromkeys(_not_computed(formula)):
        if part.free or (value := reader.read(part)).constant is None:
            cause = "it puts an MDP's term under, or compares it with, a term that is no fraction"
            raise NotExported(f"{reader.task} cannot be checked, as {cause}")
        if same := reader.normal(part)[1]:
            put_in(f"{written(part)} = {value.text}", f"exact {same}")
    for values in dict.fromkeys(_values_in(given)):
        # Any index will do, as the sequences are constant.
        indices = dict.fromkeys(free_symbols(values) - set(point), sympy.S.Zero)
        term = translate(values, {**scope, **dict.fromkeys(indices, ZERO)})
        with working_precision(128):
            table = _table(_by_state(values, {**point, **indices}), term.kind)
        put_in(f"{argument(term.kind, term)} = {table}", f"apply {term.operator}_is; {finish()}")
    return "; ".join([f"change {written(everywhere(formula))}", *equations, finish()])


def _by_state(term: Any, point: Mapping[Any, Any]) -> list[Any]:
    """The values of a function of states, or the chances of a distribution."""
    small = SmallMDP(point)
    if mdp.sort_of(term) is mdp.Sort.STATES:
        return [enclose(term, there) for there in at_each_pair(point)[:: small.actions]]
    indicator, rows = mdp.Values("\0indicator"), sympy.eye(small.states).tolist()
    points = (at_each_pair({**point, indicator: sympy.Tuple(*row)})[0] for row in rows)
    return [enclose(mdp.Mean(term, indicator), there) for there in points]


def _not_computed(term: Term) -> Iterator[Term]:
    """The parts whose values Coq must be told, among them the counts of iterates."""
    has_index = term.head == "word" and any(name.startswith("bound") for name in term.free)
    if has_index or term.operator in _NOT_COMPUTED or (term.binds and term.head != "for_all"):
        yield term
        return
    for part in term.parts:
        yield from _not_computed(part)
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
