"""Makes the definition of a name, which statements and proofs then keep."""

from collections.abc import Mapping, Sequence

from sympy import Basic, Derivative, Expr, Limit, Sum, Symbol, Tuple, preorder_traversal

from theory.errors import InputError
from theory.proof.terms import TERMS, Call, Definition, ForAll, definitions, free_symbols

MAX_PARTS = 20_000  # of a formula, with its definitions written out

_TAKEN = {"sqrt", "for_all", *(head.__name__ for head in TERMS)}


def definition(name: str, parameters: Sequence[Symbol], body: Expr) -> Definition:
    if name in _TAKEN:
        raise InputError(f"`name` must not be {name}, which a statement already uses")
    if len(set(parameters)) < len(parameters):
        raise InputError("a parameter is named twice")
    if body.has(Derivative):
        raise InputError("the body holds a Derivative. Take the derivative in the claim")
    if unused := [symbol for symbol in parameters if symbol not in free_symbols(body)]:
        raise InputError(f"the body does not depend on the parameter {unused[0]}")
    if any(inner.name == name for inner in definitions(body)):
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
    for part in preorder_traversal(formula):
        if isinstance(part, Sum):
            _require_uncaptured(part.function, part.variables, "a sum's index")
        elif isinstance(part, ForAll):
            _require_uncaptured(part.args[1], part.args[:1], "the index of a for_all")
        elif isinstance(part, Limit):
            _require_uncaptured(part.args[0], part.args[1:2], "the variable of a limit")


def _require_uncaptured(body: Basic, bound: Sequence[Symbol], role: str) -> None:
    names = {symbol.name for symbol in bound}
    for call in sorted(body.atoms(Call), key=str):
        for symbol in call.definition.others:
            if symbol not in call.replaced and symbol.name in names:
                name = call.definition.name
                raise InputError(
                    f"{symbol} is both {role} and a variable of {name}. "
                    f"Use another symbol, or make it a parameter of {name}"
                )
