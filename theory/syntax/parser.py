"""Reads claims as text. Python's parser gives the tree, and nothing is ever run or evaluated.

>>> parse("0 < γ < 0.9", let="γ: real")
(0 < γ) & (γ < 9/10)
"""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from inspect import ismethod, signature
from itertools import pairwise
from types import MappingProxyType
from typing import Any

import sympy
from sympy import And, Basic, Expr, Or, Symbol
from sympy.logic.boolalg import Boolean

from theory.bellman import MDP, MDPSequence
from theory.errors import InputError
from theory.proof.mdp_terms import sort_of
from theory.proof.terms import Call, Definition, Sequence, rebuilt
from theory.syntax import vocabulary
from theory.syntax.mistakes import TextError, not_in_language, pointing, suggestion, syntax_advice
from theory.syntax.vocabulary import CONSTANTS, FUNCTIONS, KINDS, as_formula, as_number, as_term

Names = Mapping[str, Any]  # what `let` declares and defines

MAX_LENGTH = 100_000  # characters of one text
MAX_EXPONENT = 10_000  # of a decimal such as 1e-20

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_WORDS = {**KINDS, **vocabulary.CONSTRUCTORS, **FUNCTIONS}
# Python reserves the word, so its parser gets a name of the same length in its place.
_LAMBDA = "_ambda"
_TOKENS = re.compile(r"""'[^'\n]*'|"[^"\n]*"|#.*|[<>=!]=|[][(){};:=\n]""")


def parse(text: str, let: str | Names = "") -> Any:
    """The term or formula that the text writes, over the names of `let`."""
    return _read(text, let, lambda reader, tree: reader.whole(tree))


def parse_formula(text: str, let: str | Names = "") -> Boolean:
    return _read(text, let, lambda reader, tree: reader.whole(tree, as_formula))


def parse_hypotheses(text: str, let: str | Names = "") -> list[Boolean]:
    """The formulas that the text joins by `and` or in a chain, in its order."""
    hypotheses: list[Boolean] = _read(text, let, _Reader.conjuncts)
    return hypotheses


@lru_cache(maxsize=256)
def declared(let: str) -> Names:
    """The names of a `let`. A definition may use every variable, and the earlier definitions."""
    names: dict[str, Any] = {}
    for item, sign in sorted(_items(let), key=lambda found: found[0][found[1]] == "="):
        left = _Reader(item, names, 0, sign)
        right = _Reader(item, names, sign + 1, len(item))
        if item[sign] == "=":
            with _limited(item):
                left.define(right)
            continue
        kind = "".join(item[sign + 1 :].split())
        if kind not in KINDS:
            cause = f"this is no kind.{suggestion(kind, KINDS)} The kinds are {', '.join(KINDS)}"
            raise pointing(cause, item, len(item) - len(item[sign + 1 :].lstrip()), len(item))
        if apart := re.search(r"\w(\s+)\w", item[:sign]):
            raise pointing("put commas between the names", item, *apart.span(1))
        tree = left.tree()
        for node in tree.elts if isinstance(tree, ast.Tuple) else [tree]:
            left.bind(node, KINDS[kind](left.name(node)))
    return MappingProxyType(names)


def _items(let: str) -> Iterator[tuple[str, int]]:
    """Each declaration or definition, and the place of its `:` or `=`."""
    depth, start, sign = 0, 0, None
    let = _TOKENS.sub(lambda token: "" if token[0].startswith("#") else token[0], let) + "\n"
    for token in _TOKENS.finditer(let):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth <= 0 and sign is None and token[0] in (":", "="):
            sign = token.start() - start
        elif (depth <= 0 and token[0] in ";\n") or token.end() == len(let):
            item = let[start : token.start()].rstrip()
            if sign is not None:
                yield item, sign
            elif item:
                cause = "declare a name as in `x, y: real`, or define it as in `H = 1/(1 - γ)`"
                raise pointing(cause, item, len(item) - len(item.lstrip()), len(item))
            start, sign = token.end(), None


def _read(text: str, let: str | Names, read: Callable[["_Reader", ast.expr], Any]) -> Any:
    reader = _Reader(text, dict(declared(let) if isinstance(let, str) else let), 0, len(text))
    with _limited(text):
        return read(reader, reader.tree())


@contextmanager
def _limited(text: str) -> Iterator[None]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"a formula has at most {MAX_LENGTH:,} characters, not {len(text):,}")
    try:
        yield
    except (RecursionError, MemoryError):
        raise InputError("the formula is nested too deeply. Name its parts in `let`") from None


class _Reader:
    """Reads the part of a text from `start` to `end`."""

    def __init__(self, text: str, names: dict[str, Any], start: int, end: int) -> None:
        self.text, self.names, self.start = text, names, start
        part = re.sub(r"\blambda\b", _LAMBDA, text[start:end])
        part = _TOKENS.sub(lambda x: " " * len(x[0]) if x[0][0] == "#" else x[0], part)
        self.start += len(part) - len(part.lstrip())
        self.source = part.strip().replace("\r", " ")
        self.encoded = self.source.encode()  # Python's tree counts bytes.

    def tree(self) -> ast.expr:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.source.replace("\n", " "), mode="eval").body
        except (SyntaxError, ValueError) as error:
            advice, first, last = syntax_advice(self.source, error)
            raise pointing(advice, self.text, self.start + first, self.start + last) from None

    def place(self, offset: int | None) -> int:
        return self.start + len(self.encoded[:offset].decode())

    def spelling(self, node: ast.expr | ast.keyword) -> str:
        return self.encoded[node.col_offset : node.end_col_offset].decode()

    def mistake(self, node: ast.expr, cause: str) -> TextError:
        return pointing(cause, self.text, *map(self.place, (node.col_offset, node.end_col_offset)))

    def unknown_sign(self, sign: ast.AST, left: ast.expr, right: ast.expr) -> TextError:
        start, end = self.place(left.end_col_offset), self.place(right.col_offset)
        between = self.text[start:end]
        start, end = end - len(between.lstrip(") \n")), start + len(between.rstrip("( \n"))
        return pointing(not_in_language(sign), self.text, start, end)

    def at(self, node: ast.expr, build: Callable[..., Any], /, *parts: Any, **named: Any) -> Any:
        """What `build` gives. Its refusal points at the node."""
        try:
            return build(*parts, **named)
        except TextError:
            raise
        except InputError as error:
            raise self.mistake(node, str(error)) from None
        except (TypeError, ValueError, LookupError, NotImplementedError, sympy.PolynomialError):
            raise self.mistake(node, f"these arguments do not fit{_usage(node, build)}") from None

    def name(self, node: ast.expr | ast.keyword) -> str:
        """As it is spelt: Python's tree has ε for ϵ. A name such as 'a+b' is written in quotes."""
        match node:
            case ast.Name() | ast.keyword():
                name = self.spelling(node).partition("=")[0].strip()
            case ast.Constant(str(quoted)):
                name = quoted
            case _:
                raise self.mistake(node, "a name is needed here")
        return re.sub(rf"\b{_LAMBDA}\b", "lambda", name)

    def bind(self, node: ast.expr, value: Any) -> None:
        before = self.names.setdefault(self.name(node), value)
        alike = isinstance(before, MDP) and isinstance(value, MDP) and vars(before) == vars(value)
        if not (alike or before == value):
            raise self.mistake(node, f"{self.name(node)} already stands for something else")

    def define(self, body: "_Reader") -> None:
        head = self.tree()
        called, arguments = (head.func, head.args) if isinstance(head, ast.Call) else (head, [])
        parameters = [self.parameter(node) for node in arguments]
        body.names = {**self.names, **{symbol.name: symbol for symbol in parameters}}
        value = body.whole(body.tree(), as_term if parameters else None)
        # An MDP, a relation or a derivative is written out wherever its name stands.
        if parameters or (
            isinstance(value, Expr)
            and not (isinstance(value, Sequence) or value.has(sympy.Derivative))
        ):
            value = self.at(head, vocabulary.definition, self.name(called), parameters, value)
        self.bind(called, value)

    def parameter(self, node: ast.expr) -> Symbol:
        if isinstance(node, ast.Call):
            symbol = self.value(node)
        else:
            symbol = self.names.get(self.name(node), KINDS["real"](self.name(node)))
        if not isinstance(symbol, Symbol):
            raise self.mistake(node, "a parameter must be a variable, and no MDP")
        return symbol

    def whole(self, node: ast.expr, kind: Callable[[Any], Any] | None = None) -> Any:
        return self.checked(node, self.part(node, kind) if kind else self.value(node))

    def checked(self, node: ast.expr, value: Any) -> Any:
        if isinstance(value, Basic):
            for check in (vocabulary.require_small, sort_of, vocabulary.require_no_capture):
                self.at(node, check, value)
        return value

    def conjuncts(self, node: ast.expr) -> list[Boolean]:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            return [formula for part in node.values for formula in self.conjuncts(part)]
        if isinstance(node, ast.Compare):
            return [self.checked(node, link) for link in self.links(node)]
        return [self.whole(node, as_formula)]

    def part(self, node: ast.expr, kind: Callable[[Any], Any] = as_number) -> Any:
        return self.at(node, kind, self.value(node))

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(bool(truth)):
                return sympy.true if truth else sympy.false
            case ast.Constant(int(number)):
                return sympy.Integer(number)
            case ast.Constant(float()):
                return self.decimal(node)
            case ast.Name() | ast.Constant(str()):
                return self.variable(node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.part(operand)
            case ast.UnaryOp(ast.USub(), operand):
                grouped = operand.end_col_offset != node.end_col_offset
                return vocabulary.negative(self.part(operand), grouped)
            case ast.UnaryOp(ast.Not(), operand):
                return rebuilt(sympy.Not, [self.part(operand, as_formula)])
            case ast.BinOp():
                return self.arithmetic(node)
            case ast.BoolOp(sign, parts):
                formulas = [self.part(part, as_formula) for part in parts]
                return rebuilt(And if isinstance(sign, ast.And) else Or, formulas)
            case ast.Compare():
                return rebuilt(And, self.links(node))
            case ast.Subscript(owner, index):
                if not isinstance(sequence := self.value(owner), Sequence | MDPSequence):
                    raise self.mistake(owner, "only a Sequence has an index")
                return self.at(node, sequence.__getitem__, self.part(index))
            case ast.Attribute(_, name):
                if not isinstance(member := self.member(node), Expr):
                    raise self.mistake(node, f"{name} needs its arguments in brackets")
                return member
            case ast.Call():
                return self.checked(node, self.call(node))
        raise self.mistake(node, not_in_language(getattr(node, "op", node)))

    def decimal(self, node: ast.expr) -> Expr:
        digits = self.spelling(node).lower()
        if len(digits) > 1000 or abs(int(digits.partition("e")[2] or 0)) > MAX_EXPONENT:
            limits = f"1,000 digits, and an exponent of at most {MAX_EXPONENT:,}"
            raise self.mistake(node, f"a decimal has at most {limits}")
        return sympy.Rational(Fraction(digits))

    def variable(self, node: ast.expr) -> Any:
        name = self.name(node)
        value = self.names.get(name, CONSTANTS.get(name))
        if value is not None:
            return self.at(node, value) if isinstance(value, Definition) else value
        if len(name) > 1 and all(letter in self.names for letter in name):
            raise self.mistake(node, f"{name} is not declared. Did you mean {'*'.join(name)}?")
        close = suggestion(name, [*self.names, *CONSTANTS])
        raise self.mistake(node, f"{name} is not declared.{close} Add `{name}: real` to `let`")

    def arithmetic(self, node: ast.BinOp) -> Expr:
        chain = [node]  # A long sum leans to the left, and recursion would overflow on it.
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        for link in chain:
            if not isinstance(link.op, ast.Add | ast.Sub | ast.Mult | ast.Div | ast.Pow):
                raise self.unknown_sign(link.op, link.left, link.right)
        term = self.part(chain[-1].left)
        for link in reversed(chain):
            right, grouped = self.part(link.right), link.left.col_offset != link.col_offset
            if isinstance(link.op, ast.Sub):
                right = vocabulary.negative(right, link.right.end_col_offset != link.end_col_offset)
            if isinstance(link.op, ast.Pow):
                term = vocabulary.power(term, right)
            else:
                combine = {ast.Mult: vocabulary.times, ast.Div: vocabulary.over}
                term = combine.get(type(link.op), vocabulary.plus)(term, right, grouped)
        return term

    def links(self, node: ast.Compare) -> list[Boolean]:
        nodes = [node.left, *node.comparators]
        for sign, pair in zip(node.ops, pairwise(nodes), strict=True):
            if type(sign) not in _SIGNS:
                raise self.unknown_sign(sign, *pair)
        for middle in nodes[1:-1]:
            self.require_unbroken(middle)
        sides = [self.part(side) for side in nodes]
        heads = (vocabulary.RELATIONS[_SIGNS[type(sign)]] for sign in node.ops)
        return [rebuilt(head, pair) for head, pair in zip(heads, pairwise(sides), strict=True)]

    def require_unbroken(self, middle: ast.expr) -> None:
        """A formula may span lines, so `x > 0` above `-y < 1` would read as `x > 0 - y < 1`."""
        if self.encoded[: middle.col_offset].rstrip().endswith(b"("):
            return
        while isinstance(middle, ast.BinOp) and isinstance(middle.op, ast.Add | ast.Sub):
            gap = slice(self.place(middle.left.end_col_offset), self.place(middle.right.col_offset))
            if re.search(r"\n\s*[-+]", self.text[gap]):
                advice = "join relations with `and`, or put brackets around a side that spans lines"
                raise self.mistake(middle.right, advice)
            middle = middle.left

    def member(self, node: ast.Attribute) -> Any:
        if not isinstance(mdp := self.value(node.value), MDP):
            raise self.mistake(node, "only an MDP has parts such as M.r or M.V(γ)")
        members = ["r", "kernel", *(name for name in vars(MDP) if not name.startswith("_"))]
        if node.attr not in members:
            raise self.mistake(node, f"an MDP has only {', '.join(members)}")
        return getattr(mdp, node.attr)

    def call(self, node: ast.Call) -> Any:
        function = self.function(node)
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        if function is KINDS.get(name):  # A variable that is declared where it stands.
            return self.at(node, KINDS[name], *map(self.name, node.args))
        outer = self.names
        if function is FUNCTIONS["Sum"]:
            ranges = [x.elts for x in node.args[1:] if isinstance(x, ast.Tuple) and x.elts]
            self.names = outer | {self.name(x[0]): self.index(x[0]) for x in ranges}
        elif function is FUNCTIONS["for_all"] and node.args:
            self.names = outer | {self.name(node.args[0]): self.index(node.args[0])}
        parts = [self.argument(part) for part in node.args]
        named = {self.name(keyword): self.argument(keyword.value) for keyword in node.keywords}
        self.names = outer
        if len(named) < len(node.keywords):
            raise self.mistake(node, "an argument is given twice")
        if isinstance(function, Definition):
            return self.at(node, _instance, function, parts, named)
        return self.at(node, function, *parts, **named)

    def index(self, node: ast.expr) -> Symbol:
        """An index is an integer, and needs no declaration."""
        index = KINDS["integer"](self.name(node))
        if self.names.get(index.name, index) != index:
            raise self.mistake(node, f"an index runs over integers, but {index} is no integer")
        return index

    def argument(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Tuple):
            return tuple(map(self.value, node.elts))
        if isinstance(node, ast.Constant) and node.value in ("+", "-", "+-"):
            return node.value
        return self.value(node)

    def function(self, node: ast.Call) -> Any:
        """A variable may share its name with a function. A definition hides the function."""
        called = node.func
        if isinstance(called, ast.Attribute) and ismethod(member := self.member(called)):
            return member
        if isinstance(called, ast.Name) or isinstance(getattr(called, "value", None), str):
            name = self.name(called)
            own = self.names.get(name)
            if isinstance(own, Definition) and (own.parameters or not node.args):
                return own
            if name in _WORDS and not (name in CONSTANTS and node.args):
                return _WORDS[name]
            if isinstance(own, Sequence | MDPSequence):
                raise self.mistake(node, f"write {name}[k] for a term of a sequence")
            if own is None and name not in CONSTANTS:
                close = suggestion(name, [*self.names, *FUNCTIONS])
                advice = close or f" Define it in `let`, as in `{name}(x) = x + 1`"
                raise self.mistake(called, f"{name} is no function of the claim language.{advice}")
        place = self.text.index("(", self.place(called.end_col_offset))
        raise pointing("a * is missing before this", self.text, place, place + 1)


def _usage(node: ast.expr, function: Callable[..., Any]) -> str:
    if not isinstance(node, ast.Call) or isinstance(function, type):
        return ""
    parameters = [x.replace(annotation=x.empty) for x in signature(function).parameters.values()]
    return f" {ast.unparse(node.func)}({', '.join(map(str, parameters))})"


def _instance(function: Definition, arguments: list[Any], others: dict[str, Any]) -> Expr:
    """A proof may give values to a definition's other variables too, as in `V(γ, R=2*R)`."""
    call = function(*arguments)
    values = [others.pop(x.name, x) for x in function.others]
    if others:
        raise InputError(f"{function.name} has no other variable {next(iter(others))}")
    return Call(function, *call.arguments, *values)
