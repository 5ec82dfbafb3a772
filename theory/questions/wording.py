"""Play in a few words or on a map, and what is required of it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.mdp.floats.graph import acting
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import BestChance
from theory.mdp.play.figures import Bounds, Range, as_range
from theory.mdp.play.outlook import OTHER_EXITS, Outlook
from theory.mdp.play.requirements import Avoid, Conflict, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.mdp.regions import ActionSets
from theory.questions.figures import chance_text, counted, figure_text, first_few

Cell = tuple[int, int]
Actions = Mapping[int, Iterable[int]]  # by state

STEPS = {"left": (0, -1), "up": (-1, 0), "down": (1, 0), "right": (0, 1)}
_ARROWS = {"left": "←", "up": "↑", "down": "↓", "right": "→"}
_SHADES = " ░▒▓"
_MOST_COLUMNS, _MOST_LINES = 24, 48  # of the maps in a terminal
_STRETCHES_SHOWN = 5
_ACTIONS_SHOWN = 4


def mean_over(model: Model) -> str | None:
    """What an expected figure is a mean over, unless there is one start."""
    if len(model.start) == 1:
        return None
    if starts_anywhere(model):
        return f"{len(model.start):,} states, as no start is named"
    return f"the {len(model.start):,} starts"


def mean_lines(model: Model) -> list[str]:
    return [f"Figures from the start are a mean over {over}."] if (over := mean_over(model)) else []


def action_names(model: Model, actions: Iterable[int]) -> list[str]:
    return [model.actions[action] for action in sorted(actions)]


def tie(model: Model, actions: Iterable[int], *, whole: bool = False) -> str:
    names = action_names(model, actions)
    return "/".join(names if whole or len(names) <= _ACTIONS_SHOWN else [*names[:3], "…"])


def endings_text(outlook: Outlook, most: int) -> str:
    """Such as "f: 0.895, X: 0.105"."""
    lake = "" if outlook.model.groups else "".join(outlook.model.map)
    chances = [
        (f"{name} ({lake[int(name)]})" if lake and name.isdecimal() else name, chance)
        for name, chance in outlook.endings(most).items()
    ]
    if outlook.unfinished.high:
        chances.append(("time-out" if outlook.model.time_limit else "never", outlook.unfinished))
    chances.sort(key=lambda ending: (ending[0] == OTHER_EXITS, -ending[1].high))
    separator = "; " if any("," in name for name, _ in chances) else ", "
    return separator.join(f"{name}: {chance_text(chance, 3)}" for name, chance in chances)


def route_text(outlook: Outlook) -> str:
    """On a map, the directions in which the agent moves. Elsewhere, the states."""
    names = [outlook.model.states[state] for state in outlook.route]
    if len(names) < 2:
        return ""
    if cells := cells_of(outlook.model):
        directions = {step: direction for direction, step in STEPS.items()}
        hops = pairwise(cells[state] for state in outlook.route)
        moves = [directions.get((b[0] - a[0], b[1] - a[1]), "jump") for a, b in hops]
        return f"{_moves(moves)}, to {names[-1]}"
    return " → ".join(names if len(names) <= 6 else [*names[:4], "…", names[-1]])


def outlook_lines(who: str, outlook: Outlook) -> list[str]:
    if not outlook.exits:
        return ["", f"{who} never ends{_deadline(outlook.model.time_limit)}."]
    route = [f"  Its likeliest route: {text}"] if (text := route_text(outlook)) else []
    return ["", f"{who} ends in {endings_text(outlook, 6)}", *route]


class Route(NamedTuple):
    """The moves from a single start, for as long as one state is sure to follow another.

    Then the episode `ends`, or the moves repeat from place `loops_from`, or chance takes over.
    """

    moves: tuple[str, ...]
    ends: bool = False
    loops_from: int | None = None

    @property
    def whole(self) -> bool:
        return self.ends or self.loops_from is not None

    def __str__(self) -> str:
        if self.loops_from is None:
            return f"{_moves(self.moves)}, {'end' if self.ends else '…'}" if self.moves else ""
        opening, loop = self.moves[: self.loops_from], self.moves[self.loops_from :]
        return f"{_moves(opening)}{', then ' if opening else ''}({_moves(loop)}) for ever"


def certain_path(model: Model, actions: ActionSets, *, whole_ties: bool = False) -> Route:
    seen: dict[int, int] = {}
    moves: list[str] = []
    places: set[int | None] = set(model.start)
    while len(places) == 1:
        (state,) = places
        if state is None or state in seen:
            return Route(tuple(moves), state is None, None if state is None else seen[state])
        seen[state] = len(moves)
        moves.append(tie(model, actions[state], whole=whole_ties))
        onward = (to.next_state for a in actions[state] for to in model.transitions[state][a])
        places = {to if to is not None and model.transitions[to] else None for to in onward}
    return Route(tuple(moves))


def _moves(moves: Sequence[str]) -> str:
    runs = [(move, len(list(same))) for move, same in groupby(moves)]
    texts = [move if length == 1 else f"{move} ×{length:,}" for move, length in runs]
    if len(texts) > _STRETCHES_SHOWN:
        texts = [*texts[: _STRETCHES_SHOWN - 1], f"… ({len(moves):,} moves)"]
    return ", ".join(texts)


def opening(model: Model, actions: ActionSets) -> str:
    """The path if there is one, or else what is done at the start.

    If the start offers no choice, it is what is done in the states on the way that do.
    """
    path = certain_path(model, actions)
    if path.whole or len(path.moves) > 1:
        return str(path)
    states = list(model.start)
    if all(len(model.transitions[s]) == 1 for s in states):
        visited = sorted(Play.of(model, actions).states)
        states = [s for s in visited if len(model.transitions[s]) > 1] or states
    return first_few([f"in {model.states[s]}: {tie(model, actions[s])}" for s in states], 2)


def cells_of(model: Model) -> list[Cell]:
    """Each state's place on the model's map, or nothing. A lake numbers its cells by rows."""
    cells = []
    for name in model.states if model.map else ():
        if not (found := re.match(r"r(\d+)c(\d+)|\d+$", name)):
            return []
        on_lake = None if found[1] else divmod(int(name), len(model.map[0]))
        cells.append(on_lake or (int(found[1]), int(found[2])))
    return cells


class Picture:
    """Play on the map of a grid, a lake or a cliff.

    A cell's `moves` are the `actions` of its visited states or, if it has none, of its first state.
    Its `shade` is 1 if it is the most visited, and grows with the square root of the visits.
    """

    def __init__(self, title: str, outlook: Outlook, actions: Actions, wrong: Iterable[int] = ()):
        model, cells, reached = outlook.model, cells_of(outlook.model), outlook.play.states
        self.title, self.rows, live = title, model.map, acting(model)
        self.route, self.wrong = [cells[s] for s in outlook.route], {cells[s] for s in wrong}
        self.moves: dict[Cell, set[str]] = defaultdict(set)
        visits: dict[Cell, float] = defaultdict(float)
        for state in sorted(actions, key=lambda state: state not in reached):
            if live[state] and (state in reached or cells[state] not in self.moves):
                self.moves[cells[state]] |= STEPS.keys() & action_names(model, actions[state])
                visits[cells[state]] += outlook.visits[state]
        most = max(visits.values()) or 1
        self.shade = {cell: (count / most) ** 0.5 for cell, count in visits.items()}

    def table(self) -> Table:
        def text(cell: Cell, symbol: str) -> str:
            arrows = "".join(_ARROWS[move] for move in _ARROWS if move in self.moves[cell])
            shade = _SHADES[round(self.shade.get(cell, 0) * (len(_SHADES) - 1))]
            return shade + (symbol.strip(".") + arrows + ("!" if cell in self.wrong else "") or ".")

        lines = tuple(
            (str(row), *(text((row, column), symbol) for column, symbol in enumerate(line)))
            for row, line in enumerate(self.rows)
        )
        return Table(self.title, ("", *(f" {n}" for n in range(len(self.rows[0])))), lines)


def map_parts(pictures: Sequence[Picture]) -> list[Part]:
    if not pictures:
        return []
    rows = pictures[0].rows
    if len(rows[0]) > _MOST_COLUMNS or len(rows) * len(pictures) > _MOST_LINES:
        return ["", "--plot FILE draws the map."]
    wrong = ", ! not optimal" if any(shown.wrong for shown in pictures) else ""
    return [*(shown.table() for shown in pictures), f"{_SHADES[1:]} more and more visited{wrong}"]


def measure_text(model: Model, per_step: bool) -> str:
    return "reward per step" if per_step else f"return{_deadline(model.time_limit)}"


def _deadline(steps: int | None) -> str:
    return "" if steps is None else f" within {counted(steps, 'step')}"


def event_text(requirement: Reach | Avoid) -> str:
    event = "ends the episode" if requirement.states is None else f"reaches {requirement.name}"
    return f"{event}{_deadline(requirement.within)}"


def wanted_text(model: Model, *requirements: Requirement) -> str:
    """What follows "Every optimal policy"."""
    texts, where = [], " from every start" if starts_anywhere(model) else ""
    for wanted in requirements:
        match wanted:
            case Take(name, _, action):
                texts.append(f"takes {model.actions[action]} in {name}")
            case Avoid(name, _, within):
                texts.append(f"avoids {name}{_deadline(within)}{where}")
            case Reach(at_least=chance):
                least = "1" if chance == 1 else f"at least {format_fraction(chance)}"
                texts.append(f"{event_text(wanted)} with chance {least}{where}")
            case NearBest(share, best, in_range):
                text = f"loses at most {format_fraction(100 * share)}% of the best "
                text += measure_text(model, best is not None and best.per_step)
                text += " in the solved range" if in_range else ""
                if best is not None:
                    text += f" ({figure_text(as_range(*[Bounds(best.low, best.high)] * 2))})"
                texts.append(text)
    return " and ".join(texts)


def best_chance_lines(model: Model, chances: Iterable[BestChance]) -> list[str]:
    where = " from the worst start" if starts_anywhere(model) else ""
    return [
        f"At the best γ found, {format_fraction(gamma)}, the agent {event_text(wanted)} with "
        f"chance {chance_text(chance) if met else missed_text(wanted, chance)}{where}."
        for wanted, chance, gamma, met in chances
    ]


def conflict_lines(model: Model, conflict: Conflict | None) -> list[str]:
    if conflict is None:
        return []
    aims, best = conflict
    nobody = f"No policy at all {wanted_text(model, *aims)}, whatever the rewards and γ."
    if len(aims) > 1:
        return [nobody, "These aims exclude each other. No target and no γ helps: drop one."]
    if best is None or not best.high or not isinstance(aims[0], Reach):
        return [f"{nobody} The model must change."]
    where = " from the worst start" if starts_anywhere(model) else ""
    chance = missed_text(aims[0], best)
    return [nobody, f"The best chance{where} is {chance}. Ask for less with --at-least."]


def missed_text(requirement: Reach | Avoid, chance: Range) -> str:
    """A chance that fails the requirement, never rounded so that it seems to meet it."""
    shown = chance_text(chance)
    if not chance.settled:
        return shown
    low, tied, _ = shown.partition(" to ")
    shown += ", as it breaks ties" if tied else ""
    if isinstance(requirement, Avoid):
        return shown if chance.high else "just above 0"
    if float(low) >= float(requirement.at_least):
        return f"just under {format_fraction(requirement.at_least)}"
    return shown
