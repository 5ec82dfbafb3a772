"""A user's policy or Q-table, from a file, an array, a dict, a function or an agent.

Each form gives an *entry* for a state: an action, or a number for each action.
"""

import inspect
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.arrays import read_npz
from theory.formats.load import read_table
from theory.formats.reading import Number, Reading, errors_naming
from theory.formats.tables.cells import read_numbers
from theory.formats.tables.records import Schema, is_frame, text_of, title_key
from theory.mdp.floats.graph import acting
from theory.mdp.model import Model, abridged
from theory.mdp.model.names import find_action, find_states
from theory.mdp.play.behaviours import Policy

Entries = Callable[[int], Any]  # None for a state that has none

_FIELDS = {"state": "state", "observation": "state", "action": "action"}
_FIELDS |= {"probability": "probability", "prob": "probability", "value": "value", "q": "value"}
_CALLS = 2000  # of a function, over all states: an ε-greedy one mostly gives the same action


def read_policies(
    model: Model, source: Any, gamma: Fraction, *, values: bool, ordered: bool = False
) -> dict[int | None, Policy]:
    """One policy under None or, from saved runs, that of each seed.

    With `values`, the source is a Q-table. With `ordered`, its author knows the model's order.
    """
    reader, path = _Reader(model, values, ordered), None
    if isinstance(source, str | os.PathLike):
        source = path = Path(source)
    with errors_naming(path or ("`q`" if values else "`policy`")):
        if path and path.suffix.lower() == ".npz":
            arrays = read_npz(path)
            if {"q", "gammas", "seeds", "last_change"} <= arrays.keys():
                return _Reader(model, True, ordered).saved_runs(arrays, gamma)
            if len(arrays) != 1:
                raise InputError(f"it holds {abridged(list(arrays)) or 'nothing'}: save one array")
            (source,) = arrays.values()
        if values and model.from_costs:
            raise InputError("with `minimize`, it may hold costs or rewards: give a `policy`")
        return {None: reader.policy(reader.entries(source))}


def _plain(name: object) -> str:
    """A name without the ways in which programs print numbers, tuples and dicts."""
    if hasattr(name, "_asdict"):
        name = ",".join(f"{key}={text_of(part)}" for key, part in sorted(name._asdict().items()))
    text = re.sub(r"np\.\w+|[\s()\[\]']|(?<=\d)\.0+(?!\d)", "", text_of(name)).casefold()
    if re.fullmatch(r"-?\d(\.\d+)?e\+\d\d", text):
        return text_of(float(text))
    return re.sub(r"\bfalse\b", "0", re.sub(r"\btrue\b", "1", text)).removesuffix(",")


def _places(names: Sequence[str]) -> dict[str, int]:
    """By name, and by plain name where no other has the same."""
    plain = list(map(_plain, names))
    uses = Counter(plain)
    alone = {name: place for place, name in enumerate(plain) if uses[name] == 1}
    return alone | {name: place for place, name in enumerate(names)}


def _array(given: Any) -> Any:
    """A masked number is missing, whatever lies under the mask."""
    try:
        if isinstance(given, Path):
            return np.lib.format.open_memmap(given, "r")
        array = np.asarray(given.detach() if hasattr(given, "detach") else given)
    except (ValueError, EOFError):
        raise InputError("this is no array of numbers, and a pickle is not loaded") from None
    return np.where(given.mask, np.nan, array) if np.ma.is_masked(given) else array


def _value(given: Any) -> Any:
    """A Q-value as it was given. Two that differ by a rounding do not tie."""
    if isinstance(given, Number):
        return given.printed
    return given if isinstance(given, Real | Decimal) else parse_fraction(given, name="a value")


def _by_state(values: Any, actions: Sequence[str]) -> Mapping[object, dict[object, Any]]:
    """`Q[state, action]` as `Q[state][action]`, with its default if it has one."""
    default = getattr(values, "default_factory", None)
    new_row = dict.fromkeys(actions, default()) if default else {}
    rows: dict[object, Any] = defaultdict(new_row.copy)
    for (*state, action), value in values.items():
        rows[state[0] if len(state) == 1 else tuple(state)][action] = value
    return rows if default else dict(rows)


class _Reader:
    def __init__(self, model: Model, values: bool, ordered: bool) -> None:
        self.model, self.values, self.ordered = model, values, ordered
        self.states, self.actions = _places(model.states), _places(model.actions)
        self.acting = acting(model)

    def named_states(self, name: object, *, must_exist: bool = False) -> list[int]:
        """Those in which some policy acts. Exploring does not find what play never reaches."""
        place = self.states.get(text_of(name), self.states.get(_plain(name)))
        try:
            found = find_states(self.model, text_of(name)) if place is None else [place]
        except InputError:
            if must_exist or not self.model.observations:
                raise
            found = []
        return [state for state in found if self.acting[state]]

    def action(self, name: object) -> int:
        numbered = isinstance(name, int | np.integer) and self.model.positional
        if numbered and name in range(len(self.model.actions)):
            return int(text_of(name))
        place = self.actions.get(text_of(name), self.actions.get(_plain(name)))
        return find_action(self.model, _plain(name)) if place is None else place

    def check_order(self, what: str) -> None:
        model = self.model  # Of named states, only a grid's and a treasure model's have an order.
        known = (model.map or model.family) if what == "states" else model.positional
        if not (known or self.ordered):
            raise InputError(
                f"the order of this model's {what} is an accident, so name them in a table or a "
                "dict. Or give `solve` the loaded model"
            )

    def saved_runs(self, arrays: dict[str, Any], gamma: Fraction) -> dict[int | None, Policy]:
        """What `learn --save` wrote."""
        if arrays.get("version") != 1:
            raise InputError("these runs were saved by a later version: upgrade Farsighted")
        gammas = arrays["gammas"].tolist()
        if len(gammas) > 1 and gammas.count(float(gamma)) != 1:
            listed = abridged(list(map(str, gammas)))
            raise InputError(f"its runs end at γ = {listed}: `gamma` must be just one of those")
        rows = {
            s: row for row, name in enumerate(arrays["states"]) for s in self.named_states(name)
        }

        def entries(q: Any) -> Entries:
            actions = arrays["actions"]
            return {s: dict(zip(actions, q[row], strict=False)) for s, row in rows.items()}.get

        tables = arrays["q"][gammas.index(float(gamma)) if len(gammas) > 1 else 0]
        policies = map(self.policy, map(entries, tables))
        return dict(zip(arrays["seeds"].tolist(), policies, strict=False))

    def entries(self, source: Any) -> Entries:
        if isinstance(source, Path) and source.suffix.lower() in (".zip", ".pt", ".pth", ".pkl"):
            raise InputError("a pickle is not loaded: load the agent, and give it to theory.solve")
        if is_frame(source) or (isinstance(source, Path) and source.suffix.lower() != ".npy"):
            return self.table(source)
        if hasattr(source, "items"):  # a dict, or a Series of pandas
            return self.mapping(source)
        if hasattr(source, "predict") or callable(source):
            return self.function(source)
        return self.array(_array(source))

    def mapping(self, source: Any) -> Entries:
        """A default would fill in for every state whose key is spelt in another way."""
        scalars = [isinstance(key, tuple) and np.isscalar(q) for key, q in source.items()]
        if self.values and scalars and all(scalars):
            source = _by_state(source, self.model.actions)
        default = getattr(source, "default_factory", None)
        entries = {
            state: entry
            for name, entry in source.items()
            for state in self.named_states(name, must_exist=default is not None)
        }
        return defaultdict(default, entries).__getitem__ if default else entries.get

    def array(self, array: Any) -> Entries:
        """A state whose name is whole numbers is its own index. Otherwise it has a row."""
        model, names = self.model, [_plain(name).split(",") for name in self.model.states]
        axes, index = len(names[0]), np.arange(len(names))[:, None]
        numbered = all(len(name) == axes and all(map(str.isdecimal, name)) for name in names)
        from_zero = axes == 1 and numbered and max(int(name) for (name,) in names) < len(names)
        if from_zero or (numbered and array.shape[:1] != (len(names),)):
            index = np.array(names, object).astype(int)
        else:
            self.check_order("states")
        size = tuple((index.max(axis=0) + 1).tolist())
        if model.observations and numbered and array.ndim >= len(size):  # Some are never reached.
            size = tuple(map(max, size, array.shape))
        shapes = [(*size, len(model.actions)), *([] if self.values else [size])]
        if array.shape not in shapes:
            needs = " or ".join(map(str, shapes))
            raise InputError(f"its shape is {array.shape}, and this model needs {needs}")
        return lambda state: array[tuple(index[state])]

    def table(self, source: Any) -> Entries:
        """A row is a state with an action and perhaps a number, or a number for each action."""
        actions, wanted = self.model.actions, "value" if self.values else "probability"
        spellings = [*map(str, range(len(actions) if self.model.positional else 0)), *actions]
        titles = {title_key(name): f"action {name}" for name in spellings if title_key(name)}
        records = read_table(source, Schema(titles | _FIELDS, ("state", "action")))
        long = "action" in records.columns
        fields = [field for field in records.columns if field not in ("state", "action")]
        wide = bool(fields) and all(field.startswith("action ") for field in fields)
        fits = (fields == [wanted] or not (fields or self.values)) if long else wide
        if not (fits and "state" in records.columns):
            raise InputError(
                "its columns must be state, action and perhaps probability for `policy`; state, "
                "action and value for `q`; or state and one for each action"
            )
        blanks = {"": None, "-inf": -math.inf}
        cells = {f: records.columns[f].mapped(lambda c: blanks.get(c, c)) for f in fields}
        numbers = read_numbers(records._replace(columns=cells), fields)
        columns = {field: x.entries() for field, x in {**records.columns, **numbers}.items()}
        entries: dict[int, dict[str, Any]] = defaultdict(dict)
        for row, name in enumerate(columns["state"]):
            given = {field.removeprefix("action "): columns[field][row] for field in fields}
            if long:
                given = {action: given.get(wanted, 1)} if (action := columns["action"][row]) else {}
            with errors_naming(records.where(row)):
                for state, action in product(self.named_states(name), given):
                    earlier = entries[state].setdefault(actions[self.action(action)], given[action])
                    if earlier != given[action] or (not fields and len(entries[state]) > 1):
                        raise InputError(f"state {name} has another entry above")
        return entries.get

    def function(self, source: Any) -> Entries:
        """It is given the observation or, where the model has none, the state's name or number."""
        model, act = self.model, getattr(source, "predict", source)
        takes = inspect.signature(act).parameters if act is not source else {}
        calls = 2 if "deterministic" in takes else max(2, _CALLS // int(self.acting.sum()))

        def entry(state: int) -> Any:
            name = model.states[state]
            seen: object = int(name) if re.fullmatch(r"-?\d+", name) else name
            if model.observations and (seen := model.observations[state]) is None:
                raise InputError("its observation is not known: give a dict")
            more = {"action_masks": self.mask(state)} if "action_masks" in takes else {}
            more |= {"deterministic": True} if "deterministic" in takes else {}
            try:
                found = [act(seen, **more) for _ in range(calls)]
            except Exception as error:  # This runs the user's code.
                raise InputError(f"it failed on {seen!r}: {error!r}") from error
            if len(set(map(repr, found))) > 1:
                raise InputError("it draws at random: return the chances instead")
            paired = act is not source and isinstance(found[0], tuple) and len(found[0]) == 2
            if paired and found[0][1] is not None:
                raise InputError("its predict returns a memory, which a policy here cannot have")
            return found[0][0] if paired else found[0]

        return entry

    def mask(self, state: int) -> Any:
        """As MaskablePPO takes it: a part for each dimension of an environment's actions."""
        model, offered = self.model, self.model.transitions[state]
        actions = [name.split(",") if model.observations else [name] for name in model.actions]
        mask = []
        for dimension in zip(*actions, strict=True):
            allowed = {dimension[action] for action in offered}
            mask += [value in allowed for value in dict.fromkeys(dimension)]
        return np.array(mask)

    def policy(self, entries: Entries) -> Policy:
        whole, chances = self.model.sparse, {}
        waiting = [state for state, chance in self.model.start.items() if chance]
        while waiting:
            if (state := waiting.pop()) not in chances and state >= 0 and self.acting[state]:
                with errors_naming(f"state {self.model.states[state]}"):
                    chances[state] = self.choice(state, self.numbers(entries(state)))
                for pair in (whole.pair(state, action) for action in chances[state]):
                    onward = whole.next_state[slice(*whole.first_outcome[pair : pair + 2])]
                    waiting += onward.tolist()
        return Policy(self.model, chances, self.values)

    def numbers(self, entry: Any) -> dict[int, Any]:
        """An entry as a number for each action that it names."""
        if entry is None or isinstance(entry, Mapping):
            return {self.action(name): n for name, n in (entry or {}).items() if n is not None}
        row, count = _array(entry).ravel(), len(self.model.actions)
        if not self.values and (len(row) == 1 or _plain(row) in self.actions):
            return {self.action(row[0] if len(row) == 1 else row): 1}
        if len(row) != count or row.dtype.kind not in "biufO":
            raise InputError(f"{_plain(row)[:60]} is not a number for each of the {count} actions")
        if not all(name.isdecimal() for name in self.model.actions):
            self.check_order("actions")
        return dict(enumerate(row if row.dtype == np.float32 else (0 + row).tolist()))

    def choice(self, state: int, numbers: dict[int, Any]) -> dict[int, Fraction]:
        """The chance of each action. The greedy ones of a Q-table get equal chances."""
        names, offered = self.model.actions, self.model.transitions[state]
        if not numbers:
            raise InputError("the policy can get there, and has no action")
        if self.values:
            known = {action: _value(q) for action, q in numbers.items() if q == q}
            if lacking := [names[action] for action in offered if action not in known]:
                raise InputError(f"it has no value for {abridged(lacking)}")
            best = max(known[action] for action in offered)
            greedy = [action for action in offered if known[action] == best]
            return dict.fromkeys(greedy, Fraction(1, len(greedy)))
        try:
            given = Reading().distribution(list(map(Reading().probability, numbers.values())))
        except InputError as error:
            raise InputError(f"{error}. For action values, give `q`") from None
        total = sum(number.meant for number in given)
        chances = {a: n.meant / total for a, n in zip(numbers, given, strict=True) if n.meant}
        if absent := [names[action] for action in chances if action not in offered]:
            raise InputError(f"the action {absent[0]} is not available there")
        return chances
