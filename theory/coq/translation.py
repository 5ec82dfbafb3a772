"""Translates the checker's terms and formulas. Each function of the language is one of `WORDS`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import count
from operator import or_
from typing import Any

import sympy
from sympy import Basic, Dummy, Symbol, oo
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from theory.coq.terms import (
    FALSE,
    NUMBER,
    ONE,
    PAIRS,
    PLACES,
    PROPOSITION,
    TRUE,
    ZERO,
    Kind,
    NotExported,
    Term,
    Variable,
    Word,
    between,
    conjunction,
    everywhere,
    inverse,
    mean,
    number,
)
from theory.proof import mdp_terms as mdp
from theory.proof.arithmetic import MAX_DEGREE
from theory.proof.mdp_terms import Sort
from theory.proof.terms import Abbreviation, Element, ForAll, Sequence, outermost, text

Scope = Mapping[Symbol, Term]

STATES = Kind("St -> real", places=("s",))
POLICY = Kind("policy St Ac", row=("s",), drawn="a")
KERNEL = Kind("kernel St Ac", row=PLACES, drawn="s")
OVER_STATES = Kind("distribution St", drawn="s")
OVER_ACTIONS = Kind("distribution Ac", drawn="a")
_KINDS = {
    Sort.STATES: STATES,
    Sort.PAIRS: PAIRS,
    Sort.POLICY: POLICY,
    Sort.KERNEL: KERNEL,
    Sort.DISTRIBUTION: OVER_STATES,
}
_WAY = Kind("way")
_MDP, _VISITS = (KERNEL, PAIRS, NUMBER), (KERNEL, NUMBER, OVER_STATES, POLICY)
_temporary = count()


def _scalar(name: str, source: type | None, arguments: int = 1, **more: Any) -> Word:
    return Word(name, source, (NUMBER,) * arguments, pointwise=True, **more)


def _notation(name: str, source: Any, takes: tuple[Kind, ...], result: Kind, by: str = "") -> Word:
    """A word that means what the checker unfolds it to."""

    def meaning(*parts: Term) -> Term:
        holes = [Dummy() for _ in parts]
        return translate(source(*holes).unfolded(), dict(zip(holes, parts, strict=True)))

    return Word(name, source, takes, result, meaning=meaning, by=by)


def _is_chance(term: Term) -> Term:
    return between(ZERO, term, ONE)


def _discounted(*parts: Term) -> list[Term]:
    discount = parts[1] if parts[2].kind == OVER_STATES else parts[2]
    return [(ZERO <= discount) & (discount < 1)]


def _counted(*parts: Term) -> list[Term]:
    return [WHOLE(parts[4]), ZERO <= parts[4]]


def _real_power(base: Term, exponent: Term) -> list[Term]:
    return [POWER_DEFINED(base, exponent)]


def _power_of_e(exponent: Term) -> Term:
    return POWER(EULER, exponent)


def _power_defined(base: Term, exponent: Term) -> Term:
    whole_power = WHOLE(exponent) & (base.differs(0) | (ZERO <= exponent))
    return (ZERO < base) | ((base.equals(0) & (ZERO < exponent)) | whole_power)


def _coupling_words(suffix: str, kind: Kind, averaged: Kind) -> list[Word]:
    return [
        Word(f"tv{suffix}", mdp.Distance, (kind, kind), range=_is_chance, symmetric=True),
        Word(f"common{suffix}", mdp.Common, (kind, kind), kind, symmetric=True),
        Word(f"rest{suffix}", mdp.Rest, (kind, kind), kind),
        Word(f"exceeds{suffix}", mdp.Exceeds, (kind, kind), averaged, range=_is_chance),
    ]


def _tilted(usual: Term, weight: Term) -> list[Term]:
    return [everywhere(ZERO < weight)]


def _mixed(usual: Term, chance: Term, other: Term) -> list[Term]:
    return [_is_chance(chance)]


WORDS: Mapping[str, Word] = {
    word.name: word
    for word in (
        _scalar("euler", type(sympy.E), 0),
        _scalar("power", sympy.Pow, 2, requires=_real_power),
        _scalar("exp", sympy.exp, meaning=_power_of_e, by="exp_as_power"),
        _scalar("ln", sympy.log, requires=lambda x: [ZERO < x]),
        _scalar("Rabs", sympy.Abs),
        _scalar("Rmax", sympy.Max, 2),
        _scalar("Rmin", sympy.Min, 2),
        _scalar("floor", sympy.floor),
        _scalar("ceiling", sympy.ceiling),
        _scalar("whole", None, result=PROPOSITION),
        _scalar("power_defined", None, 2, result=PROPOSITION, meaning=_power_defined),
        *(_scalar(side, None, result=_WAY) for side in ("from_above", "from_below", "around")),
        *(_scalar(far, None, 0, result=_WAY) for far in ("to_infinity", "integers_to_infinity")),
        Word("value", mdp.Value, (*_MDP, POLICY), STATES, requires=_discounted),
        Word("optimal_value", mdp.Value, _MDP, STATES, requires=_discounted),
        Word("iterate", mdp.Iterate, (*_MDP, STATES, NUMBER, POLICY), STATES, requires=_counted),
        Word("optimal_iterate", mdp.Iterate, (*_MDP, STATES, NUMBER), STATES, requires=_counted),
        Word("greedy", mdp.Greedy, (PAIRS,), POLICY),
        Word("sup", mdp.Sup, (PAIRS,)),
        Word("top_state", mdp.Largest, (PAIRS,), OVER_STATES),
        Word("top_action", None, (PAIRS,), OVER_ACTIONS),
        Word("terminal", mdp.Terminal, (), STATES, range=lambda x: x.equals(0) | x.equals(1)),
        Word("restarting", mdp.Restarting, (KERNEL, NUMBER, OVER_STATES), KERNEL, requires=_mixed),
        Word("next_state", mdp.NextState, (KERNEL, OVER_STATES, POLICY), OVER_STATES),
        Word("occupancy", mdp.Occupancy, _VISITS, OVER_STATES, requires=_discounted),
        Word("dobrushin", mdp.Dobrushin, (KERNEL,), range=_is_chance),
        Word("rows_exceed", mdp.RowsExceed, (KERNEL,), STATES, range=_is_chance),
        Word("mix", mdp.Mix, (OVER_STATES, NUMBER, OVER_STATES), OVER_STATES, requires=_mixed),
        Word("mix_policy", mdp.Mix, (POLICY, NUMBER, POLICY), POLICY, requires=_mixed),
        Word("tilt", mdp.Tilt, (OVER_STATES, STATES), OVER_STATES, requires=_tilted),
        Word("tilt_policy", mdp.Tilt, (POLICY, PAIRS), POLICY, requires=_tilted),
        *_coupling_words("_kernel", KERNEL, STATES),
        *_coupling_words("_policy", POLICY, PAIRS),
        *_coupling_words("", OVER_STATES, STATES),
        _notation("inf", mdp.Inf, (PAIRS,), NUMBER),
        _notation("norm", mdp.Norm, (PAIRS,), NUMBER, by="norm_by_sup"),
        _notation("span", mdp.Span, (PAIRS,), NUMBER, by="span_by_sup"),
        _notation("best", mdp.Best, (PAIRS,), STATES, by="best_by_greedy greedy"),
        _notation("lookahead", mdp.Lookahead, (*_MDP, STATES), PAIRS),
        _notation("backup", mdp.Backup, (*_MDP, STATES, POLICY), STATES),
        _notation("optimal_backup", mdp.Backup, (*_MDP, STATES), STATES),
        _notation("action_value", mdp.ActionValue, (*_MDP, POLICY), PAIRS),
        _notation("optimal_action_value", mdp.ActionValue, _MDP, PAIRS),
        _notation("advantage", mdp.Advantage, (*_MDP, POLICY), PAIRS),
        _notation("optimal_advantage", mdp.Advantage, _MDP, PAIRS),
        _notation("until_end", mdp.UntilEnd, (PAIRS,), PAIRS),
    )
}
WHOLE, POWER_DEFINED = WORDS["whole"], WORDS["power_defined"]
EULER, POWER, EXP, LN = WORDS["euler"](), WORDS["power"], WORDS["exp"], WORDS["ln"]


def variable_for(symbol: Symbol, name: str) -> Variable:
    kind = _KINDS.get(mdp.sort_of(symbol), NUMBER)
    kind = Kind(f"real -> {kind.type}", element=kind) if isinstance(symbol, Sequence) else kind
    episodic = isinstance(symbol, mdp.EpisodicKernel)
    condition = "episodic" if episodic else "whole" if symbol.is_integer else ""
    return Variable(name, kind, condition, symbol.name)


def translate(source: Basic | int, scope: Scope) -> Term:
    """`scope` gives a term for each free symbol."""
    term = sympy.sympify(source, strict=True)
    if isinstance(term, Symbol):
        return scope[term]
    if isinstance(term, BooleanAtom):
        return TRUE if term else FALSE
    if term.is_Rational:
        return number(term.p, term.q)
    if is_written_out(term):
        return translate(term.unfolded(), scope)
    if structure := _STRUCTURES.get(type(term)):
        return structure(term, scope)
    parts = [translate(part, scope) for part in term.args]
    if isinstance(term, Relational):
        return Term({"==": "=", "!=": "<>"}.get(term.rel_op, term.rel_op), tuple(parts))
    if joined := _OPERATORS.get(type(term)):
        built: Term = joined(*parts)
        return built
    for word in (x for x in WORDS.values() if x.source is type(term)):
        pairs = zip(parts, word.takes, strict=False)
        if len(parts) == len(word.takes) and all(x.kind == kind for x, kind in pairs if kind.drawn):
            return word(*parts)
    raise NotExported(f"the term {text(term)} has no translation")


def is_written_out(term: Basic) -> bool:
    """Whether it is an author's definition, or a notation that has no word."""
    return isinstance(term, Abbreviation) and type(term) not in {x.source for x in WORDS.values()}


def binder(head: str, symbol: Symbol, body: Basic | int, scope: Scope, *rest: Term) -> Term:
    """Its variable is named after the depth of the binders inside, so that none captures it."""
    temporary = variable_for(symbol, f"temporary{next(_temporary)}")
    inside = translate(body, {**scope, symbol: temporary.term})
    variable = replace(temporary, name=f"bound{_depth(inside)}")
    return Term(head, (inside.substituted({temporary.name: variable.term}), *rest), variable)


@lru_cache(maxsize=20_000)
def meaning(term: Term) -> Term | None:
    """What a notation or a whole power stands for."""
    if term.head == "^":
        return term.parts[0] * term.parts[0] ** (term.label - 1) if term.label else ONE
    return term.label.meaning(*term.parts) if term.head == "word" and term.label.meaning else None


def averaged(by: Term) -> list[Term]:
    """The means that make up one, the inner first: a place is an action and then a state."""
    return [WORDS["top_action"](*by.parts), by] if by.operator == "top_state" else [by]


def _depth(term: Term) -> int:
    return int(term.binds) + max(map(_depth, term.parts), default=0)


def _sum(term: Basic, scope: Scope) -> Term:
    first, *others = term.args
    if first.is_Rational and first < 0:  # SymPy keeps n − 1 as −1 + n.
        first, others = others[0], [*others[1:], first]
    parts = (_product(x, scope) if x.is_Rational else translate(x, scope) for x in others)
    return reduce(Term.__add__, parts, translate(first, scope))


def _product(term: Basic, scope: Scope) -> Term:
    """Its sign comes first, and its divisors last."""
    first, *others = sympy.Mul.make_args(term)
    is_negative = bool(first.is_Rational and first < 0)
    first = -first if is_negative else first
    factors = [factor for part in (first, *others) for factor in _factors(part, scope)]
    above = [factor for factor in factors if factor.head != "inverse"] or [ONE]
    size = reduce(Term.__mul__, above + [factor for factor in factors if factor.head == "inverse"])
    return -size if is_negative else size


def _factors(term: Basic, scope: Scope) -> list[Term]:
    if term.is_Rational:
        above = [] if term.p == 1 else [number(term.p)]
        return above if term.q == 1 else [*above, inverse(number(term.q))]
    if not term.is_Pow:
        return [translate(term, scope)]
    base = translate(term.base, scope)
    if not (term.exp.is_Integer and 0 < abs(term.exp) <= MAX_DEGREE):
        return [POWER(base, translate(term.exp, scope))]
    power = base if abs(term.exp) == 1 else base ** abs(int(term.exp))
    return [inverse(power) if term.exp < 0 else power]


def _sum_over(term: sympy.Sum, scope: Scope) -> Term:
    summand, index, first, last = outermost(term)
    if last is oo:
        return binder("Series", index, summand, scope, translate(first, scope))
    return binder("Sum", index, summand, scope, translate(first, scope), translate(last, scope))


def _derivative(term: sympy.Derivative, scope: Scope) -> Term:
    if term.derivative_count != 1:
        raise NotExported(f"the term {text(term)} has no translation")
    (symbol,) = term.variables
    return binder("Derivative", symbol, term.expr, scope, scope[symbol])


def _limit(term: sympy.Limit, scope: Scope) -> Term:
    body, symbol, point, sides = term.args
    if point is oo:
        way = WORDS["integers_to_infinity" if symbol.is_integer else "to_infinity"]()
    else:
        side = {"+": "from_above", "-": "from_below", "+-": "around"}[sides.name]
        way = WORDS[side](translate(point, scope))
    return binder("Limit", symbol, body, scope, way)


def _mean(by: Term, term: Term) -> Term:
    for over in averaged(by):
        term = mean(over, term)
    return term


def _element(sequence: Term, index: Term) -> Term:
    """In an example, the sequence is a function that is written out."""
    return sequence.at(index) if sequence.binds else Term("element", (sequence, index))


def _equivalence(first: Term, *others: Term) -> Term:
    return conjunction([Term("iff", (first, other)) for other in others])


def _conjunction(term: sympy.And, scope: Scope) -> Term:
    """SymPy keeps no order in a conjunction, so 0 <= x < 1 is put back in its own.

    The scope has no say in that, or an instance of a lemma could differ from the lemma.
    """
    parts = term.args
    is_backwards = len(parts) == 2 and parts[0].args[:1] == parts[1].args[1:]
    return conjunction([translate(x, scope) for x in (parts[::-1] if is_backwards else parts)])


_STRUCTURES: Mapping[type, Callable[[Any, Scope], Term]] = {
    sympy.Add: _sum,
    sympy.Mul: _product,
    sympy.Pow: _product,
    sympy.And: _conjunction,
    sympy.Sum: _sum_over,
    sympy.Derivative: _derivative,
    sympy.Limit: _limit,
    ForAll: lambda term, scope: binder("for_all", term.args[0], term.args[1], scope),
}
_OPERATORS: Mapping[type, Any] = {
    sympy.Or: lambda *parts: reduce(or_, parts),
    sympy.Not: lambda part: Term("not", (part,)),
    sympy.Implies: Term.implies,
    sympy.Equivalent: _equivalence,
    sympy.Max: lambda *parts: reduce(WORDS["Rmax"], parts),
    sympy.Min: lambda *parts: reduce(WORDS["Rmin"], parts),
    Element: _element,
    mdp.Mean: _mean,
}
