"""Claims in SymPy's terms: their formulas as they were written, or else a refusal.

Python turns `g == 1` into False, and SymPy turns `x / x` into 1, before `claim` sees them. So the
code that writes a formula is run in a form that evaluates nothing, as a claims file is from the
start: see `rewriting`. A formula counts only if `building` saw each of its parts being made.

Elsewhere the call's arguments, and the plain assignments that they read, are run again with no
effect on the program: rewritten, and as Python reads them. The first result counts only if the
second is what really arrived.
"""

import ast
import builtins
import copy
import linecache
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from numbers import Number
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from sympy import Basic

from theory.bellman import MDP
from theory.claims.as_written import building
from theory.claims.as_written.building import HOOKS, Record, Unfollowed, leaves, watching
from theory.claims.as_written.rewriting import rewritten
from theory.context import bound
from theory.errors import InputError

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Value(NamedTuple):
    written: Any
    plain: Any


def as_written(passed: Mapping[str, Any], caller: FrameType) -> Mapping[str, Any] | None:
    """The arguments that `caller` wrote, by name, or None if they cannot be followed."""
    terms = {name: x for name, x in passed.items() if not all(type(y) is str for y in leaves(x))}
    if not terms:
        return passed
    if (record := watching.get()) is not None and HOOKS in caller.f_globals:
        return passed if record.vouches_for(terms) else None
    if (tree := _source(caller)) is None:  # With no source at all, they are what was passed.
        return None if caller.f_code.co_filename.startswith("<timed") else passed
    record, found = Record(again=True), []
    scope = _frame_scope(caller, record)
    for arguments in _calls(caller, tree, terms.keys()):
        with suppress(Unfollowed):
            values = {name: scope.value(arguments[name]) for name in terms}
            if all(_same(values[name].plain, passed[name]) for name in terms):
                found.append({**passed, **{name: x.written for name, x in values.items()}})
    agreed = found and all(other == found[0] for other in found)
    return found[0] if agreed and record.vouches_for(found[0]) else None


def _calls(frame: FrameType, tree: ast.Module, names: Set[str]) -> list[dict[Any, ast.expr]]:
    """The arguments of each call that the frame may be making. The third is a definition's body."""
    first, last, _, end = _position(frame)
    fitting = {}
    for call in _survey(tree).calls:
        if call.lineno <= last and first <= (call.end_lineno or 0):
            arguments: dict[Any, ast.expr] = {"body": call.args[2]} if len(call.args) == 3 else {}
            arguments |= {keyword.arg: keyword.value for keyword in call.keywords}
            if names <= arguments.keys():
                fitting[call.end_lineno, call.end_col_offset] = arguments
    # Pytest may give a call the place of the whole assert statement around it.
    return [fitting[last, end]] if (last, end) in fitting else list(fitting.values())


def _same(first: Any, second: Any) -> bool:
    return list(leaves(first)) == list(leaves(second))


def _position(frame: FrameType) -> tuple[int, int, int | None, int | None]:
    first, last, start, end = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    return first or 0, last or 0, start, end


def _source(frame: FrameType) -> ast.Module | None:
    linecache.checkcache(file := frame.f_code.co_filename)
    return _parsed("".join(lines)) if (lines := linecache.getlines(file, frame.f_globals)) else None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.Module:
    with suppress(SyntaxError, ValueError):
        return ast.parse(text)
    return ast.Module([], [])


class _Survey(NamedTuple):
    calls: list[ast.Call]
    shared: set[str]  # the names that other scopes may bind
    exposed: set[str]  # the names whose lists may be changed in place


@lru_cache(maxsize=1024)
def _survey(tree: ast.Module) -> _Survey:
    nodes, shared, reads = list(ast.walk(tree)), set(), set()
    for node in nodes:
        match node:
            case ast.Global(declared) | ast.Nonlocal(declared):
                shared.update(declared)
            case ast.Starred(x) | ast.keyword("given", x) | ast.Subscript(x, _, ast.Load()):
                reads.add(x)
            case ast.BinOp(left, _, right):
                reads.update((left, right))
    names = (x for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load))
    exposed = {name.id for name in names if name not in reads}
    return _Survey([node for node in nodes if isinstance(node, ast.Call)], shared, exposed)


@lru_cache(maxsize=10_000)
def _bound(node: ast.AST) -> frozenset[str]:
    """The names that the code may bind. `*` stands for any."""
    match node:
        case ast.ImportFrom(str(module), [ast.alias("*")]) if module in sys.modules:
            imported = vars(sys.modules[module])
            return frozenset(imported.get("__all__") or imported)
        case ast.Name(name, ast.Store() | ast.Del()) | ast.alias(_, str(name)):
            names = {name}
        case ast.Call(ast.Name("exec" | "globals" | "get_ipython")):  # also a magic command
            names = {"*"}
        case ast.comprehension():
            return frozenset().union(*map(_bound, node.ifs))
        case _:  # an import, a definition, `except … as`, or a pattern
            own = getattr(node, "name", None)
            names = {own.partition(".")[0]} if isinstance(own, str) else set()
    parts = () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
    return frozenset(names).union(*map(_bound, parts))


def _before(block: Sequence[ast.stmt], frame: FrameType) -> Iterator[ast.stmt]:
    """The statements that ran before the frame's own, and those around it, which may have."""
    line, _, column, _ = _position(frame)
    for statement in block:
        if (statement.end_lineno or 0, statement.end_col_offset or 0) <= (line, column or 0):
            yield statement
            continue
        holders = [statement, *getattr(statement, "handlers", []), *getattr(statement, "cases", [])]
        inner = [getattr(x, part, []) for x in holders for part in ("body", "orelse", "finalbody")]
        if any(inner) or any(isinstance(x, ast.NamedExpr) for x in ast.walk(statement)):
            yield statement
        for own in inner:
            if own and own[0].lineno <= line <= own[-1].end_lineno:
                yield from _before(own, frame)
        return


@dataclass
class _Scope:
    """The statements of a function or a module that have run, and its variables as they are now."""

    record: Record
    variables: Mapping[str, Any]
    trees: Sequence[ast.Module]  # its source: a file, or the inputs at a prompt
    history: Sequence[ast.stmt]
    outer: "_Scope | None" = None
    in_doctest: bool = False
    assigned: dict[tuple[str, int], _Value | None] = field(default_factory=dict)

    def value(self, node: ast.expr, place: int | None = None) -> _Value:
        """The expression as it was in the statement at this place of the history, or is now."""
        names = {}
        for name in {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}:
            with suppress(Unfollowed):  # If the name is needed, the expression will fail.
                names[name] = self.variable(name, place, past=place is not None)
        written = rewritten(ast.Expression(copy.deepcopy(node)))
        return _Value(
            _run(written, {name: value.written for name, value in names.items()}, self.record),
            _run(ast.Expression(node), {name: value.plain for name, value in names.items()}, None),
        )

    def variable(self, name: str, place: int | None, *, past: bool) -> _Value:
        """If the value is wanted for a `past` statement, the present one may not do."""
        places = [at for at, line in enumerate(self.history) if _bound(line) & {name, "*"}]
        if self.outer and not places and name not in self.variables:
            return self.outer.variable(name, None, past=past)
        earlier = [at for at in places if place is None or at < place]
        shared = any(name in _survey(tree).shared for tree in self.trees)
        now = self.variables.get(name, vars(builtins).get(name, Unfollowed))
        current = earlier == places and not (shared and past) and now is not Unfollowed
        if self.in_doctest and current and not places:  # It began with this, from no source at all.
            return _Value(self.record.keep(now), now)
        value = None if shared or not earlier else self._followed(name, earlier)
        if value and (not current or _same(value.plain, now)):
            return value
        if not current or isinstance(now, Iterator) or (past and not _is_constant(now)):
            raise Unfollowed
        return _Value(now, now)

    def _followed(self, name: str, places: Sequence[int]) -> _Value | None:
        if (value := self._assigned(name, places[-1])) is None:
            return None
        # A cell may have failed before its assignment, and left an earlier one that looks the same.
        for place in places[:-1] if len(self.trees) > 1 else ():
            with suppress(InputError):  # a mistake that the user has mended since
                rival = self._assigned(name, place)
                if rival and _same(rival.plain, value.plain) and rival.written != value.written:
                    return None
        exposed = any(name in _survey(tree).exposed for tree in self.trees)
        parts = value.plain if isinstance(value.plain, list) and not exposed else [value.plain]
        return value if all(map(_is_constant, parts)) else None

    def _assigned(self, name: str, place: int) -> _Value | None:
        if (name, place) not in self.assigned:
            self.assigned[name, place] = None
            with suppress(Unfollowed, LookupError, TypeError, AttributeError):
                self.assigned[name, place] = self._bound_by(self.history[place], name, place)
        return self.assigned[name, place]

    def _bound_by(self, statement: ast.stmt, name: str, place: int) -> _Value | None:
        match statement:
            case ast.Assign([ast.Name(own)], node) | ast.AnnAssign(ast.Name(own), _, node) if node:
                is_lazy = isinstance(node, ast.Lambda | ast.GeneratorExp)  # It reads names later.
                return self.value(node, place) if own == name and not is_lazy else None
            case ast.Assign([ast.Tuple(targets)], node):
                at = {target.id: at for at, target in enumerate(targets)}[name]  # type: ignore[attr-defined]
                return _Value(*(side[at] for side in self.value(node, place)))
            case ast.ImportFrom(str(module), aliases, 0):
                original = {alias.asname: alias.name for alias in aliases}.get(name, name)
                now = getattr(sys.modules[module], original)
                if self.record.vouches_for(now) and _is_constant(now):
                    return _Value(now, now)
                scope = _module_scope(vars(sys.modules[module]), self.record)
                return scope.variable(original, None, past=True)
            case ast.Import(aliases):
                imported = sys.modules[{x.asname: x.name for x in aliases}.get(name, name)]
                return _Value(imported, imported)
        return None


def _frame_scope(frame: FrameType, record: Record) -> _Scope:
    tree, code = _source(frame) or _parsed(""), frame.f_code
    if code.co_name == "<module>":
        earlier = _earlier_inputs(frame, tree)
        history = [*(line for cell in earlier for line in cell.body), *_before(tree.body, frame)]
        variables = {**frame.f_globals, **frame.f_locals}
        in_doctest = code.co_filename.startswith("<doctest")
        return _Scope(record, variables, [*earlier, tree], history, in_doctest=in_doctest)
    if code.co_name.endswith("comp>") and frame.f_back:  # A comprehension runs where it stands.
        own = {name: x for name, x in frame.f_locals.items() if name not in code.co_freevars}
        return _Scope(record, own, [tree], [], _frame_scope(frame.f_back, record))
    named = (x for x in ast.walk(tree) if isinstance(x, _SCOPES) and x.name == code.co_name)
    body = next((x.body for x in named if code.co_firstlineno <= x.lineno <= frame.f_lineno), [])
    outer = _module_scope(frame.f_globals, record)
    return _Scope(record, frame.f_locals, [tree], [*_before(body, frame)], outer)


def _module_scope(variables: Mapping[str, Any], record: Record) -> _Scope:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals is variables and frame.f_code.co_name == "<module>":
            return _frame_scope(frame, record)
    linecache.checkcache(file := str(variables.get("__file__")))
    tree = _parsed("".join(linecache.getlines(file)))
    return _Scope(record, variables, [tree], tree.body)


def _earlier_inputs(frame: FrameType, own: ast.Module) -> list[ast.Module]:
    """The cells of a notebook, or the examples of a doctest, that ran before this one."""
    if example := re.fullmatch(r"(<doctest .*\[)(\d+)\]>", frame.f_code.co_filename):
        names = (f"{example[1]}{count}]>" for count in range(int(example[2])))
        return [_parsed("".join(linecache.getlines(name))) for name in names]
    cells = [_parsed(cell) for cell in frame.f_globals.get("_ih", ())]
    return cells[:-1] if cells and ast.dump(cells[-1]) == ast.dump(own) else cells


def _run(tree: ast.Expression, names: Mapping[str, Any], record: Record | None) -> Any:
    try:
        with bound(watching, record):
            code = compile(tree, "<claim>", "eval")
            result = eval(code, {**names, HOOKS: building, "__builtins__": {}})
            return tuple(result) if isinstance(result, Iterator) else result
    except InputError:
        raise
    except Exception:
        raise Unfollowed from None


def _is_constant(value: Any) -> bool:
    """Whether the value is sure to be now what it was."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in ("sympy", "theory", "math", "fractions")
    return value is None or isinstance(value, Basic | Number | str | range | MDP) or callable(value)
