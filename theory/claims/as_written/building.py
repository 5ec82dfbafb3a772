"""What rewritten code calls for its operators and functions. Formulas are built unevaluated.

Exact arithmetic on rational numbers is still done, and a computation that is asked for by name,
such as `diff`, stands for its result. No symbol may go to code that was not rewritten, which could
fold its term to a number. While no `Record` is watching, all this is plain Python.
"""

import copy
import math
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, astuple, fields
from fractions import Fraction
from functools import partial, reduce
from itertools import accumulate, starmap
from numbers import Number
from types import GeneratorType
from typing import Any

import sympy
from sympy import Basic, Expr
from sympy.core.function import Application
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.bellman import MDP
from theory.errors import InputError
from theory.proof.mdp_terms import UntilEnd
from theory.proof.terms import Element, ForAll, free_symbols, rebuilt
from theory.syntax import vocabulary
from theory.syntax.vocabulary import is_formula

HOOKS = "__farsighted__"  # the name by which rewritten code finds this module


def _unevaluated(head: Any, *parts: Basic) -> Basic:
    return rebuilt(head, parts)


_CONTAINERS = (list, tuple, set, frozenset, sympy.Tuple)
_HEADS = (sympy.Add, sympy.Mul, sympy.Pow, Application, *vocabulary.RELATIONS.values())
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_LOGICAL = {"and": sympy.And, "or": sympy.Or, "invert": sympy.Not, "rshift": sympy.Implies}
_COMPARISONS = {name: getattr(sympy, name.title()) for name in _MIRRORED}  # "lt" is Lt
_OPERATOR_HEADS = {"abs": sympy.Abs, "mod": sympy.Mod, **_COMPARISONS, **_LOGICAL}
# How each operator builds its term, by its name in the module `operator`.
_OPERATORS: Mapping[str, Callable[..., Any]] = {
    "add": vocabulary.plus,
    "sub": lambda a, b: vocabulary.plus(a, vocabulary.negative(b)),
    "mul": vocabulary.times,
    "truediv": vocabulary.over,
    "floordiv": lambda a, b: rebuilt(sympy.floor, [vocabulary.over(a, b)]),
    "pow": vocabulary.power,
    "neg": vocabulary.negative,
    "pos": lambda a: a,
    **{name: partial(_unevaluated, head) for name, head in _OPERATOR_HEADS.items()},
}
_FUNCTIONS: Mapping[Any, Callable[..., Any]] = {
    sympy.sqrt: vocabulary.sqrt,
    sympy.cbrt: lambda a: vocabulary.power(a, sympy.Rational(1, 3)),
    sympy.root: lambda a, n: vocabulary.power(a, vocabulary.over(sympy.S.One, n)),
    sympy.log: vocabulary.log,
    sympy.Pow: vocabulary.power,
    sympy.Max: partial(vocabulary.extreme, sympy.Max),
    sympy.Min: partial(vocabulary.extreme, sympy.Min),
    sympy.Derivative: partial(_unevaluated, sympy.Derivative),
    sympy.Sum: lambda term, *ranges: rebuilt(sympy.Sum, (term, *sympy.Sum(1, *ranges).limits)),
}
# The standard library only holds terms and passes them on, but for these.
_COMPUTING = (max, min, pow, divmod, round, int, float, range, bool, all, any, accumulate)
_CARRIERS = {"theory", *sys.stdlib_module_names} - {"statistics", "math", "_operator", "_pickle"}
# What may be run a second time, beside SymPy's terms and the module `math`.
_PURE = (*_CONTAINERS, *_COMPUTING, len, zip, enumerate, reversed, Fraction)
_EFFECTS = ("sympy.printing", "sympy.plotting", "sympy.interactive", "sympy.utilities")
_FLOOR_DIGITS = 200
_ATOM = re.compile(r"\s*(\w+|-?[\d.]+(\s*/\s*[1-9]\d*)?)\s*")  # a name or a fraction


class Unfollowed(InputError):
    """What was written cannot be known."""

    def __init__(self, what: str = "this") -> None:
        super().__init__(
            f"{what} cannot be followed, and Python or SymPy may change a formula there. "
            "Write the terms out, or write the claim as text"
        )


class Record:
    """The terms that rewritten code has made from parts that it saw too.

    A record of code that is run `again` refuses every function that could have an effect.
    """

    def __init__(self, *, again: bool = False) -> None:
        self.again = again
        self.made: dict[int, Basic] = {}  # It holds each term, so that no other can take its id.
        self.equalities: set[int] = set()  # the ids of those that were written with == or !=

    def vouches_for(self, value: Any) -> bool:
        return all(map(self._vouches_for, leaves(value)))

    def _vouches_for(self, value: Any) -> bool:
        if isinstance(value, bool | BooleanAtom):  # It may be what is left of a relation.
            return False
        if not isinstance(value, Basic) or value.is_Atom or id(value) in self.made:
            return True
        if isinstance(value, sympy.Indexed | Element | UntilEnd):
            return self.vouches_for(value.args)
        return value.is_number and not value.has(sympy.Sum, sympy.Limit)

    def keep(self, result: Any, parts: Any = ()) -> Any:
        terms = [leaf for leaf in leaves(result) if isinstance(leaf, Basic)]
        if terms and not self.vouches_for(parts):
            raise Unfollowed("a formula from elsewhere, or Python's True or False within one,")
        for term in terms:
            if id(term) not in self.made:
                self.made[id(term)] = term
                self.keep(term.args)
        return result


watching: ContextVar[Record | None] = ContextVar("watching", default=None)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, MDP):
        yield from (value.kernel, value.r)
    elif isinstance(value, (*_CONTAINERS, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    else:
        yield value


def _has_symbols(value: Any) -> bool:
    return any(isinstance(leaf, Basic) and leaf.free_symbols for leaf in leaves(value))


def worked_out(value: Any) -> Any:
    """What SymPy makes of the value, but for floors: it takes log(999999999, 10) for 9."""
    if type(value) in (list, tuple):
        return type(value)(map(worked_out, value))
    if not isinstance(value, Expr | Boolean | sympy.Tuple) or value.is_Atom or not value.args:
        return value
    parts = worked_out(value.args)
    if value.func in (sympy.floor, sympy.ceiling) and parts[0].is_number and not parts[0].is_Number:
        close = parts[0].evalf(2 * _FLOOR_DIGITS)
        if abs(close - round(close)) * 10**_FLOOR_DIGITS < abs(close):
            raise InputError(f"{parts[0]} is too close to a whole number to be rounded")
        return value.func(close)
    return value.func(*parts)


def _built(function: Any, terms: Sequence[Basic], build: Any = None) -> Basic:
    """The function's value if it and the terms are rational. Otherwise nothing is evaluated."""
    if terms and all(term.is_Rational for term in terms):
        with suppress(ZeroDivisionError):
            if isinstance(value := function(*terms), sympy.Rational):
                return value
    return rebuilt(function, terms) if build is None else build(*terms)


def operate(name: str, *operands: Any) -> Any:
    """The function of this name in `operator`."""
    plain = getattr(operator, f"__{name}__")
    symbolic = isinstance(operands[0], Basic) or isinstance(operands[-1], Basic)
    if not symbolic or (record := watching.get()) is None:
        return plain(*operands)
    name = name if name in _OPERATORS else name.removeprefix("i")
    if name not in _OPERATORS or not all(isinstance(x, Basic | Number) for x in operands):
        is_array = (hasattr(x, "shape") and not isinstance(x, Basic) for x in operands)
        return _foreign(plain, *operands) if any(is_array) else plain(*operands)
    if name in _MIRRORED and not isinstance(operands[0], Basic):  # as Python turns 0 < x round
        return operate(_MIRRORED[name], *reversed(operands))
    terms = [sympy.sympify(x, strict=True) for x in operands]
    if not all(is_formula(x) if name in _LOGICAL else isinstance(x, Expr) for x in terms):
        return plain(*operands)
    result = record.keep(_built(plain, terms, _OPERATORS[name]), operands)
    if name in ("eq", "ne"):
        record.equalities.add(id(result))
    return result


def or_refusal(formulas: Callable[[], Any]) -> Any:
    """A claim's formulas, or why they were refused, so that the file's other claims are made."""
    try:
        return formulas()
    except InputError as refusal:
        return refusal


def member(term: Any, members: Any) -> Any:
    """`term in members`."""
    symbolic = watching.get() is not None and isinstance(term, Expr) and not term.is_Rational
    listed = symbolic and isinstance(members, (*_CONTAINERS, range)) and len(members) > 0
    if listed and all(isinstance(other, Expr | Number) for other in members):
        return reduce(partial(operate, "or"), (operate("eq", term, other) for other in members))
    return term in members


def contains(term: Any, members: Any) -> bool:
    """What `term in members` would have been to an `if`."""
    if not isinstance(term, Basic):
        return term in members
    listed = isinstance(members, (*_CONTAINERS, dict))
    return worked_out(term) in (worked_out(list(members)) if listed else members)


def truth(value: Any) -> bool:
    """What the value would have been to an `if`."""
    if isinstance(value, sympy.And | sympy.Or | sympy.Not):
        return bool(value.func(*map(truth, value.args)))
    if (record := watching.get()) and id(value) in record.equalities:
        left, right = worked_out(value.args)
        return bool(left == right if value.is_Equality else left != right)
    return bool(worked_out(value) if isinstance(value, Basic) else value)


def _decided(value: Any) -> Any:
    """A relation between numbers as Python's True or False, and any other value as it is."""
    return truth(value) if is_formula(value) and not value.free_symbols else value


def negation(value: Any) -> Any:
    return operate("invert", value) if watching.get() and is_formula(value) else not truth(value)


def join(sign: str, left: Any, later: Callable[[], Any]) -> Any:
    """`left and later()`, or `left or later()`."""
    watched = watching.get() is not None
    if not (watched and is_formula(left)) and truth(left) != (sign == "and"):
        return left
    right = later()
    if watched and is_formula(right) and (is_formula(left) or isinstance(left, bool)):
        return operate(sign, left, right)
    return left if is_formula(left) and testable(left) != (sign == "and") else right


def testable(value: Any) -> Any:
    """An operand of `and` or `or` that Python is about to test."""
    if watching.get() and is_formula(value) and value.free_symbols:
        raise TypeError(f"`and` or `or` would drop {value}. Join relations with And(), Or()")
    return truth(value) if is_formula(value) else value


def callee(function: Any) -> Any:
    """What to call in place of the function. Most are called as they are, with no frame between."""
    if (record := watching.get()) is None or (function is sympy.var and not record.again):
        return function  # `var` binds names in its caller's frame.
    if (stand_in := _STAND_INS.get(id(function))) is not None:
        return partial(stand_in, function)
    home = type(getattr(function, "__self__", function))
    module = str(getattr(function, "__module__", None) or home.__module__)
    package = module.partition(".")[0]
    kind = function if isinstance(function, type) else home
    of_terms = package == "sympy" or module == MDP.__module__ or issubclass(kind, Basic)
    if of_terms:
        has_effects = function is sympy.var or module.startswith(_EFFECTS)
    else:
        has_effects = package != "math" and function not in _PURE
    if (record.again and has_effects) or function is eval:
        raise Unfollowed(f"a call of {getattr(function, '__name__', function)}")
    if of_terms:
        return partial(_symbolic, function)
    carries = package in _CARRIERS and function not in _COMPUTING
    is_rewritten = hasattr(sys.modules.get(module), HOOKS)
    return function if carries or is_rewritten else partial(_foreign, function)


def _foreign(function: Any, /, *parts: Any, **named: Any) -> Any:
    """A call of code that was not rewritten. It gets numbers worked out, and no symbol."""

    def handed(value: Any) -> Any:
        if isinstance(value, GeneratorType | map):
            return (handed(item) for item in value)
        if _has_symbols(value):
            raise Unfollowed(f"a term that is given to {getattr(function, '__name__', function)}")
        has_terms = any(isinstance(x, Basic) for x in leaves(value))
        return worked_out(_decided(value)) if has_terms else value

    return function(*map(handed, parts), **{name: handed(x) for name, x in named.items()})


def _higher_order(function: Any, first: Any, /, *others: Any, **named: Any) -> Any:
    return function(callee(first), *others, **named)


def _copied(function: Any, value: Any, *memo: Any) -> Any:
    """SymPy would simplify the copy of a term. Terms never change, so each is its own copy."""
    if isinstance(value, Basic):
        return value
    if function is copy.deepcopy and not memo and (record := watching.get()):
        return function(value, dict(record.made))
    return function(value, *memo)


def _fields_copied(function: Any, instance: Any, **named: Any) -> Any:
    if _has_symbols([getattr(instance, field.name) for field in fields(instance)]):
        raise Unfollowed(f"a term that is given to {function.__name__}")
    return function(instance, **named)


def _total(function: Any, values: Iterable[Any], *first: Any, **named: Any) -> Any:
    terms = list(map(_decided, values))
    if not any(isinstance(term, Basic) for term in terms):
        return function(terms, *first, **named)
    name = "add" if function is sum else "mul"
    return reduce(partial(operate, name), [*first, *named.values(), *terms])


def _symbolic(function: Any, /, *parts: Any, **named: Any) -> Any:
    """A call of SymPy, of `theory.bellman` or of a definition."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, Basic) and name.strip("_") in _OPERATORS:  # as x.__mul__(y)
        return operate(name.strip("_"), owner, *parts)
    if (record := watching.get()) is None:  # It was kept, as by `partial`, until after the loading.
        return function(*parts, **named)
    is_class = isinstance(function, type)
    is_head = is_class and issubclass(function, _HEADS) and function is not sympy.Function
    passes_on = function in (sympy.S, sympy.sympify) or function.__module__ == MDP.__module__
    if function in _FUNCTIONS or is_head:
        terms = [sympy.sympify(part, strict=True) for part in parts]
        result = _built(function, terms, _FUNCTIONS.get(function))
    elif isinstance(function, sympy.Lambda):
        result = _replaced(function.expr, zip(function.variables, parts, strict=True))
    elif isinstance(owner, Basic) and name in ("subs", "xreplace", "replace"):
        rules = [parts] if len(parts) == 2 else parts[0]
        if isinstance(rules, Mapping):
            rules = sorted(rules.items(), key=lambda rule: sympy.default_sort_key(rule[0]))
        at_once = name == "xreplace" or named.get("simultaneous")
        result = reduce(_replaced, [rules] if at_once else ([rule] for rule in rules), owner)
    elif is_class or isinstance(function, Basic) or passes_on:
        result = function(*parts, **named)
    else:
        computation = getattr(worked_out(owner), name) if isinstance(owner, Basic) else function
        result = computation(*worked_out(parts), **named)
    if isinstance(result, sympy.MatrixBase | sympy.NDimArray) and result.free_symbols:
        raise Unfollowed("an array or a matrix of terms")
    reads_text = parts and isinstance(parts[0], str) and isinstance(result, Basic) and not is_class
    if reads_text and function is not sympy.symbols and not _ATOM.fullmatch(parts[0]):
        raise Unfollowed("a string that SymPy reads")
    if function is sympy.Rational and function(parts[0]) != function(str(parts[0])):
        raise InputError(f"the float {parts[0]} is inexact. Write Rational(p, q) with integers")
    keywords = [value for value in named.values() if not isinstance(value, bool)]
    return record.keep(result, [owner, function, parts, keywords])


def _replaced(term: Basic, rules: Iterable[tuple[Any, Any]]) -> Basic:
    """The term with a value for each of these symbols, all at once."""
    values = {sympy.sympify(old, strict=True): sympy.S(new) for old, new in rules}
    if not all(old.is_symbol and not old.is_Wild for old in values):
        raise Unfollowed("the replacement of anything but a symbol")
    values = {old: new for old, new in values.items() if term.has(old)}
    if term in values or not (term.args and values):
        return values.get(term, term)
    bound = set(getattr(term, "variables", ()))
    if isinstance(term, ForAll | sympy.Limit):
        bound = {term.args[0 if isinstance(term, ForAll) else 1]}
    if captured := bound & free_symbols(sympy.Tuple(*values, *values.values())):
        raise InputError(f"{captured.pop()} is bound in {term}. Use another symbol there")
    return _built(term.func, [_replaced(part, values.items()) for part in term.args])


# Python's functions that would evaluate or test a term. Each stand-in is given the function first.
_STAND_INS: Mapping[int, Callable[..., Any]] = {
    id(abs): lambda _, a: operate("abs", a),
    **dict.fromkeys(
        (id(getattr(operator, f"__{name}__")) for name in _OPERATORS),
        lambda function, *operands: operate(function.__name__.strip("_"), *operands),
    ),
    **dict.fromkeys(map(id, (copy.copy, copy.deepcopy)), _copied),
    **dict.fromkeys(map(id, (asdict, astuple)), _fields_copied),
    id(filter): lambda _, test, values: (x for x in values if truth(callee(test or bool)(x))),
    **dict.fromkeys(map(id, (sum, math.prod, sympy.prod)), _total),
    **dict.fromkeys(map(id, (map, partial, reduce, starmap)), _higher_order),
}
