"""Rewrites Python so that its operators and calls go through `building`."""

import ast
import gc
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from theory.claims.as_written.building import HOOKS

Tree = TypeVar("Tree", bound=ast.AST)

# Each operator that has another name in `operator` than in `ast`.
_NAMES = {
    **{"Mult": "mul", "Div": "truediv", "MatMult": "matmul", "USub": "neg", "UAdd": "pos"},
    **{"BitAnd": "and", "BitOr": "or", "BitXor": "xor", "NotEq": "ne", "LtE": "le", "GtE": "ge"},
}
_UNTOUCHED = ("annotation", "returns", "pattern")
_TESTS = (ast.If, ast.IfExp, ast.While, ast.Assert)


def rewritten(tree: Tree) -> Tree:
    """The tree is changed in place. Its code needs `building` in its globals, as `HOOKS`."""
    new: Tree = ast.fix_missing_locations(_visit(tree, in_class=False))
    return new


def _hook(name: str, *parts: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load()), [*parts], [])


def _name(sign: ast.AST, prefix: str = "") -> ast.Constant:
    return ast.Constant(prefix + _NAMES.get(type(sign).__name__, type(sign).__name__.lower()))


def _later(node: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)


def _can_wait(node: ast.AST) -> bool:
    """Whether the expression means the same inside a lambda."""
    return not any(
        isinstance(part, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)
        or getattr(part, "id", None) in ("super", "locals", "vars", "eval")
        for part in ast.walk(node)
    )


def _test(node: ast.expr, in_class: bool) -> ast.expr:
    """In a test, `and`, `or`, `not` and comparisons stay Python's."""
    match node:
        case ast.BoolOp(_, parts):
            node.values = [_test(part, in_class) for part in parts]
        case ast.UnaryOp(ast.Not(), operand):
            node.operand = _test(operand, in_class)
        case ast.Compare(left, [ast.In() | ast.NotIn() as sign], [right]):
            found = _hook("contains", _visit(left, in_class), _visit(right, in_class))
            return found if isinstance(sign, ast.In) else ast.UnaryOp(ast.Not(), found)
        case ast.Compare(left, signs, others) if not isinstance(signs[0], ast.Is | ast.IsNot):
            node.left = _hook("worked_out", _visit(left, in_class))
            node.comparators = [_hook("worked_out", _visit(other, in_class)) for other in others]
        case _:
            return ast.copy_location(_hook("truth", _visit(node, in_class)), node)
    return node


def _visit(node: Any, in_class: bool) -> Any:
    if not isinstance(node, ast.AST):
        return node
    if any("jit" in ast.unparse(mark) for mark in getattr(node, "decorator_list", ())):
        return node  # Numba compiles a function from its bytecode.
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Lambda):
        in_class = isinstance(node, ast.ClassDef)
    for field, value in ast.iter_fields(node):
        tested = field in ("ifs", "guard") or (field == "test" and isinstance(node, _TESTS))
        visit = _test if tested else _visit
        if isinstance(value, list):
            setattr(node, field, [visit(part, in_class) for part in value])
        elif value is not None and field not in _UNTOUCHED:
            setattr(node, field, visit(value, in_class))
    return ast.copy_location(_replaced(node, in_class), node)


def _replaced(node: Any, in_class: bool) -> Any:
    """What is left as it is makes terms that `building` has not seen, and so refuses."""
    match node:
        case ast.Call(function):
            node.func = _hook("callee", function)
        case ast.keyword("given" | "then", formulas) if not in_class and _can_wait(formulas):
            node.value = _hook("or_refusal", _later(formulas))
        case ast.UnaryOp(ast.Not(), operand):
            return _hook("negation", operand)
        case ast.UnaryOp(sign, operand):
            return _hook("operate", _name(sign), operand)
        case ast.Compare(left, [ast.In() | ast.NotIn() as sign], [right]):
            member = _hook("member", left, right)
            return member if isinstance(sign, ast.In) else _hook("negation", member)
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            if not isinstance(sign, ast.Is | ast.IsNot):
                return _hook("operate", _name(sign), left, right)
        case ast.BoolOp(sign, [*firsts, last]):
            if in_class or not _can_wait(node):
                return ast.BoolOp(sign, [*(_hook("testable", part) for part in firsts), last])
            for part in reversed(firsts):
                last = _hook("join", _name(sign), part, _later(last))
            return last
        case ast.AugAssign(target, sign, value):
            if not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(target)):
                before = ast.parse(ast.unparse(target), mode="eval").body
                return ast.Assign([target], _hook("operate", _name(sign, "i"), before, value))
    return node


def restore_functions(modules: Iterable[ModuleType]) -> None:
    """Rewritten code is slow, so once the claims are made each function gets its own code back."""
    spaces = [space for space in map(vars, modules) if HOOKS in space]
    files = (Path(space["__file__"]) for space in spaces)
    originals = [compile(file.read_bytes(), file, "exec", dont_inherit=True) for file in files]
    named = defaultdict(list)
    for code in originals:
        originals += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        named[_identity(code)].append(code)
    for function in gc.get_referrers(*spaces):
        # Two lambdas on one line cannot be told apart, and stay as they are.
        if isinstance(function, FunctionType) and len(named[_identity(function.__code__)]) == 1:
            (function.__code__,) = named[_identity(function.__code__)]


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_filename, code.co_qualname, code.co_firstlineno, code.co_freevars
