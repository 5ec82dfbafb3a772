"""Stand-ins for every random generator, which follow each branch of a draw with its chance."""

import math
import random
import sys
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from threading import get_ident
from typing import Any, NoReturn

import numpy as np

from theory.formats.environment.branches import MAX_BRANCHES, Branches, too_many
from theory.formats.environment.stand_ins import (
    USE_NP_RANDOM,
    Operand,
    Refusal,
    Unusable,
    not_followed,
)
from theory.formats.reading import read_float, read_single, without_residues

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_SUMMED_NOISE = 1e-13  # What adding some thousand chances leaves in a cumulative sum.
_ZERO, _ONE = Fraction(0), Fraction(1)

SEEDED = Unusable(
    Refusal,
    "draws from a generator that it copies, or seeds with a fixed number, so it is not random",
    "Seed only in the constructor, or by super().reset(seed=seed); fix a layout without the seed",
)


def _reseed(seed: Any = None) -> None:
    if seed is not None:
        SEEDED.refuse()


@lru_cache(maxsize=2**14, typed=True)
def _exact(value: Any) -> Any:
    """A fraction, or an infinity."""
    if isinstance(value, int | Fraction):
        return Fraction(value)
    if math.isinf(value):
        return float(value)
    if isinstance(value, np.float32):
        return read_single(float(value), printed=str(value))
    simple = Fraction(float(value)).limit_denominator(10_000)
    noise = _SUMMED_NOISE if simple else 0
    return simple if abs(simple - float(value)) <= noise else read_float(float(value))[0]


@lru_cache(maxsize=256)
def _pieces(
    cuts: tuple[Any, ...], first: Fraction, last: Fraction, low: Fraction, high: Fraction
) -> tuple[list[tuple[Fraction, Fraction, Fraction]], list[Fraction]]:
    """Splits the u from `low` to `high` where `first + (last - first) * u` is a cut.

    Gives each piece's ends and the value in its middle, and the pieces' shares.
    """
    edges = sorted({(_exact(cut) - first) / (last - first) for cut in cuts})
    ends = list(pairwise([low, *(edge for edge in edges if low < edge < high), high]))
    pieces = [(a, b, first + (last - first) * (a + b) / 2) for a, b in ends]
    return pieces, [(b - a) / (high - low) for a, b in ends]


@dataclass(eq=False, repr=False)
class Uniform(Operand):
    """A value between two `_ends`, at a uniform share u that is known only as far as compared."""

    _branches: Branches
    _known: list[Fraction]
    _ends: tuple[Fraction, Fraction]
    _of_numpy: bool  # Its comparisons then give np.bool_, for which ~ and + are "not" and "or".

    __array_ufunc__ = None  # NumPy then leaves its comparisons to the methods here.

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For `isinstance`.
        return np.float64 if self._of_numpy else float

    def _among(self, cuts: tuple[Any, ...]) -> Fraction:
        """Chooses a piece between the cuts, and returns its middle, which stands for all of it."""
        pieces, shares = _pieces(cuts, *self._ends, *self._known)
        *self._known[:], middle = pieces[self._branches.pick(len(shares), shares)]
        return middle

    def _compared(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        if other is self:  # NumPy asks this to find NaN.
            return relation(0, 0)
        cuts = tuple(other.flat) if isinstance(other, np.ndarray) else (other,)
        value = self._among(cuts)
        holds = [relation(value, _exact(cut)) for cut in cuts]
        of_numpy = self._of_numpy or isinstance(other, np.ndarray | np.generic)
        return np.array(holds).reshape(np.shape(other))[()] if of_numpy else holds[0]

    def _combined(self, name: str, apply: Callable[[Any, Any], Any], other: Any) -> Any:
        linear = name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv")
        if not linear or math.isinf(other):
            self._as_number()
        first, last = (apply(end, _exact(other)) for end in self._ends)
        if first == last:  # It was multiplied by 0.
            return 0.0
        of_numpy = self._of_numpy or isinstance(other, np.generic)
        return Uniform(self._branches, self._known, (first, last), of_numpy)

    def _among_integers(self) -> Fraction:
        low, high = sorted(map(math.ceil, self._ends))
        if high - low > MAX_BRANCHES:
            raise too_many()
        return self._among(tuple(range(low, high)))

    def __floor__(self) -> int:
        return math.floor(self._among_integers())

    def __int__(self) -> int:
        return int(self._among_integers())

    def _as_number(self, *_: object) -> NoReturn:
        raise not_followed("uses a continuous draw as a number")

    __float__ = __hash__ = __abs__ = __round__ = __reduce_ex__ = _as_number


class Draws:
    """The methods of NumPy's `Generator` and `RandomState` that have finitely many outcomes."""

    seed = set_state = staticmethod(_reseed)
    __copy__ = __deepcopy__ = staticmethod(lambda *_: SEEDED)

    def __init__(self, branches: Branches) -> None:
        self.branches = branches

    def _weighted(self, weights: list[Fraction], residues: Container[int] = ()) -> int:
        places = [place for place, weight in enumerate(weights) if weight or place in residues]
        total = sum(weights)
        return places[self.branches.pick(len(places), [weights[place] / total for place in places])]

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None) -> Any:
        def draw(a: Any, b: Any) -> Any:
            ends, in_array = (_exact(a), _exact(b)), size is not None or a is not low
            return Uniform(self.branches, [_ZERO, _ONE], ends, in_array) if len({*ends}) > 1 else a

        return _broadcast(draw, size, object, low, high)

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return self.uniform(size=size)

    random_sample = random

    def rand(self, *shape: int) -> Any:
        return self.uniform(size=shape or None)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = "i8", endpoint: Any = False
    ) -> Any:
        def draw(a: Any, b: Any) -> Any:
            drawn = int(a) + self.branches.pick(int(b) - int(a) + endpoint)
            return drawn if dtype is int else np.dtype(dtype).type(drawn)

        return _broadcast(draw, size, dtype, *((0, low) if high is None else (low, high)))

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        def draw(trials: Any, chance: Any) -> int:
            count, hit = int(trials), _exact(chance)
            if not 0 <= hit <= 1:
                raise ValueError(f"{chance} is no probability")
            return self._weighted(
                [math.comb(count, k) * hit**k * (1 - hit) ** (count - k) for k in range(count + 1)]
            )

        return _broadcast(draw, size, np.int64, n, p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        if size is not None or np.ndim(n) or np.ndim(pvals) != 1:
            raise not_followed("draws several multinomials at once")
        counts, left, rest = [], int(n), _ONE
        for chance in map(_exact, pvals[:-1]):  # As in NumPy, the last takes what remains.
            counts.append(self.binomial(left, min(_ONE, chance / rest)) if left else 0)
            left, rest = left - counts[-1], rest - chance
        return np.array([*counts, left])

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, **options: Any
    ) -> Any:
        items, axis = np.asarray(a), options.get("axis", 0)
        if not (replace or options.get("shuffle", True)) and p is None:
            raise not_followed("uses choice with shuffle=False")
        if (count := int(items) if items.ndim == 0 else items.shape[axis]) > MAX_BRANCHES:
            raise too_many()
        weights, drawable = [_ONE] * count, set[int]()
        if p is not None:
            # 1 - 0.7 - 0.3 means 0. Its branch is still followed, for the state that it names.
            drawable = {place for place, chance in enumerate(p) if chance > 0 and replace}
            weights = without_residues(list(map(_exact, p)))
            if len(weights) != count or min(weights) < 0 or abs(math.fsum(weights) - 1) > 1e-6:
                raise ValueError(f"{p} are no probabilities for {count} items")

        def draw() -> int:
            if replace and p is None:
                return self.branches.pick(count)
            place = self._weighted(weights, drawable)
            if not replace:
                weights[place] = _ZERO
            return place

        places = _broadcast(draw, size, np.int64)
        return places if items.ndim == 0 else items.take(places, axis=axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return self.choice(x, np.shape(x)[axis] if np.ndim(x) else x, replace=False, axis=axis)

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        items = x[order] if isinstance(x, np.ndarray) else [x[place] for place in order]
        for place, item in enumerate(items):
            x[place] = item

    def __getattr__(self, name: str) -> Unusable:
        if name.startswith("_") or not any(hasattr(kind, name) for kind in GENERATORS[:2]):
            raise AttributeError(f"np_random has no attribute {name!r}")
        return Unusable(not_followed, f"uses np_random.{name}")


def _broadcast(draw: Callable[..., Any], size: Any, dtype: Any, *arguments: Any) -> Any:
    """One draw, or an array of them, by NumPy's rules for `size` and broadcasting."""
    if size is None and all(map(np.isscalar, arguments)):
        return draw(*arguments)
    drawn = np.empty(np.broadcast(*arguments).shape if size is None else size, dtype)
    spread = [np.broadcast_to(argument, drawn.shape) for argument in arguments]
    for place in np.ndindex(drawn.shape):
        drawn[place] = draw(*(argument[place] for argument in spread))
    return drawn


class PythonDraws(random.Random):
    """A stand-in for `random.Random`, all of whose methods rest on these three."""

    seed = setstate = staticmethod(_reseed)  # type: ignore[assignment]
    __copy__ = __deepcopy__ = staticmethod(lambda *_: SEEDED)

    def __init__(self, draws: Draws) -> None:
        self.random, self._randbelow = draws.random, draws.branches.pick  # type: ignore[method-assign]
        self.gauss_next = None

    def getrandbits(self, bits: int, /) -> int:
        return self._randbelow(2**bits)


class Generators:
    """The stand-ins of one exploration. They act only in `thread`, and only while that is set."""

    def __init__(self, branches: Branches) -> None:
        self.numpy = Draws(branches)
        self.python = PythonDraws(self.numpy)
        self.thread: int | None = get_ident()
        self._functions: dict[int, Any] = {
            id(random.Random): self._maker(random.Random, self.python),
            id(np.random.RandomState): self._maker(np.random.RandomState, self.numpy),
            id(np.random.default_rng): self._maker(np.random.default_rng, self.numpy),
            id(np.random.seed): _reseed,  # These three are no methods.
            id(np.random.sample): self.numpy.random,
            id(np.random.ranf): self.numpy.random,
        }

    def stand_in(self, value: Any) -> Any:
        """For a generator, one of its methods, or what makes one. For anything else, None."""
        kind = type(value)
        if issubclass(kind, GENERATORS):
            if kind.__module__.partition(".")[0] not in ("random", "numpy", "gym", "theory"):
                return Unusable(Refusal, f"draws from a {kind.__name__}", USE_NP_RANDOM)
            return self.numpy if issubclass(kind, GENERATORS[:2]) else self.python
        if kind.__name__ in ("method", "builtin_function_or_method"):
            owner = self.stand_in(value.__self__)
            if owner is not None and value.__name__ not in ("getstate", "get_state"):
                return owner if type(owner) is Unusable else getattr(owner, value.__name__)
        return self._functions.get(id(value))

    def in_libraries(self) -> Iterator[tuple[Any, str, Any]]:
        """The modules' functions that draw or make a generator, each with its stand-in."""
        for module in (random, np.random):
            for name in module.__all__:
                if (new := self.stand_in(real := getattr(module, name))) is not None:
                    is_maker = issubclass(type(new), type)
                    yield module, name, new if is_maker else partial(self._switch, real, new)
        for library in ("gymnasium", "gym"):
            if seeding := sys.modules.get(f"{library}.utils.seeding"):
                yield seeding, "np_random", self._maker(seeding.np_random, (self.numpy, -1))

    def _switch(self, real: Any, stand_in: Any, /, *args: Any, **kw: Any) -> Any:
        return (stand_in if self.thread == get_ident() else real)(*args, **kw)

    def _maker(self, make: Any, stand_in: Any) -> type:
        """Gives `stand_in` where `make` would seed a generator from the system."""

        def unless_seeded(seed: Any = None) -> Any:
            return stand_in if seed is None or seed is stand_in else make(seed)

        class Maker(type):
            __call__ = staticmethod(partial(self._switch, make, unless_seeded))

            def __instancecheck__(cls, value: Any) -> bool:
                return value is stand_in or (isinstance(make, type) and isinstance(value, make))

        return Maker(make.__name__, (), {"__module__": make.__module__})
