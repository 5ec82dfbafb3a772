"""`claim`, a statement with the way in which it is to be decided, and `define`, a name in one."""

import re
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, Literal, TypeAlias, get_args

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory import ledger
from theory.claims.arguments import listed, read_exists, read_help, read_names, read_point
from theory.claims.as_written.following import as_written
from theory.claims.claim import Claim, Kind, made_while_loading, place_text
from theory.claims.decide import all_proved, computed, decide
from theory.claims.problem import Problem
from theory.claims.reading import plain, read_statement, read_term, require_unambiguous, within
from theory.claims.source import Source, require_words
from theory.claims.verdict import Outcome, Verdict
from theory.errors import InputError
from theory.notation.plain import statement_text
from theory.proof.language import Statement, Step
from theory.proof.terms import Definition
from theory.run_options import require_seconds
from theory.syntax.parser import Names
from theory.syntax.printer import claim_arguments, declarations
from theory.syntax.vocabulary import definition

Expected = Literal["holds", "refuted", "undecided"]
Formula: TypeAlias = str | Boolean
Term: TypeAlias = str | Expr | int
Values = Mapping[Any, Term | Iterable[Term]]

_ID = re.compile(r"(?=.{,100}$)\w[\w.-]*(/\w[\w.-]*)*")
_UNFOLLOWED = (
    "a formula came by a route that cannot be followed, where Python or SymPy may have changed it. "
    "Write it as text. This is what arrived, so check that no part, such as x/x, is missing:"
)
_LEDGER_FOLDER = Path(ledger.__file__).resolve().parent


def claim(
    id: str,
    *,
    title: str = "",
    statement: str | None = None,
    let: Iterable[str] | str = "",
    given: Iterable[Formula] | Formula = (),
    then: Formula | None = None,
    exists: str | Symbol | None = None,
    witness: Term | None = None,
    hints: Iterable[Formula | Step] | Formula = (),
    proof: Iterable[Step] | None = None,
    using: Iterable[Claim | str] | Claim | str = (),
    example: Values | None = None,
    counterexample: Values | None = None,
    parts: Iterable[Claim] | None = None,
    check: Callable[[], Verdict] | None = None,
    expected: Expected = "holds",
    kind: Literal["error", "misprint", "reading", "pitfall"] | None = None,
    correction: Claim | None = None,
    note: str = "",
    source: Source | str = "",
    seconds: float = 10,
) -> Claim:
    """The claim that `then` is defined and true for all values that meet `given`.

    >>> claim("c", let="γ: real", given="0 < γ < 1", then="γ**2 < γ").check()
    <Verdict: holds (proved)>

    Formulas are text over the names that `let` declares and defines. They may also be SymPy's
    relations, which are read as the caller wrote them, or else refused.
    With `exists`, `then` need hold only for some value of that symbol, which `witness` gives.

    `hints` are facts or steps for the proof search; `proof` replaces the search. `using` lists
    claims, or ids in the ledger, to build on. `counterexample` is a point to try first. With an
    `example`, a point that meets `given`, the `proof` is replayed and nothing is searched for.

    In place of formulas, `parts` lists claims that must all be proved, or `check` computes an
    exact, sampled or measured verdict.

    `title` heads the claim's page, `statement` says it in words, `note` is a caveat, and `source` a
    citation or a `Source`. Of a claim that is expected to be refuted, `kind` says whether it is an
    error, a likely misprint, one's own reading or a known pitfall, and `correction` mends it.

    Nothing is checked until the claim is verified, and a search that takes more than `seconds`
    leaves it undecided.
    """
    file, line = _place()
    in_ledger = file is not None and file.is_relative_to(_LEDGER_FOLDER)
    loading = None if in_ledger else made_while_loading.get()
    citation = source.citation if isinstance(source, Source) else source
    problem, pieces = None, listed(parts) if parts is not None else ()
    try:
        require_words(title=title, statement=statement or "", note=note, source=citation)
        _require_description(id, expected, kind, correction)
        require_seconds(seconds)
        if sum(way is not None for way in (then, parts, check)) != 1:
            raise InputError("give exactly one of `then`, `parts` and `check`")
        others = (let, given, hints, using, exists, witness, proof, example, counterexample)
        if then is not None:
            names = read_names(let)
            stated = _statement(listed(given), then, names, sys._getframe(1))
            stated, value = read_exists(stated, exists, witness, names)
            points = (
                read_point(example, stated, "example"),
                read_point(counterexample, stated, "counterexample"),
            )
            guidance = read_help(hints, proof, using, names)
            problem = Problem(id, stated, *guidance, *points, value, seconds, expected == "refuted")
            decision = partial(decide, problem)
        elif any(other is not None and listed(other) not in ((), ("",)) for other in others):
            raise InputError("hypotheses, proofs and points belong to a claim with `then`")
        elif check is not None:
            if not (callable(check) and statement):
                raise InputError("`check` must be a function, and needs the `statement` in words")
            decision = partial(computed, check)
        elif pieces and all(isinstance(part, Claim) and part.formal for part in pieces):
            decision = partial(all_proved, pieces)
        else:
            raise InputError("`parts` must list one or more claims that have formulas")
    except InputError as error:
        cause = f"claim {id!r}: {error}"
        if loading is None:
            raise InputError(cause) from None
        # The file goes on loading, so that its other refusals are listed too.
        loading.append(f"{place_text(file, line)}: {cause}" if file else cause)
        return Claim(id=str(id), statement="", check=lambda: Verdict(Outcome.NOT_RUN, None, cause))

    formal = (problem.statement,) if problem else tuple(x for part in pieces for x in part.formal)
    cited = problem.using if problem else ()
    made = Claim(
        id=id,
        statement=statement or "; ".join(map(statement_text, formal)),
        check=decision,
        expected=Outcome(expected),
        note=note,
        source=citation,
        origin=source if isinstance(source, Source) else None,
        title=title,
        kind=None if kind is None else Kind(kind),
        correction=correction,
        formal=formal,
        using=cited,
        parts=pieces,
        file=None if in_ledger else file,
        line=None if in_ledger else line,
        is_target=in_ledger or loading is not None,
        portable=in_ledger or (check is None and all(x.portable for x in (*cited, *pieces))),
        problem=problem,
    )
    if loading is not None:
        loading.append(made)
    return made


def define(name: str, parameters: Symbol | Iterable[Symbol], body: Expr) -> Definition:
    """The function `name` of one symbol or several, as in `H = define("H", g, 1 / (1 - g))`.

    `H(x)` abbreviates the body with x for g: it is defined just where that is. The body is read as
    written. It may use other definitions, and other symbols, which stay variables of a claim.
    """
    with within(f"the definition {name!r}"):
        if not (isinstance(name, str) and name.isidentifier()):
            raise InputError("`name` must be a word, such as 'H' or 'gain'")
        symbols = listed(parameters)
        if not (symbols and all(isinstance(symbol, Symbol) for symbol in symbols)):
            raise InputError(f"`parameters` must be one symbol or more, not {parameters!r}")
        arrived = read_term(body)
        if (written := as_written({"body": body}, sys._getframe(1))) is None:
            let = declarations(plain(definition(name, symbols, arrived)))
            raise InputError(f"{_UNFOLLOWED}\n    let={let!r},")
        term = read_term(written["body"])
        require_unambiguous(sympy.Tuple(term, *symbols))
        return definition(name, symbols, term)


def _statement(given: tuple[Any, ...], then: object, names: Names, caller: FrameType) -> Statement:
    if (written := as_written({"given": given, "then": then}, caller)) is not None:
        return read_statement(listed(written["given"]), written["then"], names)
    arrived = read_statement(given, then, names)
    as_text = claim_arguments(arrived.given, arrived.then)
    raise InputError(_UNFOLLOWED + "".join(f"\n    {name}={x!r}," for name, x in as_text.items()))


def _require_description(id: object, expected: object, kind: object, correction: object) -> None:
    if not (isinstance(id, str) and _ID.fullmatch(id)) or id.lower().endswith(".py"):
        raise InputError("an id is up to 100 letters, digits and _ . - /, as in 'gae/weights-sum'")
    if expected not in (outcomes := get_args(Expected)):
        raise InputError(f"`expected` must be one of {', '.join(outcomes)}, not {expected!r}")
    if kind not in (None, *Kind):
        raise InputError(f"`kind` must be one of {', '.join(Kind)}, not {kind!r}")
    if kind is not None and expected != "refuted":
        raise InputError('`kind` is for a claim with expected="refuted"')
    if not isinstance(correction, Claim | None):
        raise InputError(f"`correction` must be a claim, not {correction!r}")


def _place() -> tuple[Path | None, int | None]:
    """The file and line of the module-level statement that is making a claim."""
    is_loading = made_while_loading.get() is not None
    for frame, line in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        # What a claims file makes through `exec` is its own.
        is_executed = is_loading and file != frame.f_globals.get("__file__")
        if frame.f_code.co_name == "<module>" and not is_executed:
            return (Path(file).resolve(), line) if Path(file).is_file() else (None, None)
    return None, None
