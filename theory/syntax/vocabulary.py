"""The words of claims as text. A new kind of variable is one entry in `KINDS`.

A new term needs no entry here. Each function of `TERMS` and of `theory.bellman` is a word, and so
is each public method of `MDP`. The terms that only proofs hold go by the names of their classes.
"""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any

import sympy
from sympy import Basic, Expr, Symbol, Tuple
from sympy.logic.boolalg import Boolean

from theory import bellman
from theory.errors import InputError
from theory.proof import mdp_terms
from theory.proof.terms import TERMS, ForAll, Sequence, rebuilt
from theory.syntax import operators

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


def _applied(head: type, read: Callable[[Any], Basic], count: int | None) -> Callable[..., Basic]:
    """A function of so many arguments, or else of two or more."""

    def apply(*parts: Any) -> Basic:
        if len(parts) != (count or max(len(parts), 2)):
            raise InputError(f"the number of arguments must be {count or '2 or more'}")
        return rebuilt(head, [read(part) for part in parts])

    return apply


def extreme(head: type, *terms: Any) -> Expr:
    """`Max` or `Min`. SymPy would make Max(x) the same as x, which nobody means."""
    if len(terms) < 2:
        word, which = ("sup", "largest") if head is sympy.Max else ("inf", "smallest")
        over_actions = "best(q)" if head is sympy.Max else "-best(-q)"
        raise InputError(
            f"{head.__name__} compares two terms or more. Write {over_actions} for the {which} "
            f"value of q over the actions, or {word}(x) for that of x over states and actions"
        )
    return rebuilt(head, [as_term(term) for term in terms])


def _variable(value: object, role: str) -> Symbol:
    if type(value) is not Symbol:
        raise InputError(f"the {role} must be a variable that is real or an integer")
    return value


def _sum(term: Expr, *ranges: Any) -> Expr:
    if not ranges or not all(isinstance(ends, tuple) and len(ends) == 3 for ends in ranges):
        raise InputError("write a sum as Sum(term, (k, first, last))")
    return rebuilt(sympy.Sum, [as_term(term), *(Tuple(*map(as_term, ends)) for ends in ranges)])


def _limit(term: Expr, variable: Symbol, point: Expr, dir: str = "+") -> Expr:
    if dir not in ("+", "-", "+-"):
        raise InputError("the side of a limit is '+', '-' or '+-'")
    if as_term(point).has(_variable(variable, "variable of a limit")):
        raise InputError(f"{variable} cannot tend to a point that depends on it")
    return sympy.Limit(as_term(term), variable, point, dir)


def _derivative(term: Expr, variable: Symbol, *others: Symbol) -> Expr:
    by = (_variable(symbol, "variable of a derivative") for symbol in (variable, *others))
    return rebuilt(sympy.Derivative, (as_term(term), *by))


def _of_terms(function: Callable[..., Expr]) -> Callable[..., Expr]:
    return wraps(function)(lambda *parts: function(*map(as_term, parts)))


def _operation(head: type, *parts: Any) -> Expr:
    return head(*(x.kernel if isinstance(x, bellman.MDP) else as_term(x) for x in parts))


# The words that the manual teaches.
FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{f.__name__: _applied(f, as_term, 1) for f in TERMS if issubclass(f, sympy.Function)},
    "log": _of_terms(operators.log),
    "sqrt": _of_terms(operators.sqrt),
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
