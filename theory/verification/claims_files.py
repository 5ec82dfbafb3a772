"""Runs claims files, and finds every claim that they make.

A claims file is code. It runs as an import would, with its own folder first on the import path.
If it uses SymPy, it and the neighbours that it imports are rewritten, to evaluate no formula.
"""

import ast
import sys
import threading
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import chdir, contextmanager, suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from theory.claims.as_written import building
from theory.claims.as_written.building import Record, watching
from theory.claims.as_written.rewriting import restore_functions, rewritten
from theory.claims.claim import Claim, claims_in, made_while_loading, place_text
from theory.context import bound
from theory.errors import FarsightedError, InputError

Modules = dict[str, ModuleType]

_INSTALLED = Path(__file__).resolve().parents[2]
# Loading a file changes `sys.path` and `sys.modules`, so threads take turns.
_IMPORTING = threading.RLock()


def claims_of(paths: Collection[Path]) -> dict[Path, tuple[Claim, ...]]:
    """Each file is run once, whether it is first named here or imported by a neighbour."""
    import_module("theory.claims.stating")  # before a neighbour can shadow what it needs
    programs = {path: _program(path.resolve()) for path in paths}
    # Files share neighbours, so all are rewritten or none is.
    imported = (name for x in programs.values() for tree in x.values() for name in _imports(tree))
    rewrites = any({"sympy", "bellman"} & set(name.split(".")) for name in imported)
    folders = {path.resolve().parent: _Folder(path.resolve().parent) for path in paths}
    made: list[Claim | str] = []
    found = {}
    with bound(made_while_loading, made), bound(watching, Record() if rewrites else None):
        for path, program in programs.items():
            file = path.resolve()
            loaded = {vars(module).get("__file__"): module for module in _modules(folders)}
            try:
                module = loaded.get(str(file)) or folders[file.parent].run(file, program.keys())
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                made.append(_failure(error, file))
            if refusals := [refusal for refusal in made if isinstance(refusal, str)]:
                raise InputError("\n".join(refusals))
            _require_no_guarded_claim(file, program)
            own = (claim for claim in claims_in(made) if claim.file == file)
            found[path] = tuple(dict.fromkeys([*own, *claims_in(vars(module).values())]))
            if not found[path]:
                raise InputError(f"{path}: no claims. Make one at module level: name = claim(...)")
    restore_functions(_modules(folders))
    return found


def _modules(folders: Mapping[Path, "_Folder"]) -> list[ModuleType]:
    return [module for folder in folders.values() for module in folder.modules.values()]


class _Loader(SourceFileLoader):
    """Rewrites a file while a `Record` is watching. It neither reads nor writes cached bytecode,
    which would be Python's reading, and would miss a sign that is flipped within one second."""

    def exec_module(self, module: ModuleType) -> None:
        tree = ast.parse(self.get_data(self.path), self.path)
        if watching.get():
            tree = rewritten(tree)
            vars(module)[building.HOOKS] = building
        exec(compile(tree, self.path, "exec", dont_inherit=True), vars(module))


class _Folder:
    """The modules of one folder. Only while one of them loads can they be imported."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.modules: Modules = {}
        self._packages: set[str] = set()  # the first part of each module's name

    def run(self, file: Path, neighbours: Set[str]) -> ModuleType:
        with _IMPORTING, self._importing(neighbours), chdir(Path.cwd()):
            taken = file.stem in sys.modules or not file.stem.isidentifier()
            name = f"_claims_{len(self.modules)}" if taken else file.stem
            self._packages.add(name)
            sys.modules[name] = module = ModuleType(name)
            module.__file__ = str(file)
            _Loader(name, str(file)).exec_module(module)
        return module

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        """As a finder of Python's, for the source files of this folder and of its packages."""
        top = name.partition(".")[0]
        spec = None if self._is_ours(top) else PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        file = Path(spec.loader.path)
        if file != self.path / f"{top}.py" and not file.is_relative_to(self.path / top):
            return None
        self._packages.add(top)
        spec.loader = _Loader(name, str(file))
        return spec

    def _is_ours(self, name: str) -> bool:
        installed = ("theory", "sim") if self.path == _INSTALLED else ("theory",)
        return name in installed or name in sys.builtin_module_names

    @contextmanager
    def _importing(self, neighbours: Set[str]) -> Iterator[None]:
        # A neighbour that is already imported was not rewritten, or is our own `sim`.
        # One that only shares its name with a module of Python's does not take that one's place.
        again = neighbours - sys.stdlib_module_names if watching.get() else neighbours & {"sim"}
        hidden, path = _take_modules({x for x in again if not self._is_ours(x)}), list(sys.path)
        sys.modules.update(self.modules)
        sys.path.insert(0, str(self.path))
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            sys.path[:] = path
            self.modules |= _take_modules(self._packages)
            sys.modules.update(hidden)


def _take_modules(packages: Collection[str]) -> Modules:
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


def _program(file: Path) -> dict[str, ast.Module]:
    """The code of the file and of each neighbour that it imports, as far as it can be read."""
    program: dict[str, ast.Module] = {}
    files, seen = [(file.stem, file)], {file.stem, "theory"}
    while files:
        name, path = files.pop()
        with suppress(OSError, SyntaxError, ValueError, RecursionError):  # Running it will say so.
            tree = ast.parse(path.read_bytes())
            program.setdefault(name, ast.Module([], [])).body += tree.body
            for name in {name.partition(".")[0] for name in _imports(tree)} - seen:
                seen.add(name)
                paths = [file.with_name(f"{name}.py"), *file.with_name(name).rglob("*.py")]
                files += [(name, path) for path in paths]
    return program


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            yield from (f"{package}.{x.name}" if package else x.name for x in node.names)


def _word(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def _require_no_guarded_claim(file: Path, program: Mapping[str, ast.Module]) -> None:
    """Code under `if __name__ == "__main__"` does not run here, so its claims would be lost."""
    for guard in ast.walk(program[file.stem]):
        if not (isinstance(guard, ast.If) and "'__main__'" in (test := ast.unparse(guard.test))):
            continue
        if _may_claim(guard.orelse if "!=" in test else guard.body, program.values()):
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
            if isinstance(node, ast.Call) and _word(node.func) in claim_names:
                return True
            waiting += meanings.pop(_word(node), [])
    return False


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
        cause += ". Python cannot test a relation: write And(a < b, b < c), or Implies for cases"
    elif isinstance(error, OSError) and error.filename == str(file):
        cause = str(error.strerror)
    own = [place for place in places if place[0] == file][-1:] or [(file, None)]
    near = [place for place in places if place[0].parent == file.parent][-1:]
    return ": ".join([*(place_text(*place) for place in dict.fromkeys(own + near)), cause])
