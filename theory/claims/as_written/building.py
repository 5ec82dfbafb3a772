"""What rewritten code calls for its operators and functions. Formulas are built unevaluated.

Exact arithmetic on rational numbers is still done, and a computation that is asked for by name,
such as `diff`, stands for its result. No term may go to code that was not rewritten, which could
fold it to a number. While no `Record` is watching, all this is plain Python.
"""

import itertools
import math
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from fractions import Fraction
from functools import partial, reduce
from inspect import isbuiltin, isfunction
from numbers import Number
from typing import Any

import sympy
from sympy import And, Basic, Eq, Expr, Ne, Not, Or
from sympy.core.function import Application
from sympy.logic.boolalg import BooleanAtom

from theory.bellman import MDP
from theory.errors import InputError
from theory.proof.mdp_terms import UntilEnd
from theory.proof.terms import Element, ForAll, free_symbols, rebuilt
from theory.syntax import operators, vocabulary
from theory.syntax.vocabulary import is_formula

HOOKS = "__farsighted__"  # the name by which rewritten code finds this module
AGAIN = "<claim>"  # the file name of an expression that is run again

_EFFECTS = ("sympy.printing", "sympy.plotting", "sympy.interactive", "sympy.utilities")
_CONTAINERS = (list, tuple, set, frozenset, sympy.Tuple)
_HEADS = (sympy.Add, sympy.Mul, sympy.Pow, Application, *vocabulary.RELATIONS.values())
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_OPERATORS: Mapping[str, Callable[..., Any]] = {
    "add": operators.plus,
    "sub": lambda a, b: operators.plus(a, operators.negative(b)),
    "mul": operators.times,
    "truediv": operators.over,
    "floordiv": lambda a, b: rebuilt(sympy.floor, [operators.over(a, b)]),
    "pow": operators.power,
    "neg": operators.negative,
    "pos": lambda a: a,
    **{
        name: partial(lambda head, *parts: rebuilt(head, parts), head)
        for name, head in {
            **{name: getattr(sympy, name.title()) for name in _MIRRORED},
            **{"abs": sympy.Abs, "mod": sympy.Mod, "rshift": sympy.Implies, "xor": sympy.Xor},
            **{"and": And, "or": Or, "invert": Not},
        }.items()
    },
    "lshift": lambda a, b: rebuilt(sympy.Implies, (b, a)),
}
_FUNCTIONS: Mapping[Any, Callable[..., Any]] = {
    sympy.sqrt: operators.sqrt,
    sympy.cbrt: lambda a: operators.power(a, sympy.Rational(1, 3)),
    sympy.root: lambda a, n: operators.power(a, operators.over(sympy.S.One, n)),
    sympy.log: operators.log,
    sympy.Pow: operators.power,
    sympy.Max: partial(vocabulary.extreme, sympy.Max),
    sympy.Min: partial(vocabulary.extreme, sympy.Min),
    sympy.Derivative: lambda *parts: rebuilt(sympy.Derivative, parts),
    sympy.Sum: lambda term, *ranges: rebuilt(sympy.Sum, (term, *sympy.Sum(1, *ranges).limits)),
}
_HARMLESS = (*_CONTAINERS, dict, len, zip, enumerate, reversed, Fraction)
# These hold and pass on the terms that they are given, and do no arithmetic with them.
_CARRIERS = {"theory", *sys.stdlib_module_names} - {"statistics"}
_FLOOR_DIGITS = 200
_ATOM = re.compile(r"\s*(\w+|-?[\d.]+(\s*/\s*[1-9]\d*)?)\s*")  # a name or a fraction


class Unfollowed(Exception):
    """What was written cannot be known."""


class Record:
    """The terms that rewritten code has made, each with whether all its parts were seen too.

    A record of code that is run `again` refuses every function that could have an effect.
    """

    def __init__(self, *, again: bool = False) -> None:
        self.again = again
        # It holds each term, so that no other can take its id.
        self._made: dict[int, tuple[Basic, bool]] = {}
        self.equalities: set[int] = set()  # those of ==, which to an `if` are Python's test

    def vouches_for(self, value: Any) -> bool:
        return all(map(self._vouches_for, leaves(value)))

    def _vouches_for(self, value: Any) -> bool:
        if isinstance(value, bool | BooleanAtom):  # It may be what is left of a relation.
            return False
        if id(value) in self._made:
            return self._made[id(value)][1]
        if isinstance(value, sympy.Indexed | Element | UntilEnd):
            return self.vouches_for(value.args)
        if not isinstance(value, Basic) or value.is_Atom:
            return True
        return value.is_number and not value.has(sympy.Sum, sympy.Limit)

    def keep(self, result: Any, *, seen: bool) -> Any:
        for term in (leaf for leaf in leaves(result) if isinstance(leaf, Basic)):
            # A long fraction is no number like any other if it came from Rational(0.1).
            if term.args or (term.is_Rational and term.q > 2**20):
                self._made[id(term)] = term, seen and self._made.get(id(term), (term, True))[1]
            for part in term.args if seen else ():
                if id(part) not in self._made:
                    self.keep(part, seen=True)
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


def _is_symbolic(value: Any) -> bool:
    return any(isinstance(leaf, Basic) and not leaf.is_Number for leaf in leaves(value))


def _unfollowable(what: str) -> InputError:
    return InputError(
        f"{what} cannot be followed, and SymPy may change a formula there. "
        "Write the terms out, or write the claim as text"
    )


def _worked_out(value: Any) -> Any:
    """What SymPy makes of the value, but for floors: it takes log(999999999, 10) for 9."""
    if type(value) in (list, tuple):
        return type(value)(map(_worked_out, value))
    if not isinstance(value, Basic) or value.is_Atom or not value.args:
        return value
    if not value.has(sympy.floor, sympy.ceiling):
        is_term = isinstance(value, Expr) or is_formula(value)
        return operators.evaluated(value) if is_term else value
    parts = _worked_out(value.args)
    if isinstance(value, sympy.floor | sympy.ceiling) and parts[0].is_number:
        close = parts[0].evalf(2 * _FLOOR_DIGITS)
        if not parts[0].is_Number and abs(close - round(close)) * 10**_FLOOR_DIGITS < abs(close):
            raise InputError(f"{parts[0]} is too close to a whole number to be rounded")
        return value.func(parts[0] if parts[0].is_Number else close)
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
    plain = getattr(operator, name)
    symbolic = operands and (isinstance(operands[0], Basic) or isinstance(operands[-1], Basic))
    if not symbolic or (record := watching.get()) is None:
        return plain(*operands)
    name = name.rstrip("_") if name.rstrip("_") in _OPERATORS else name.removeprefix("i")
    if _is_symbolic(operands) and any(map(_is_array, operands)):
        raise _unfollowable("an array or a matrix of terms")
    if name not in _OPERATORS or not all(isinstance(x, Basic | Number) for x in operands):
        return plain(*operands)
    if name in _MIRRORED and not isinstance(operands[0], Basic):  # as Python turns 0 < x round
        return operate(_MIRRORED[name], *reversed(operands))
    terms = [sympy.sympify(x, strict=True) for x in operands]
    logical = name in ("and", "or", "xor", "invert", "rshift", "lshift")
    if name in ("eq", "ne") and all(map(is_formula, terms)):
        same = rebuilt(sympy.Equivalent, terms)
        written = same if name == "eq" else rebuilt(Not, [same])
    elif all(is_formula(x) if logical else isinstance(x, Expr) for x in terms):
        written = _built(plain, terms, _OPERATORS[name])
    else:  # To count with a relation, as in sum(x == 1 for x in xs), is to test it.
        return plain(*(truth(x) if is_formula(x) and not x.free_symbols else x for x in operands))
    if name in ("eq", "ne"):
        record.equalities.add(id(written))
    return record.keep(written, seen=record.vouches_for(operands))


def _is_array(value: Any) -> bool:
    return not isinstance(value, sympy.Indexed) and bool(getattr(value, "shape", ()))


def member(term: Any, members: Any) -> Any:
    """`term in members`."""
    symbolic = watching.get() is not None and isinstance(term, Expr) and not term.is_Rational
    listed = symbolic and isinstance(members, (*_CONTAINERS, range))
    if listed and all(isinstance(other, Expr | Number) for other in members):
        return _joined(Or, (operate("eq", term, other) for other in members))
    return term in members


def truth(value: Any) -> bool:
    """What the value would have been to an `if`."""
    if not isinstance(value, Basic):
        return bool(value)
    if (record := watching.get()) and id(value) in record.equalities:
        denied = isinstance(value, Ne | Not)
        left, right = _worked_out((value.args[0] if isinstance(value, Not) else value).args)
        return bool(left == right) != denied
    if isinstance(value, And | Or | Not):
        return bool(value.func(*map(truth, value.args)))
    return bool(_worked_out(value))


def negation(value: Any) -> Any:
    return operate("invert", value) if watching.get() and is_formula(value) else not truth(value)


def join(both: bool, left: Any, later: Callable[[], Any]) -> Any:
    """`left and later()`, or `left or later()`."""
    record = watching.get()
    if record is not None and is_formula(left):
        right = later()
        if is_formula(right) or isinstance(right, bool):
            return _joined(And if both else Or, (left, right))
        return right if testable(left) == both else left
    if truth(left) != both:
        return left
    right = later()
    dropped = isinstance(left, bool) and is_formula(right)
    return record.keep(right, seen=False) if record and dropped else right


def testable(value: Any) -> Any:
    """An operand of `and` or `or` that Python is about to test."""
    if watching.get() and is_formula(value):
        if value.free_symbols:
            raise TypeError(f"`and` or `or` would drop {value}. Join relations with And(), Or()")
        return truth(value)
    return value


def chain(left: Any, name: str, right: Any, *later: Any) -> Any:
    """A chain of comparisons. Each later one is a name, and a function that gives its operand."""
    link = operate(name, left, right)
    if not later:
        return link
    return join(True, link, lambda: chain(right, later[0], later[1](), *later[2:]))


def _joined(head: type, values: Iterable[Any]) -> Any:
    """`all` for `And`, and `any` for `Or`."""
    both, seen = head is And, []
    for value in values:
        if not is_formula(value) and truth(value) != both:
            return not both
        seen.append(value if is_formula(value) else both)
    record = watching.get()
    if record is None or not any(map(is_formula, seen)):
        return both
    return record.keep(rebuilt(head, seen), seen=record.vouches_for(seen))


def callee(function: Any) -> Any:
    """What to call in place of the function. Most are called as they are, with no frame between."""
    if (record := watching.get()) is None:
        return function
    if (stand_in := _STAND_INS.get(id(function))) is not None:
        return partial(stand_in, function)
    owner = getattr(function, "__self__", None)
    home = type(function if owner is None else owner)
    module = str(getattr(function, "__module__", None) or home.__module__)
    package = module.partition(".")[0]
    if package == "_operator" and isbuiltin(function) and function is not operator.call:
        return partial(operate, function.__name__)
    if not record.again and (package == "builtins" or hasattr(sys.modules.get(module), HOOKS)):
        return _eval if function is eval else function
    kind = function if isinstance(function, type) else home
    of_terms = package == "sympy" or module == MDP.__module__ or issubclass(kind, Basic)
    if of_terms and function is not sympy.var:
        if record.again and (function is sympy.Dummy or module.startswith(_EFFECTS)):
            raise Unfollowed
        return partial(_symbolic, function)
    if record.again:
        inline = isfunction(function) and function.__code__.co_filename == AGAIN
        if not (inline or package == "math" or function in _HARMLESS):
            raise Unfollowed
        return function
    carries = package in _CARRIERS and function is not itertools.accumulate
    return function if carries or function is sympy.var else partial(_foreign, function)


def _on_numbers(function: Any, /, *parts: Any, **named: Any) -> Any:
    return function(*map(_number, parts), **named)


def _higher_order(function: Any, first: Any, /, *others: Any, **named: Any) -> Any:
    return function(callee(first), *others, **named)


def _eval(source: Any, *spaces: Any) -> Any:
    caller = sys._getframe(1)
    result = eval(source, *(spaces or (caller.f_globals, caller.f_locals)))
    if any(isinstance(leaf, Basic) for leaf in leaves(result)):
        raise _unfollowable("a term that comes from eval")
    return result


def _foreign(function: Any, /, *parts: Any, **named: Any) -> Any:
    result = function(*parts, **named)
    if result is not None and _is_symbolic([parts, named]):
        raise _unfollowable(f"a term that is given to {getattr(function, '__name__', function)}")
    return result


def _extreme(function: Any, /, *parts: Any, **named: Any) -> Any:
    values = list(parts[0]) if len(parts) == 1 else parts
    if named or len(values) < 2 or not all(isinstance(x, Expr | Number) for x in values):
        return function(values, **named)
    head = sympy.Max if function is max else sympy.Min
    return _symbolic(head, *values) if _is_symbolic(values) else function(values)


def _number(value: Any) -> Any:
    return truth(value) if is_formula(value) and not value.free_symbols else _worked_out(value)


def _total(function: Any, values: Iterable[Any], *first: Any, **named: Any) -> Any:
    terms = [*first, *named.values(), *values]
    if not any(isinstance(term, Basic) for term in terms):
        return function(terms[len(first) + len(named) :], *first, **named)
    numbers = (int(_number(x)) if is_formula(x) else x for x in terms)
    return reduce(partial(operate, "add" if function is sum else "mul"), numbers)


def _computes_nothing(function: Any) -> bool:
    passing_on = (sympy.S, sympy.sympify, sympy.flatten)
    return function in passing_on or function.__module__ == MDP.__module__


def _symbolic(function: Any, /, *parts: Any, **named: Any) -> Any:
    """A call of SymPy, of `theory.bellman` or of a definition."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, Basic) and name.strip("_") in _OPERATORS:  # as x.__mul__(y)
        return operate(name.strip("_"), owner, *parts)
    if (record := watching.get()) is None:  # It was kept, as by `partial`, until after the loading.
        return function(*parts, **named)
    seen = record.vouches_for([owner, function, parts])
    is_class = isinstance(function, type)
    is_head = is_class and issubclass(function, _HEADS) and function is not sympy.Function
    if function in _FUNCTIONS or is_head:
        terms = [sympy.sympify(part, strict=True) for part in parts]
        if function in (Eq, Ne) and all(map(is_formula, terms)):
            return operate("eq" if function is Eq else "ne", *terms)
        return record.keep(_built(function, terms, _FUNCTIONS.get(function)), seen=seen)
    seen = seen and record.vouches_for([x for x in named.values() if not isinstance(x, bool)])
    if isinstance(function, sympy.Lambda):
        result = _replaced(function.expr, zip(function.variables, parts, strict=True))
    elif isinstance(owner, Basic) and name in ("subs", "xreplace", "replace"):
        rules = [parts] if len(parts) == 2 else parts[0]
        if isinstance(rules, Mapping):
            rules = sorted(rules.items(), key=lambda rule: sympy.default_sort_key(rule[0]))
        at_once = name == "xreplace" or named.get("simultaneous")
        result = reduce(_replaced, [rules] if at_once else ([rule] for rule in rules), owner)
    elif is_class or isinstance(function, Basic) or _computes_nothing(function):
        result = function(*parts, **named)
    elif isinstance(owner, Basic):
        result = getattr(_worked_out(owner), name, function)(*_worked_out(parts), **named)
    else:
        result = function(*_worked_out(parts), **named)
    if isinstance(result, sympy.MatrixBase | sympy.NDimArray) and result.free_symbols:
        raise _unfollowable("an array or a matrix of terms")
    reads_text = parts and isinstance(parts[0], str) and isinstance(result, Basic) and not is_class
    if reads_text and function is not sympy.symbols and not _ATOM.fullmatch(parts[0]):
        raise _unfollowable("a string that SymPy reads")
    if function is sympy.Rational and isinstance(parts[0], float):
        seen = function(parts[0]) == function(str(parts[0]))
    return record.keep(result, seen=seen)


def _replaced(term: Basic, rules: Iterable[tuple[Any, Any]]) -> Basic:
    """The term with a value for each of these symbols, all at once."""
    values = {sympy.sympify(old, strict=True): sympy.S(new) for old, new in rules}
    if not all(old.is_symbol and not old.is_Wild for old in values):
        raise _unfollowable("the replacement of anything but a symbol")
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
    id(pow): lambda _, a, b, mod=None: operate("pow", a, b) if mod is None else pow(a, b, mod),
    id(bool): lambda _, value=False: truth(value),
    id(all): lambda _, values: _joined(And, values),
    id(any): lambda _, values: _joined(Or, values),
    id(filter): lambda _, test, values: (x for x in values if truth(callee(test or bool)(x))),
    **dict.fromkeys(map(id, (max, min)), _extreme),
    **dict.fromkeys(map(id, (sum, math.prod, sympy.prod)), _total),
    **dict.fromkeys(map(id, (int, float, round, range)), _on_numbers),
    **dict.fromkeys(map(id, (map, partial, reduce, itertools.starmap)), _higher_order),
}
