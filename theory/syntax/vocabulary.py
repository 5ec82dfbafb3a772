"""The words of claims as text. A new kind of variable is one entry in `KINDS`.

A new term needs no entry here. Each function of `TERMS` and of `theory.bellman` is a word, and so
is each public method of `MDP`. The terms that only proofs hold go by the names of their classes.

Arithmetic evaluates nothing but the signs and quotients of plain numbers. A sum or product on the
left is continued, so that a + b + c is one sum of three terms, unless it was `grouped` by brackets.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any

import sympy
from sympy import Add, Basic, Derivative, Expr, Limit, Mul, Pow, S, Sum, Symbol, Tuple
from sympy.logic.boolalg import Boolean

from theory import bellman
from theory.errors import InputError
from theory.proof import mdp_terms, terms
from theory.proof.functions import TERMS
from theory.proof.terms import Call, Definition, ForAll, Sequence, free_symbols, rebuilt

MAX_PARTS = 20_000  # of a formula, with its definitions written out
# Each kind makes the variable that has a given name.
KINDS: Mapping[str, Callable[[str], Any]] = {
    "real": partial(Symbol, real=True),
    "integer": partial(Symbol, integer=True),
    "MDP": bellman.MDP,
    "EpisodicMDP": partial(bellman.MDP, episodic=True),
    "Values": bellman.Values,
    "ActionValues": bellman.ActionValues,
    "Policy": bellman.Policy,
    "Distribution": bellman.Distribution,
    "Sequence[real]": partial(Sequence, real=True),
    **{f"Sequence[{kind.__name__}]": make for kind, make in bellman.SEQUENCES.items()},
}
CONSTANTS: Mapping[str, Expr] = {"E": sympy.E, "oo": sympy.oo}
RELATIONS: Mapping[str, type] = {
    head.rel_op: head for head in (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge, sympy.Eq, sympy.Ne)
}


def is_formula(value: object) -> bool:
    """SymPy counts a symbol as a formula too."""
    return isinstance(value, Boolean) and not isinstance(value, Expr)


def as_term(value: Any) -> Expr:
    if isinstance(value, bellman.MDP):
        value._sympy_()
    if isinstance(value, Sequence):
        name = value.name[2:] if isinstance(value, mdp_terms.Reward | mdp_terms.Kernel) else value
        raise InputError(f"the sequence {name} needs an index. Write {name}[k]")
    if not isinstance(value, Expr):
        advice = ". Write Equivalent(a, b) to compare relations" if is_formula(value) else ""
        raise InputError(f"a term such as x + 1 is needed here{advice}")
    return value


def as_number(value: Any) -> Expr:
    """A term that may stand in arithmetic: a number or a function, but no policy."""
    mdp_terms.require_sort(value, mdp_terms.sort_of(as_term(value)), mdp_terms.Sort.PAIRS)
    return value


def as_formula(value: object) -> Boolean:
    if not is_formula(value):
        raise InputError("a relation such as x < 1 is needed here")
    return value


def plus(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    return rebuilt(Add, (*(left.args if left.is_Add and not grouped else [left]), right))


def times(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    return rebuilt(Mul, (*(left.args if left.is_Mul and not grouped else [left]), right))


def negative(term: Expr, grouped: bool = False) -> Expr:
    if term.is_Rational or term is S.Infinity:
        return -term
    if grouped or not term.is_Mul:
        return rebuilt(Mul, (S.NegativeOne, term))
    first, *others = term.args
    if first.is_Rational and first > 0 and first != 1:
        return rebuilt(Mul, (-first, *others))
    return rebuilt(Mul, (S.NegativeOne, *term.args))


def over(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    if right.is_Rational and right != 0:
        return left / right if left.is_Rational else times(left, 1 / right, grouped)
    reciprocal = rebuilt(Pow, (right, S.NegativeOne))
    return reciprocal if left is S.One else times(left, reciprocal, grouped)


def power(base: Expr, exponent: Expr) -> Expr:
    return rebuilt(sympy.exp, [exponent]) if base is sympy.E else rebuilt(Pow, (base, exponent))


def sqrt(term: Expr) -> Expr:
    return rebuilt(Pow, (term, S.Half))


def log(term: Expr, base: Expr | None = None) -> Expr:
    natural = rebuilt(sympy.log, [term])
    return natural if base is None else over(natural, log(base))


def evaluated(term: Basic) -> Basic:
    """What SymPy makes of the term. That may say something else, so no statement holds it."""
    return term.func(*map(evaluated, term.args)) if term.args and not term.is_Atom else term


def definition(name: str, parameters: Collection[Symbol], body: Expr) -> Definition:
    if name in ("sqrt", "for_all", *(head.__name__ for head in TERMS)):
        raise InputError(f"`name` must not be {name}, which a statement already uses")
    if len(set(parameters)) < len(parameters):
        raise InputError("a parameter is named twice")
    if body.has(Derivative):
        raise InputError("the body holds a Derivative. Take the derivative in the claim")
    if unused := [symbol for symbol in parameters if symbol not in free_symbols(body)]:
        raise InputError(f"the body does not depend on the parameter {unused[0]}")
    if any(inner.name == name for inner in terms.definitions(body)):
        raise InputError(f"the body uses another definition that is called {name}")
    _require_uncaptured(body, parameters, "a parameter")
    others = sorted(free_symbols(body) - set(parameters), key=str)
    return Definition(name, Tuple(*parameters), Tuple(*others), body)


def require_small(formula: Basic) -> None:
    """Each definition can double a formula, so a short text can stand for an enormous one."""
    _count_parts(formula, {})


def _count_parts(term: Basic, of_symbols: Mapping[Basic, int]) -> int:
    if isinstance(term, Call):
        counts = {x: _count_parts(value, of_symbols) for x, value in term.values.items()}
        return _count_parts(term.definition.body, counts)
    count = of_symbols.get(term, 1) + sum(_count_parts(part, of_symbols) for part in term.args)
    if count > MAX_PARTS:
        raise InputError(f"with its definitions written out, this has over {MAX_PARTS:,} parts")
    return count


def require_no_capture(formula: Basic) -> None:
    """H(γ) does not show its other variables, so a reader would not see one of them bound."""
    for part in sympy.preorder_traversal(formula):
        if isinstance(part, Sum):
            _require_uncaptured(part.function, part.variables, "a sum's index")
        elif isinstance(part, ForAll):
            _require_uncaptured(part.args[1], part.args[:1], "the index of a for_all")
        elif isinstance(part, Limit):
            _require_uncaptured(part.args[0], part.args[1:2], "the variable of a limit")


def _require_uncaptured(body: Basic, bound: Collection[Symbol], role: str) -> None:
    names = {symbol.name for symbol in bound}
    for call in sorted(body.atoms(Call), key=str):
        for symbol in call.definition.others:
            if symbol not in call.replaced and symbol.name in names:
                name = call.definition.name
                raise InputError(
                    f"{symbol} is both {role} and a variable of {name}. "
                    f"Use another symbol, or make it a parameter of {name}"
                )


def _applied(head: type, read: Callable[[Any], Basic], count: int | None) -> Callable[..., Basic]:
    """A function of so many arguments, or else of two or more."""

    def apply(*parts: Any) -> Basic:
        if len(parts) != (count or max(len(parts), 2)):
            raise InputError(f"the number of arguments must be {count or '2 or more'}")
        return rebuilt(head, [read(part) for part in parts])

    return apply


def extreme(head: type, *parts: Any) -> Expr:
    """`Max` or `Min`. SymPy would make Max(x) the same as x, which nobody means."""
    if len(parts) < 2:
        word, which = ("sup", "largest") if head is sympy.Max else ("inf", "smallest")
        over_actions = "best(q)" if head is sympy.Max else "-best(-q)"
        raise InputError(
            f"{head.__name__} compares two terms or more. Write {over_actions} for the {which} "
            f"value of q over the actions, or {word}(x) for that of x over states and actions"
        )
    return rebuilt(head, [as_term(term) for term in parts])


def _variable(value: object, role: str) -> Symbol:
    if type(value) is not Symbol:
        raise InputError(f"the {role} must be a variable that is real or an integer")
    return value


def _sum(term: Expr, *ranges: Any) -> Expr:
    if not ranges or not all(isinstance(ends, tuple) and len(ends) == 3 for ends in ranges):
        raise InputError("write a sum as Sum(term, (k, first, last))")
    return rebuilt(Sum, [as_term(term), *(Tuple(*map(as_term, ends)) for ends in ranges)])


def _limit(term: Expr, variable: Symbol, point: Expr, dir: str = "+") -> Expr:
    if dir not in ("+", "-", "+-"):
        raise InputError("the side of a limit is '+', '-' or '+-'")
    if as_term(point).has(_variable(variable, "variable of a limit")):
        raise InputError(f"{variable} cannot tend to a point that depends on it")
    return Limit(as_term(term), variable, point, dir)


def _derivative(term: Expr, variable: Symbol, *others: Symbol) -> Expr:
    by = (_variable(symbol, "variable of a derivative") for symbol in (variable, *others))
    return rebuilt(Derivative, (as_term(term), *by))


def _of_terms(function: Callable[..., Expr]) -> Callable[..., Expr]:
    return wraps(function)(lambda *parts: function(*map(as_term, parts)))


def _operation(head: type, *parts: Any) -> Expr:
    return head(*(x.kernel if isinstance(x, bellman.MDP) else as_term(x) for x in parts))


# The words that the manual teaches.
FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{f.__name__: _applied(f, as_term, 1) for f in TERMS if issubclass(f, sympy.Function)},
    "log": _of_terms(log),
    "sqrt": _of_terms(sqrt),
    "Max": partial(extreme, sympy.Max),
    "Min": partial(extreme, sympy.Min),
    "Sum": _sum,
    "Limit": _limit,
    "Derivative": _derivative,
    "for_all": lambda index, fact: ForAll(index, as_formula(fact)),
    "Implies": _applied(sympy.Implies, as_formula, 2),
    "Equivalent": _applied(sympy.Equivalent, as_formula, None),
    **{name: getattr(bellman, name) for name in bellman.__all__ if name not in KINDS},
}
# SymPy's other spellings, and those of terms that operators and `theory.bellman` cannot write.
CONSTRUCTORS: Mapping[str, Callable[..., Any]] = {
    **{name: _applied(getattr(sympy, name), as_term, 2) for name in ("Eq", "Ne", "Pow")},
    "And": _applied(sympy.And, as_formula, None),
    "Or": _applied(sympy.Or, as_formula, None),
    "Not": _applied(sympy.Not, as_formula, 1),
    "E": lambda: sympy.E,
    "oo": lambda: sympy.oo,
    **{
        head.__name__: partial(_operation, head)
        for kind in (mdp_terms.Operation, mdp_terms.Notation)
        for head in kind.__subclasses__()
    },
}
