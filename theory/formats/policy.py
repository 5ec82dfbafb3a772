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
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.npz import read_npz
from theory.formats.readers import read_text
from theory.formats.reading import Number, Reading
from theory.formats.tables.cells import read_numbers
from theory.formats.tables.csv_file import read_csv
from theory.formats.tables.frames import is_frame
from theory.formats.tables.records import Records, policy_titles, text_of, title_key
from theory.mdp.floats.graph import acting
from theory.mdp.model import Model, abridged
from theory.mdp.model.names import find_action, find_states
from theory.mdp.play.behaviours import Policy

Entries = Callable[[int], Any]  # None for a state that has none

_TITLES = {"state": "state", "action": "action", "probability": "probability", "q": "value"}
_TITLES |= {"observation": "state", "prob": "probability", "value": "value", "qvalue": "value"}
_CALLS = 2000  # of a function, over all states: an ε-greedy one mostly gives the same action


class _Place(int):
    """An action that is known by its place in the model."""


def read_policies(
    model: Model, source: Any, gamma: Fraction, *, values: bool, ordered: bool = False
) -> dict[int | None, Policy]:
    """One policy under None or, from saved runs, that of each seed.

    With `values`, the source is a Q-table. With `ordered`, its author knows the model's order.
    """
    reader, is_file = _Reader(model, values, ordered), isinstance(source, str | os.PathLike)
    try:
        found = reader.file(Path(source), gamma) if is_file else {None: reader.entries(source)}
        return {seed: reader.policy(entries) for seed, entries in found.items()}
    except (InputError, OSError) as error:
        name = source if is_file else "`q`" if values else "`policy`"
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _plain(name: object) -> str:
    """A name without the ways in which programs print numbers, tuples and dicts."""
    if hasattr(name, "_asdict"):
        name = name._asdict()
    if isinstance(name, Mapping):
        name = ",".join(f"{key}={text_of(name[key])}" for key in sorted(name))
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


def _default(entries: object) -> Any:
    return factory() if (factory := getattr(entries, "default_factory", None)) else None


def _array(given: Any) -> Any:
    """A masked number is missing, whatever lies under the mask."""
    given = given.detach() if hasattr(given, "detach") else given
    return np.where(given.mask, np.nan, given.data) if np.ma.is_masked(given) else np.asarray(given)


def _value(given: Any) -> Any:
    """A Q-value as it was given. Two that differ by a rounding do not tie."""
    if isinstance(given, Number):
        return given.printed
    return given if isinstance(given, Real | Decimal) else parse_fraction(given, name="a value")


class _Reader:
    def __init__(self, model: Model, values: bool, ordered: bool) -> None:
        self.model, self.values, self.ordered, self.saved_runs = model, values, ordered, False
        self.states, self.actions = _places(model.states), _places(model.actions)
        self.acting = acting(model)

    def named_states(self, name: object) -> list[int]:
        """Those in which some policy acts. Exploring does not find what play never reaches."""
        place = self.states.get(text_of(name), self.states.get(_plain(name)))
        try:
            found = find_states(self.model, text_of(name)) if place is None else [place]
        except InputError:
            if not self.model.observations:
                raise
            found = []
        return [state for state in found if self.acting[state]]

    def action(self, name: object) -> int:
        numbered = isinstance(name, int | np.integer) and self.model.positional
        if isinstance(name, _Place) or (numbered and name in range(len(self.model.actions))):
            return int(text_of(name))
        place = self.actions.get(text_of(name), self.actions.get(_plain(name)))
        return find_action(self.model, _plain(name)) if place is None else place

    def file(self, path: Path, gamma: Fraction) -> dict[int | None, Entries]:
        suffix = path.suffix.lower()
        if suffix == ".npz":
            return self.archive(read_npz(path), gamma)
        if suffix == ".npy":
            try:
                return {None: self.array(np.lib.format.open_memmap(path, "r"))}
            except (ValueError, EOFError):
                raise InputError("this is no array of numbers; a pickle is not loaded") from None
        if suffix in (".zip", ".pt", ".pth", ".pkl", ".pickle"):
            raise InputError("a pickle is not loaded: load the agent, and give it to theory.solve")
        if suffix in (".xlsx", ".xlsm"):
            from theory.formats.tables.workbook import read_workbook  # It brings openpyxl.

            return {None: self.table(lambda: read_workbook(path, lambda records: records))}
        return {None: self.table(lambda: read_csv(read_text(path), False))}

    def archive(self, arrays: dict[str, Any], gamma: Fraction) -> dict[int | None, Entries]:
        names = [arrays.pop(key, None) for key in ("states", "actions")]
        if {"q", "gammas", "seeds", "last_change"} <= arrays.keys():  # `learn --save`
            if arrays.get("version") != 1:
                raise InputError("these runs were saved by a later version: upgrade Farsighted")
            gammas, self.values, self.saved_runs = arrays["gammas"].tolist(), True, True
            if len(gammas) > 1 and gammas.count(float(gamma)) != 1:
                listed = abridged(list(map(str, gammas)))
                raise InputError(f"its runs end at γ = {listed}: `gamma` must be just one of those")
            tables = arrays["q"][gammas.index(float(gamma)) if len(gammas) > 1 else 0]
            seeds = arrays["seeds"].tolist()
            return {seed: self.array(q, *names) for seed, q in zip(seeds, tables, strict=False)}
        wanted = "q" if self.values else "policy"
        keys = [key for key in arrays if key.lower() == wanted] or list(arrays)
        if len(keys) != 1:
            raise InputError(f"it holds {abridged(keys) or 'nothing'}: name one array {wanted}")
        return {None: self.array(arrays[keys[0]], *names)}

    def entries(self, source: Any) -> Entries:
        if is_frame(source, "pandas"):
            named = "state" in (title_key(str(title)) for title in (*source, *source.index.names))
            text = source.to_csv(index_label=None if named else "state")
            return self.table(lambda: read_csv(text, False))
        if is_frame(source, "polars"):
            return self.table(lambda: read_csv(source.lazy().collect().write_csv(), False))
        if isinstance(source, Mapping) or (hasattr(source, "to_dict") and hasattr(source, "index")):
            return self.mapping(source)
        if hasattr(source, "predict") or callable(source):
            return self.function(source)
        try:
            array = _array(source)
        except ValueError:
            raise InputError("its rows differ in length") from None
        return self.array(array)

    def array(self, array: Any, states: Any = None, actions: Any = None) -> Entries:
        """A state whose name is whole numbers is its own index, unless `states` names the rows."""
        model, index = self.model, dict[int, Any]()
        numbers = [_plain(name).split(",") for name in model.states]
        size = [len(model.states)]
        if states is not None:
            size = [states.size]
            index = {
                s: row for row, name in enumerate(states.flat) for s in self.named_states(name)
            }
        elif len(set(map(len, numbers))) == 1 and all(map(str.isdecimal, np.ravel(numbers))):
            indices = np.array(numbers, object).astype(int)
            needed = indices.max(axis=0) + 1
            given = array.shape[: len(needed)]
            flat = len(needed) > 1 and array.ndim <= 2 and array.shape[:1] == (len(numbers),)
            spare = model.observations and not flat and len(given) == len(needed)
            spare = spare and (given >= needed).all()
            if spare or given == tuple(needed) or not (flat or indices.min() == 1):
                size, index = list(given if spare else needed), dict(enumerate(map(tuple, indices)))
            elif len(needed) > 1:
                self.check_order("states")
        else:
            self.check_order("states")
        width = len(model.actions) if actions is None else actions.size
        shapes = [(*map(int, size), width), *([] if self.values else [tuple(map(int, size))])]
        if array.shape not in shapes:
            needs = " or ".join(map(str, shapes))
            raise InputError(f"its shape is {array.shape}, and this model needs {needs}")

        def entry(state: int) -> Any:
            if (row := index.get(state) if index or states is not None else state) is None:
                return None
            named = actions is not None and array.shape == shapes[0]
            return dict(zip(actions.flat, array[row], strict=True)) if named else array[row]

        return entry

    def check_order(self, what: str) -> None:
        known = self.model.positional and not (what == "states" and self.model.observations)
        if not (known or self.ordered):
            raise InputError(
                f"the order of this model's {what} is an accident, so name them: in a table, a "
                f"dict, or an array `{what}` of the .npz file. Or give `solve` the loaded model"
            )

    def mapping(self, source: Any) -> Entries:
        given, missing = dict(source.items()), _default(source)
        if self.values and all(isinstance(k, tuple) and np.isscalar(q) for k, q in given.items()):
            rows: dict[object, Any] = defaultdict(lambda: defaultdict(source.default_factory))
            rows = rows if np.isscalar(missing) else defaultdict(dict)
            for (*state, action), value in given.items():
                rows[state[0] if len(state) == 1 else tuple(state)][action] = value
            given, missing = rows, _default(rows) if np.isscalar(missing) else missing
        entries = {s: entry for name, entry in given.items() for s in self.named_states(name)}
        for state, entry in entries.items():
            self.choice(state, entry, names_only=True)
        return lambda state: entries.get(state, missing)

    def table(self, read: Callable[[], Records]) -> Entries:
        """A row is a state with an action and perhaps a number, or a number for each action."""
        actions = self.model.actions
        spellings = [*map(str, range(len(actions) * self.model.positional)), *actions]
        titles = {title_key(name): f"action {name}" for name in spellings if title_key(name)}
        reading = policy_titles.set(titles | _TITLES)
        try:
            records = read()
        finally:
            policy_titles.reset(reading)
        wanted, long = "value" if self.values else "probability", "action" in records.columns
        fields = [field for field in records.columns if field not in ("state", "action")]
        if (long and fields != [wanted] and (fields or self.values)) or not (
            long or (fields and all(field.startswith("action ") for field in fields))
        ):
            raise InputError(
                "its columns must be state, action and perhaps probability for `policy`; state, "
                "action and value for `q`; or state and one for each action"
            )
        blanks = {"": None, "-inf": -math.inf}
        cells = {f: records.columns[f].mapped(lambda c: blanks.get(c, c)) for f in fields}
        numbers = read_numbers(records._replace(columns=cells), fields)
        columns = {
            field: column.entries() for field, column in {**records.columns, **numbers}.items()
        }
        entries: dict[int, dict[object, Any]] = defaultdict(dict)
        for row, name in enumerate(columns["state"]):
            given = {field.removeprefix("action "): columns[field][row] for field in fields}
            if long:
                action = columns["action"][row]
                given = {action: given.get(wanted, 1)} if action else {}
            try:
                for state in self.named_states(name):
                    for action, number in given.items():
                        earlier = entries[state].setdefault(_Place(self.action(action)), number)
                        if earlier != number or (not fields and len(entries[state]) > 1):
                            raise InputError(f"state {name} has another entry above")
            except InputError as error:
                raise InputError(f"{records.where(row)}: {error}") from None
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
                raise InputError(f"the observation in state {name} is not known: give a dict")
            more = {"action_masks": self.mask(state)} if "action_masks" in takes else {}
            more |= {"deterministic": True} if "deterministic" in takes else {}
            try:
                found = [act(seen, **more) for _ in range(calls)]
            except Exception as error:  # This runs the user's code.
                raise InputError(f"it failed on {seen!r}: {error!r}") from error
            if len(set(map(repr, found))) > 1:
                raise InputError(f"it draws at random in state {name}: return the chances instead")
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
        if self.values and self.model.from_costs and not self.saved_runs:
            raise InputError("with `minimize`, it may hold costs or rewards: give a `policy`")
        whole, chances = self.model.sparse, {}
        waiting = [state for state, chance in self.model.start.items() if chance]
        while waiting:
            if (state := waiting.pop()) not in chances and state >= 0 and self.acting[state]:
                chances[state] = self.choice(state, entries(state))
                for pair in (whole.pair(state, action) for action in chances[state]):
                    onward = whole.next_state[slice(*whole.first_outcome[pair : pair + 2])]
                    waiting += onward.tolist()
        return Policy(self.model, chances, self.values)

    def choice(self, state: int, entry: Any, *, names_only: bool = False) -> dict[int, Fraction]:
        """The chance of each action. The greedy ones of a Q-table get equal chances."""
        names, offered = self.model.actions, self.model.transitions[state]
        try:
            numbers = self.numbers(entry)
            if names_only:
                return {}
            if not numbers:
                raise InputError("the policy can get there, and has no action")
            if self.values:
                known = {action: _value(q) for action, q in numbers.items() if q == q}
                if lacking := [names[action] for action in offered if action not in known]:
                    raise InputError(f"it has no value for {abridged(lacking)}")
                best = max(known[action] for action in offered)
                greedy = [action for action in offered if known[action] == best]
                return dict.fromkeys(greedy, Fraction(1, len(greedy)))
            reading = Reading()
            given: list[Number] = reading.distribution(
                list(map(reading.probability, numbers.values()))
            )
            total = sum(number.meant for number in given)
            chances = {a: n.meant / total for a, n in zip(numbers, given, strict=True) if n.meant}
            if absent := [names[action] for action in chances if action not in offered]:
                raise InputError(f"the action {absent[0]} is not available there")
            return chances
        except InputError as error:
            hint = ". For action values, give `q`" if "probabilit" in str(error) else ""
            raise InputError(f"state {self.model.states[state]}: {error}{hint}") from None

    def numbers(self, entry: Any) -> dict[int, Any]:
        """An entry as a number for each action that it names."""
        count = len(self.model.actions)
        if isinstance(entry, Mapping):
            numbers = dict.fromkeys(range(count), _default(entry))
            numbers |= {self.action(name): number for name, number in entry.items()}
            return {action: number for action, number in numbers.items() if number is not None}
        if entry is None:
            return {}
        row = _array(entry).ravel()
        if not self.values and (len(row) == 1 or _plain(row) in self.actions):
            return {self.action(row[0] if len(row) == 1 else row): 1}
        if len(row) != count or row.dtype.kind not in "biufO":
            raise InputError(f"{_plain(row)[:60]} is not a number for each of the {count} actions")
        if not all(name.isdecimal() for name in self.model.actions):
            self.check_order("actions")
        return dict(enumerate(row if row.dtype == np.float32 else (0 + row).tolist()))
