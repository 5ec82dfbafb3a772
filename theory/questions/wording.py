"""Optimal play, its figures and what is required of it, in a few words."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from theory.exact.numbers import format_fraction
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import BestChance
from theory.mdp.play.figures import ANY_CHANCE, Bounds, Range, as_range
from theory.mdp.play.outlook import OTHER_EXITS, Outlook
from theory.mdp.play.requirements import Avoid, Best, Conflict, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.mdp.regions import ActionSets

_STRETCHES_SHOWN = 5
_ACTIONS_SHOWN = 4
NOT_DETERMINED = "not determined"
STEPS = {"left": (0, -1), "up": (-1, 0), "down": (1, 0), "right": (0, 1)}
Cell = tuple[int, int]


def heading(name: str, model: Model) -> list[str]:
    limit = f", time limit {model.time_limit:,}" if model.time_limit else ""
    sizes = f"{counted(len(model.states), 'state')}, {counted(len(model.actions), 'action')}"
    return [f"{name}: {sizes}{limit}{model.basis()}", ""]


def notes(model: Model, *more: str) -> list[str]:
    """What closes an answer: how the model was read, and any `more` notes."""
    lines = [f"note: {note}" for note in (*model.notes, *more)]
    return ["", *lines] if lines else []


def common_json(model: Model, *more_notes: str) -> dict[str, Any]:
    """The keys of every answer about a model."""
    return {
        "version": 1,
        "notes": [*model.notes, *more_notes],
        "time_limit": model.time_limit,
        "mean_over": mean_over(model),
        "every_start": starts_anywhere(model),
    }


def mean_over(model: Model) -> str | None:
    """What an expected figure is a mean over, unless there is one start."""
    if len(model.start) == 1:
        return None
    if starts_anywhere(model):
        return f"{len(model.start):,} states, as no start is named"
    return f"the {len(model.start):,} starts"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def first_few(texts: list[str], shown: int | None, separator: str = "; ") -> str:
    more = [f"and {len(texts) - shown:,} more"] if shown and len(texts) > shown else []
    return separator.join([*texts[:shown], *more])


def action_names(model: Model, actions: Iterable[int]) -> list[str]:
    return [model.actions[action] for action in sorted(actions)]


def tie(model: Model, actions: Iterable[int], *, whole: bool = False) -> str:
    names = action_names(model, actions)
    return "/".join(names if whole or len(names) <= _ACTIONS_SHOWN else [*names[:3], "…"])


def range_text(low: str, high: str) -> str:
    """One number, or "least to greatest"."""
    return low if low == high else f"{low} to {high}"


def figure_text(figure: Range | None, digits: int = 5) -> str:
    """The ends of one that is not settled are bounds, and are rounded outwards."""
    if figure is None or (figure == ANY_CHANCE and not figure.settled):
        return NOT_DETERMINED
    if figure.settled:
        return range_text(*(f"{end:.{digits}g}" for end in figure))
    low, high = (
        float(Context(digits, rounding).create_decimal(repr(end)))
        for end, rounding in zip(figure, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
    return f"between {low:.{digits}g} and {high:.{digits}g}"


def chance_text(chance: Range, least: int = 5) -> str:
    """With at `least` so many digits. One just short of 1 is not shown as 1."""
    short_of_one = [end for end in chance if 1e-13 < 1 - end < 10**-least]
    digits = next(d for d in range(least, 17) if all(f"{p:.{d}g}" != "1" for p in short_of_one))
    return figure_text(chance, digits)


def range_json(figure: Range | None, form: Callable[[float], object] = float) -> object:
    if figure is None:
        return None
    ends = {"low": form(figure.low), "high": form(figure.high)}
    return ends if figure.settled else ends | {"settled": False}


def range_strings(figure: Range | None) -> object:
    return range_json(figure, "{:.12g}".format)


def cells_of(model: Model) -> list[Cell]:
    """Each state's place on the model's map, or nothing. A lake numbers its cells by rows."""
    cells = []
    for name in model.states if model.map else ():
        if not (found := re.match(r"r(\d+)c(\d+)|\d+$", name)):
            return []
        on_lake = None if found[1] else divmod(int(name), len(model.map[0]))
        cells.append(on_lake or (int(found[1]), int(found[2])))
    return cells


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


def outlook_json(outlook: Outlook, form: Callable[[Range], object]) -> dict[str, object]:
    return {
        "endings": {name: form(chance) for name, chance in outlook.endings().items()},
        "unfinished": form(outlook.unfinished),
        "route": [outlook.model.states[state] for state in outlook.route],
    }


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
        if state is None:
            return Route(tuple(moves), ends=True)
        if state in seen:
            return Route(tuple(moves), loops_from=seen[state])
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


def changes(model: Model, before: ActionSets, after: ActionSets) -> str:
    """In the states that both visit."""
    texts = [
        f"in {model.states[state]}: {tie(model, old)} → {tie(model, new)}"
        for state, (old, new) in enumerate(zip(before, after, strict=True))
        if old and new and old != new
    ]
    return first_few(texts, 2)


def unused_limit(model: Model, requirements: Sequence[Requirement]) -> list[str]:
    if model.time_limit and all(isinstance(wanted, Take) for wanted in requirements):
        return ["the time limit plays no part in --take: add --reach S to ask if play gets there"]
    return []


def measure_text(model: Model, best: Best | None) -> str:
    if best is not None and best.per_step:
        return "reward per step"
    return f"return{_deadline(model.time_limit)}"


def _deadline(steps: int | None) -> str:
    return "" if steps is None else f" within {counted(steps, 'step')}"


def event_text(requirement: Reach | Avoid) -> str:
    event = "ends the episode" if requirement.states is None else f"reaches {requirement.name}"
    return f"{event}{_deadline(requirement.within)}"


def wanted_text(model: Model, requirement: Requirement) -> str:
    if isinstance(requirement, Take):
        return f"takes {model.actions[requirement.action]} in {requirement.name}"
    if isinstance(requirement, NearBest):
        best, share = requirement.best, format_fraction(100 * requirement.share)
        bounds = None if best is None else Bounds(best.low, best.high)
        known = "" if bounds is None else f" ({figure_text(as_range(bounds, bounds))})"
        among = " in the solved range" if requirement.in_range else ""
        return f"loses at most {share}% of the best {measure_text(model, best)}{among}{known}"
    where = " from every start" if starts_anywhere(model) else ""
    if isinstance(requirement, Avoid):
        return f"avoids {requirement.name}{_deadline(requirement.within)}{where}"
    least = (
        "1" if requirement.at_least == 1 else f"at least {format_fraction(requirement.at_least)}"
    )
    return f"{event_text(requirement)} with chance {least}{where}"


def all_wanted_text(model: Model, requirements: Sequence[Requirement]) -> str:
    return " and ".join(wanted_text(model, requirement) for requirement in requirements)


def chance_json(model: Model, requirement: Requirement, chance: Range) -> dict[str, object]:
    shown = {"wanted": wanted_text(model, requirement), "chance": chance.low}
    return {**shown} if chance.settled else {**shown, "chance": None, **chance._asdict()}


def best_chance_json(model: Model, best: BestChance) -> dict[str, object]:
    return chance_json(model, best.requirement, best.range) | {"gamma": format_fraction(best.gamma)}


def best_chance_lines(model: Model, chances: Iterable[BestChance], *, among_all: bool) -> list[str]:
    where = " from the worst start" if starts_anywhere(model) else ""
    opening = "At best, as" if among_all else "At the best of the discounts tried, as"
    return [
        f"{opening} at γ = {format_fraction(gamma)}, the agent {event_text(wanted)} with chance "
        f"{chance_text(chance) if met else missed_text(wanted, chance)}{where}."
        for wanted, chance, gamma, met in chances
    ]


def conflict_lines(model: Model, conflict: Conflict | None) -> list[str]:
    if conflict is None:
        return []
    aims, best = conflict
    nobody = f"No policy at all {all_wanted_text(model, aims)}, whatever the rewards and γ."
    if len(aims) > 1:
        return [nobody, "These aims exclude each other. No target and no γ helps: drop one."]
    if best is None or not isinstance(aims[0], Reach):
        return [f"{nobody} The model must change."]
    where = " from the worst start" if starts_anywhere(model) else ""
    advice = "Ask for less with --at-least." if best.high else "The model must change."
    return [nobody, f"The best chance{where} is {missed_text(aims[0], best)}. {advice}"]


def aims_json(
    model: Model, aims: Sequence[Requirement], conflict: Conflict | None
) -> dict[str, Any]:
    return {
        "wanted": [wanted_text(model, aim) for aim in aims],
        "conflict": [wanted_text(model, aim) for aim in conflict.aims] if conflict else [],
    }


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
