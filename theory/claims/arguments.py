"""Reads what a claim is given beside its formulas: names, a witness, points, hints and steps."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory import ledger
from theory.bellman import MDP
from theory.claims.claim import Claim
from theory.claims.problem import sources
from theory.claims.reading import plain, read_formula, read_term, within
from theory.errors import InputError
from theory.notation.symbols import symbol_text
from theory.proof.evaluate import Point
from theory.proof.language import Axiom, Lemma, Statement, Step, Steps, Use, field_types
from theory.proof.mdp_terms import Variable
from theory.proof.terms import Listing, Sequence, free_symbols
from theory.syntax.parser import Names, declared, parse
from theory.syntax.vocabulary import evaluated


def listed(things: Any) -> tuple[Any, ...]:
    """One thing may stand for a list of one."""
    several = isinstance(things, Iterable) and not isinstance(things, str | bytes | Mapping)
    return tuple(things) if several else (things,)


def read_names(let: object) -> Names:
    if not all(isinstance(item, str) for item in listed(let)):
        raise InputError(f"`let` must be text such as 'x, y: real; n: integer', not {let!r}")
    with within("`let`"):
        return declared("\n".join(listed(let)))


def read_exists(
    statement: Statement, exists: object, witness: object, names: Names
) -> tuple[Statement, Expr | None]:
    """The statement with its `exists`, and the witness."""
    if (exists is None) != (witness is None):
        raise InputError("give both `exists` and its `witness`, or neither")
    if exists is None:
        return statement, None
    if any(isinstance(variable, Variable) for variable in statement.variables):
        raise InputError("`exists` is not for claims about MDPs. Write the witness into `then`")
    with within("`exists` and its `witness`"):
        symbol, value = _term(exists, names), _term(witness, names)
    if symbol not in set(statement.variables) - free_symbols(sympy.Tuple(*statement.given)):
        raise InputError(
            f"`exists` must be a symbol of `then`, and not {exists!r}, nor one that has an "
            "assumption or occurs in `given`. Say in `then` all that it must meet"
        )
    return replace(statement, exists=symbol), value


def read_point(values: object, statement: Statement, name: str) -> Point | None:
    """The value of each variable. Others are ignored, so that claims can share a point."""
    if values is None:
        return None
    if any(isinstance(variable, Variable) for variable in statement.variables):
        raise InputError(
            f"`{name}` cannot give an MDP, a policy or a function of states. "
            "Leave it out: a small MDP is searched for"
        )
    if not isinstance(values, Mapping):
        raise InputError(f"`{name}` must map names to numbers, as in {{'n': 4}}, not {values!r}")
    named = {str(symbol): value for symbol, value in values.items()}
    if missing := [variable for variable in statement.variables if variable.name not in named]:
        raise InputError(f"`{name}` gives no value for {missing[0]}")
    with within(f"`{name}`"):
        return {x: _value(x, named[x.name]) for x in statement.variables}


def _value(variable: Symbol, written: object) -> Expr:
    """A sequence is given by its terms from 0 on. The first and the last repeat for ever."""
    # A point is only tried, so SymPy may work it out.
    terms = [evaluated(_term(term, declared(""))) for term in listed(written)]
    if isinstance(variable, Sequence):
        if not (terms and all(term.is_Rational for term in terms)):
            raise InputError(f"{variable} must list its first terms as fractions, such as [1, 0]")
        return Listing(0, terms[:-1], terms[0], terms[-1])
    if not (len(terms) == 1 and terms[0].is_number and terms[0].is_real):
        raise InputError(f"{variable} must be a real number, not {written}")
    return terms[0]


def read_help(
    hints: object, proof: object, using: object, names: Names
) -> tuple[tuple[Boolean | Step, ...], Steps | None, tuple[Claim, ...]]:
    """The hints, the proof, and the claims that they or `using` cite."""
    helpful, steps = [], []
    for place, hint in enumerate(listed(hints)):
        with within(f"hints[{place}]"):
            if isinstance(hint, Step):
                helpful.append(read_step(hint, names))
            elif not isinstance(fact := plain(read_formula(hint, names)), BooleanAtom):
                helpful.append(fact)
    for place, step in enumerate(() if proof is None else listed(proof)):
        with within(f"proof[{place}]"):
            steps.append(read_step(step, names))
    if helpful and proof is not None:
        raise InputError("give hints or a proof, not both: a proof replaces the search")
    cited = (source for source in sources(steps or helpful) if isinstance(source, Claim))
    support = dict.fromkeys([*map(_supporting, listed(using)), *cited])
    return tuple(helpful), None if proof is None else tuple(steps), tuple(support)


def _supporting(cited: object) -> Claim:
    if isinstance(cited, Claim):
        return cited
    with suppress(InputError):
        if isinstance(cited, str) and (found := ledger.find(cited)[0]).id == cited:
            return found
    raise InputError(
        f"the ledger has no claim {cited!r}. To use one of your own, pass the claim, not its id"
    )


def read_step(step: Any, names: Names) -> Step:
    """The same step over plain symbols."""
    if not isinstance(step, Step):
        raise InputError(f"a step such as Derive(...) is needed, not {step!r}")
    if isinstance(step, Use):
        return replace(step, values=_used_values(step, names))
    parts: dict[str, Any] = {}
    for name, kind in field_types(step).items():
        part = getattr(step, name)
        if kind == Steps:
            parts[name] = tuple(read_step(inner, names) for inner in listed(part))
        elif kind == tuple[Expr, ...]:
            parts[name] = tuple(_term(term, names) for term in listed(part))
        elif kind is Boolean:
            parts[name] = plain(read_formula(part, names))
        elif kind is not bool:
            parts[name] = _term(part, names)
    return replace(step, **parts)


def _used_values(step: Use, names: Names) -> dict[Symbol, Expr]:
    source: object = step.source
    if isinstance(source, Claim) and len(source.formal) == 1:
        statement = source.formal[0]
    elif isinstance(source, Axiom | Lemma):
        statement = source.statement
    else:
        raise InputError("`Use` takes an axiom, a lemma or a claim with one formula")
    # Names that print alike are one name, so a claim about γ can use one about gamma.
    variables = {symbol_text(variable.name): variable for variable in statement.variables}
    values = {
        variables[symbol_text(name)]: own
        for name, own in names.items()
        if isinstance(own, Symbol)
        and getattr(variables.get(symbol_text(name)), "name", name) != name
    }
    for key, written in step.values.items():
        name = str(getattr(key, "name", key))
        term = parse(written, names) if isinstance(written, str) else written
        parts = {name: term}
        if isinstance(term, MDP) and not isinstance(key, Symbol):
            parts = {f"P_{name}": term.kernel, f"r_{name}": term.r}
        known = {symbol_text(x): part for x, part in parts.items() if symbol_text(x) in variables}
        if not known:
            own = ", ".join(variable.name for variable in statement.variables)
            raise InputError(f"`Use` sets {name}, but its source has only {own}")
        values |= {variables[shown]: _term(part, names) for shown, part in known.items()}
    return values


def _term(written: object, names: Names) -> Expr:
    """In a step that may also be a whole sequence, or an MDP for its kernel."""
    term = parse(written, names) if isinstance(written, str) else written
    if isinstance(term, sympy.IndexedBase):
        term = Sequence(term.name)
    return plain(read_term(term.kernel if isinstance(term, MDP) else term))
