"""Runs claims files, and finds every claim that they make.

A claims file is code. It runs as an import would, with its own folder first on the import path.
If it uses SymPy, it and the neighbours that it imports are rewritten, to evaluate no formula.
"""

import __future__

import ast
import sys
import threading
import traceback
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from importlib import import_module
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any

from theory.claims.claim import Claim, claims_in, made_while_loading, place_text
from theory.errors import FarsightedError, InputError

Modules = dict[str, ModuleType]

_INSTALLED = Path(__file__).resolve().parents[2]
_KEPT = ("__main__", "theory", "sim", "conftest")
_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
# Loading a file changes `sys.path` and `sys.modules`, so threads take turns.
_IMPORTING = threading.RLock()


class Loader:
    """Runs each file once, whether it is first named as a target or imported by a neighbour."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._imported: dict[Path, Modules] = {}  # by folder
        self._made: list[Claim | str] = []
        self._programs = {file: _program(file) for file in map(Path.resolve, paths)}
        # Files share neighbours, so all are rewritten or none is.
        imported = (name for x in self._programs.values() for tree in x for name in _imports(tree))
        self._rewrites = any({"sympy", "bellman"} & set(name.split(".")) for name in imported)
        self._record: Any = None

    def claims(self, path: Path) -> tuple[Claim, ...]:
        real = path.resolve()
        siblings = self._imported.setdefault(real.parent, {})
        loaded = (module for modules in self._imported.values() for module in modules.values())
        module = next((x for x in loaded if _file(x) == real), None) or self._run(path, siblings)
        _require_no_guarded_claim(real, self._programs[real])
        own = (made for made in self._made if isinstance(made, Claim) and made.file == real)
        claims = tuple(dict.fromkeys([*own, *claims_in(vars(module).values())]))
        if not claims:
            raise InputError(f"{path}: no claims. Make one at module level: name = claim(...)")
        return claims

    def finish(self) -> None:
        """Call it once no more files will be loaded."""
        if self._rewrites:
            from theory.claims.as_written.rewriting import restore_functions

            restore_functions(x for modules in self._imported.values() for x in modules.values())

    def _run(self, path: Path, siblings: Modules) -> ModuleType:
        from theory.claims.as_written import building, rewriting  # These import SymPy.

        try:
            code = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        import_module("theory.claims.stating")  # before a neighbour can shadow what it needs
        real = path.resolve()
        if self._rewrites:
            self._record = self._record or building.Record()
        tokens = made_while_loading.set(self._made), building.watching.set(self._record)
        try:
            with _IMPORTING, _importing_from(real.parent, siblings), chdir(Path.cwd()):
                taken = real.stem in sys.modules
                module = ModuleType(f"_claims_{real.stem}" if taken else real.stem)
                module.__file__ = str(real)
                sys.modules[module.__name__] = module
                if self._rewrites:
                    vars(module)[building.HOOKS] = building
                with rewriting.rewriting_imports(real.parent) if self._rewrites else nullcontext():
                    self._execute(ast.parse(code, real), real, module)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._made.append(_failure(error, real))
        finally:
            made_while_loading.reset(tokens[0])
            building.watching.reset(tokens[1])
        if refusals := [made for made in self._made if isinstance(made, str)]:
            raise InputError("\n".join(refusals))
        return module

    def _execute(self, tree: ast.Module, file: Path, module: ModuleType) -> None:
        """Runs the file. A claim whose formula cannot even be built does not hide the others."""
        from theory.claims.as_written.rewriting import rewritten

        futures = compile(tree, file, "exec", dont_inherit=True).co_flags & _LAZY_ANNOTATIONS
        for statement in tree.body:
            is_claim = _called(getattr(statement, "value", None)) == "claim"
            part = ast.Module([rewritten(statement) if self._rewrites else statement], [])
            try:
                exec(compile(part, file, "exec", futures, dont_inherit=True), vars(module))
            except (TypeError, InputError) as error:
                if not is_claim:
                    raise
                self._made.append(_failure(error, file))


def _file(module: ModuleType) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file).resolve() if file else None


def _program(file: Path) -> list[ast.Module]:
    """The trees of the file and of the neighbours that it imports, as far as they can be read."""
    files, trees, seen = [file], [], {file.stem, "theory"}
    while files:
        with suppress(OSError, SyntaxError, ValueError, RecursionError):  # Running it will say so.
            trees.append(ast.parse(files.pop().read_bytes()))
            for name in {name.partition(".")[0] for name in _imports(trees[-1])} - seen:
                seen.add(name)
                files += [file.with_name(f"{name}.py"), *file.with_name(name).rglob("*.py")]
    return trees


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            yield from (f"{package}.{x.name}" if package else x.name for x in node.names)


def _called(node: ast.AST | None) -> str | None:
    return _word(node.func) if isinstance(node, ast.Call) else None


def _word(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def _require_no_guarded_claim(file: Path, program: Sequence[ast.Module]) -> None:
    """Code under `if __name__ == "__main__"` does not run here, so its claims would be lost."""
    for guard in ast.walk(program[0]):
        if not (isinstance(guard, ast.If) and "'__main__'" in (test := ast.unparse(guard.test))):
            continue
        if _may_claim(guard.orelse if "!=" in test else guard.body, program):
            raise InputError(
                f"{place_text(file, guard.lineno)}: a claim is made under `if {test}`, which "
                "does not run when the file is verified. Make every claim outside it"
            )


def _may_claim(block: Iterable[ast.AST], program: Iterable[ast.Module]) -> bool:
    """Whether the block calls `claim`, itself or through the functions that it names."""
    meanings: dict[str | None, list[ast.AST]] = {}
    claim_names = {"claim"}
    for node in (node for tree in program for node in ast.walk(tree)):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                meanings.setdefault(name, []).append(node)
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                meanings.setdefault(name, []).append(function)
            case ast.alias(name, str(other)) | ast.Assign([ast.Name(other)], ast.Name(name)):
                meanings.setdefault(other, []).append(ast.Name(name))
                claim_names |= {other} if name == "claim" else set()
            case ast.Assign([ast.Name(other)], ast.Call(_, [first, *_])) if _word(first) == "claim":
                claim_names.add(other)  # as from functools.partial
    waiting = list(block)
    while waiting:
        for node in ast.walk(waiting.pop()):
            if _called(node) in claim_names:
                return True
            waiting += meanings.pop(_word(node), [])
    return False


@contextmanager
def _importing_from(folder: Path, siblings: Modules) -> Iterator[None]:
    """Modules of this folder are visible inside, and afterwards only in `siblings`."""
    hidden = _take_modules({"sim"}) if _has_own_sim(folder) else {}
    # A neighbour that the program has already imported was not rewritten, so it is loaded anew.
    loaded = [name for name in list(sys.modules) if "." not in name and name not in _KEPT]
    hidden |= _take_modules({x for x in loaded if _lies_in(x, folder) and _holds_terms(x)})
    before, path, no_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.modules.update(siblings)
    sys.path.insert(0, str(folder))
    # Cached bytecode would miss a sign that is flipped within the same second.
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        new = [name for name in set(sys.modules) - before if "." not in name]
        siblings.update(_take_modules({name for name in new if _lies_in(name, folder)}))
        sys.path[:], sys.dont_write_bytecode = path, no_bytecode
        sys.modules.update(hidden)


def _holds_terms(package: str) -> bool:
    modules = [x for name, x in list(sys.modules.items()) if name.partition(".")[0] == package]
    values = (value for module in modules for value in vars(module).values())
    homes = (
        x.__name__ if isinstance(x, ModuleType) else (x if isfunction(x) else type(x)).__module__
        for x in values
    )
    return any(str(home).partition(".")[0] in ("sympy", "theory") for home in homes)


def _has_own_sim(folder: Path) -> bool:
    found = (folder / "sim.py").is_file() or (folder / "sim" / "__init__.py").is_file()
    return found and folder.resolve() != _INSTALLED


def _lies_in(name: str, folder: Path) -> bool:
    module = getattr(sys.modules[name], "__dict__", {})
    places = module.get("__path__") or [module.get("__file__") or ""]
    ours = name == "sim" and folder == _INSTALLED
    return not ours and any(Path(place).parent == folder for place in places)


def _take_modules(packages: Collection[str]) -> Modules:
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


def _failure(error: BaseException, file: Path) -> str:
    """File, line and cause; also the neighbouring file, if the error arose there."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(Path(frame.filename), frame.lineno) for frame in frames]
    cause = str(error) if isinstance(error, FarsightedError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places.append((Path(error.filename or file), error.lineno))
        cause = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        cause = f"the file called sys.exit({'' if error.code is None else repr(error.code)})"
    elif "cannot determine truth value of Relational" in cause:
        cause += ". An `if` cannot test a symbol: write Implies(condition, fact) for each case"
    own = [place for place in places if place[0] == file][-1:] or [(file, None)]
    near = [place for place in places if place[0].parent == file.parent][-1:]
    return ": ".join([*(place_text(*place) for place in dict.fromkeys(own + near)), cause])
