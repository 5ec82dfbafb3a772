"""Translates the checker's terms and formulas. Each function of the language is one of `WORDS`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import count
from typing import Any

import sympy
from sympy import Basic, Dummy, Symbol, oo
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from theory.coq.terms import (
    FALSE,
    KERNEL,
    NUMBER,
    ONE,
    OVER_ACTIONS,
    OVER_STATES,
    PAIRS,
    POLICY,
    STATES,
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
    mean,
    number,
    sequence_of,
)
from theory.proof import mdp_terms as mdp
from theory.proof.arithmetic import MAX_DEGREE
from theory.proof.mdp_terms import Sort
from theory.proof.terms import Call, Element, ForAll, Sequence, outermost, text

Scope = Mapping[Symbol, Term]

_KINDS = {
    Sort.STATES: STATES,
    Sort.PAIRS: PAIRS,
    Sort.POLICY: POLICY,
    Sort.KERNEL: KERNEL,
    Sort.DISTRIBUTION: OVER_STATES,
}
_WAY, _PROPOSITION = Kind("way"), Kind("Prop")
_MDP = (KERNEL, PAIRS, NUMBER)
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


def _discounted(kernel: Term, reward: Term, discount: Term, *_: Term) -> list[Term]:
    return [(ZERO <= discount) & (discount < 1)]


def _counted(*parts: Term) -> list[Term]:
    return [WHOLE(parts[4]), ZERO <= parts[4]]


def _power_defined(base: Term, exponent: Term) -> Term:
    whole_power = WHOLE(exponent) & (base.differs(0) | (ZERO <= exponent))
    return (ZERO < base) | ((base.equals(0) & (ZERO < exponent)) | whole_power)


def _coupling_words(suffix: str, kind: Kind) -> list[Word]:
    return [
        Word(f"tv{suffix}", mdp.Distance, (kind, kind), range=_is_chance, symmetric=True),
        Word(f"common{suffix}", mdp.Common, (kind, kind), kind, symmetric=True),
        Word(f"rest{suffix}", mdp.Rest, (kind, kind), kind),
        Word(f"exceeds{suffix}", mdp.Exceeds, (kind, kind), _averaged_by(kind), range=_is_chance),
    ]


def _reweighting_words(suffix: str, kind: Kind) -> list[Word]:
    def positive(_: Term, weight: Term) -> list[Term]:
        return [everywhere(ZERO < weight)]

    return [
        Word(f"mix{suffix}", mdp.Mix, (kind, NUMBER, kind), kind, requires=_mixed),
        Word(f"tilt{suffix}", mdp.Tilt, (kind, _averaged_by(kind)), kind, requires=positive),
    ]


def _averaged_by(kind: Kind) -> Kind:
    return PAIRS if kind == POLICY else STATES


def _mixed(usual: Term, chance: Term, other: Term) -> list[Term]:
    return [_is_chance(chance)]


WORDS = {
    word.name: word
    for word in (
        _scalar("exp", sympy.exp),
        _scalar("ln", sympy.log, requires=lambda x: [ZERO < x]),
        _scalar("Rabs", sympy.Abs),
        _scalar("Rmax", sympy.Max, 2),
        _scalar("Rmin", sympy.Min, 2),
        _scalar("floor", sympy.floor),
        _scalar("ceiling", sympy.ceiling),
        _scalar("whole", None, result=_PROPOSITION),
        _scalar("power_defined", None, 2, result=_PROPOSITION, meaning=_power_defined),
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
        Word(
            "occupancy",
            mdp.Occupancy,
            (KERNEL, NUMBER, OVER_STATES, POLICY),
            OVER_STATES,
            requires=lambda kernel, discount, *_: _discounted(kernel, ZERO, discount),
        ),
        Word("dobrushin", mdp.Dobrushin, (KERNEL,), range=_is_chance),
        Word("rows_exceed", mdp.RowsExceed, (KERNEL,), STATES, range=_is_chance),
        *_reweighting_words("_policy", POLICY),
        *_reweighting_words("", OVER_STATES),
        *_coupling_words("_kernel", KERNEL),
        *_coupling_words("_policy", POLICY),
        *_coupling_words("", OVER_STATES),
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
WHOLE, POWER_DEFINED, EXP, LN = (WORDS[name] for name in ("whole", "power_defined", "exp", "ln"))


def variable_for(symbol: Symbol, name: str) -> Variable:
    kind = _KINDS.get(mdp.sort_of(symbol), NUMBER)
    kind = sequence_of(kind) if isinstance(symbol, Sequence) else kind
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
    for word in WORDS.values():
        if word.source is type(term) and _fit(parts, word.takes):
            return word(*parts)
    raise NotExported(f"the term {text(term)} has no translation")


def is_written_out(term: Basic) -> bool:
    """Whether it is an author's definition about MDPs, or a notation that has no word."""
    if isinstance(term, Call):
        return mdp.about_mdps(term.definition.body)
    return isinstance(term, mdp.Notation) and all(
        x.source is not type(term) for x in WORDS.values()
    )


def binder(head: str, symbol: Symbol, body: Basic | int, scope: Scope, *rest: Term) -> Term:
    """Its variable is named after the depth of the binders inside, so that none captures it."""
    temporary = variable_for(symbol, f"temporary{next(_temporary)}")
    inside = translate(body, {**scope, symbol: temporary.term})
    variable = replace(temporary, name=f"bound{_depth(inside)}")
    return Term(head, (inside.substituted({temporary.name: variable.term}), *rest), variable)


@lru_cache(maxsize=20_000)
def meaning(term: Term) -> Term | None:
    """What a notation, or a call of the author's definition, stands for."""
    if term.head == "call":
        symbols = (*term.label.parameters, *term.label.others)
        return translate(term.label.body, dict(zip(symbols, term.parts, strict=True)))
    return term.label.meaning(*term.parts) if term.head == "word" and term.label.meaning else None


def inlined(term: Term) -> Term:
    """The term with none of the author's definitions, whose names no proof mentions."""
    body = meaning(term) if term.head == "call" else None
    return term.with_parts(*map(inlined, term.parts)) if body is None else inlined(body)


def averaged(by: Term) -> list[Term]:
    """The means that make up one, the inner first: a place is an action and then a state."""
    return [WORDS["top_action"](*by.parts), by] if by.operator == "top_state" else [by]


def _depth(term: Term) -> int:
    if term.head == "call":
        return max(map(_depth, (inlined(term), *term.parts)))
    return int(term.binds) + max(map(_depth, term.parts), default=0)


def _fit(parts: list[Term], takes: tuple[Kind, ...]) -> bool:
    numeric = (NUMBER, STATES, PAIRS)
    return len(parts) == len(takes) and all(
        part.kind == kind or (part.kind in numeric and kind in numeric)
        for part, kind in zip(parts, takes, strict=False)
    )


def _sum(term: Basic, scope: Scope) -> Term:
    first, *others = term.args
    if first.is_Rational and first < 0:  # SymPy keeps n − 1 as −1 + n.
        first, others = others[0], [*others[1:], first]
    total = translate(first, scope)
    for part in others:
        is_negative, size = _signed(part, scope)
        total = total - size if is_negative else total + size
    return total


def _product(term: Basic, scope: Scope) -> Term:
    is_negative, size = _signed(term, scope)
    return -size if is_negative else size


def _signed(term: Basic, scope: Scope) -> tuple[bool, Term]:
    """Whether the term starts with a minus sign, and the rest of it."""
    factors = list(sympy.Mul.make_args(term))
    is_negative = bool(factors[0].is_Rational and factors[0] < 0)
    if is_negative:
        factors[0] = -factors[0]
    above: list[Term] = []
    below: list[Term] = []
    for factor in factors:
        for is_divisor, part in _factor(factor, scope):
            (below if is_divisor else above).append(part)
    numerator = reduce(Term.__mul__, above) if above else ONE
    return is_negative, reduce(Term.__truediv__, below, numerator)


def _factor(term: Basic, scope: Scope) -> Iterator[tuple[bool, Term]]:
    """Whether it divides or multiplies, and by what."""
    if term.is_Rational:
        yield from (
            (divides, number(n)) for divides, n in ((False, term.p), (True, term.q)) if n != 1
        )
    elif not term.is_Pow:
        yield False, translate(term, scope)
    elif term.exp.is_Integer and 0 < abs(term.exp) <= MAX_DEGREE:
        base, degree = translate(term.base, scope), abs(int(term.exp))
        yield bool(term.exp < 0), base if degree == 1 else base**degree
    else:
        yield False, translate(term.base, scope) ** translate(term.exp, scope)


def _call(term: Call, scope: Scope) -> Term:
    parts = tuple(translate(part, scope) for part in term.values.values())
    return Term("call", parts, term.definition)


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
    type(sympy.E): lambda term, scope: EXP(ONE),
    sympy.Add: _sum,
    sympy.Mul: _product,
    sympy.Pow: _product,
    sympy.And: _conjunction,
    Call: _call,
    sympy.Sum: _sum_over,
    sympy.Derivative: _derivative,
    sympy.Limit: _limit,
    ForAll: lambda term, scope: binder("for_all", term.args[0], term.args[1], scope),
}
_OPERATORS: Mapping[type, Any] = {
    sympy.Or: lambda *parts: reduce(Term.__or__, parts),
    sympy.Not: lambda part: Term("not", (part,)),
    sympy.Implies: Term.implies,
    sympy.Equivalent: _equivalence,
    sympy.Max: lambda *parts: reduce(WORDS["Rmax"], parts),
    sympy.Min: lambda *parts: reduce(WORDS["Rmin"], parts),
    Element: lambda sequence, index: Term("element", (sequence, index)),
    mdp.Mean: _mean,
}
