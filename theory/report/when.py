"""The result of `theory.when` as text and as JSON."""

from collections.abc import Sequence

from theory.exact.numbers import format_fraction
from theory.mdp.behaviours import Range
from theory.mdp.model import Model
from theory.mdp.spans import Span
from theory.mdp.wishes import Avoid, Take, Wish
from theory.questions import Gate, When
from theory.report import play
from theory.report.spans import Labels


def when_json(result: When) -> dict[str, object]:
    model, labels, gate = result.regions.model, _labels(result), result.gate
    in_time = result.within_time_limit
    return {
        "version": 1,
        "complete": result.regions.intervals[-1].end == 1,
        "notes": model.notes,
        "wanted": [wanted_text(model, wish) for wish in result.wishes],
        "intervals": [labels.span_json(span) for span in result.intervals],
        "time_limit": model.time_limit,
        "within_time_limit": None if in_time is None else [labels.span_json(s) for s in in_time],
        "gate": gate
        and {
            "gamma": format_fraction(gate.gamma),
            "passed": gate.passed,
            "instead": [_instead(model, gate, *failure) for failure in gate.failures],
            "suggestion": gate.suggestion and format_fraction(gate.suggestion),
        },
    }


def when_text(result: When, name: str) -> str:
    model, labels, gate = result.regions.model, _labels(result), result.gate
    wanted = " and ".join(wanted_text(model, wish) for wish in result.wishes)
    lines = [*play.heading(name, model), "", f"Every optimal policy {wanted} for"]
    lines += _listed(labels, result.intervals)
    if (end := result.regions.intervals[-1].end) != 1:
        lines.append(f"Certain for γ < {labels.short(end)} only.")
    if result.within_time_limit not in (None, result.intervals):
        lines.append(f"That ignores the time limit. With --within {model.time_limit} it is")
        lines += _listed(labels, result.within_time_limit or ())
    if gate is not None:
        lines += ["", f"γ = {format_fraction(gate.gamma)} {'passes' if gate.passed else 'fails'}."]
        lines += [f"  {_instead(model, gate, *failure)}" for failure in gate.failures]
        in_time = result.within_time_limit
        if gate.passed and in_time is not None and all(gate.gamma not in s for s in in_time):
            lines.append(f"  With --within {model.time_limit} it would fail.")
        if not gate.passed:
            lines.append(f"  Optimal play: {play.opening(model, gate.optimal)}")
            if gate.suggestion is None:
                lines.append("No γ would work: the rewards or the model must change.")
            else:
                lines.append(f"γ = {format_fraction(gate.suggestion)} would work.")
    return "\n".join(lines)


def _labels(result: When) -> Labels:
    gate = result.gate
    return Labels(result.regions, () if gate is None else (gate.gamma, gate.suggestion))


def _listed(labels: Labels, spans: Sequence[Span]) -> list[str]:
    return [f"  {labels.span(span)}" for span in spans] or ["  no γ"]


def _deadline(steps: int | None) -> str:
    return "" if steps is None else f" within {play.counted(steps, 'step')}"


def wanted_text(model: Model, wish: Wish) -> str:
    if isinstance(wish, Take):
        return f"takes {model.actions[wish.action]} in {wish.name}"
    if isinstance(wish, Avoid):
        return f"avoids {wish.name}{_deadline(wish.within)}"
    event = "ends the episode" if wish.states is None else f"reaches {wish.name}"
    least = "1" if wish.at_least == 1 else f"at least {format_fraction(wish.at_least)}"
    return f"{event}{_deadline(wish.within)} with chance {least}"


def _instead(model: Model, gate: Gate, wish: Wish, chance: Range | None) -> str:
    if isinstance(wish, Take):
        texts = [
            f"{play.tie(model, gate.optimal[state], whole=True)} in {model.states[state]}"
            + (" (a tie)" if len(gate.optimal[state]) > 1 else "")
            + ("" if state in gate.visited else ", if it is put there")
            for state in sorted(wish.states)
            if gate.optimal[state] != {wish.action}
        ]
        return f"The agent takes {play.first_few(texts, 3)}."
    assert chance is not None
    event = "ends the episode" if wish.states is None else f"reaches {wish.name}"
    shown = play.chance_text(chance)
    if not isinstance(wish, Avoid) and float(shown.split()[0]) >= float(wish.at_least):
        shown = f"just under {format_fraction(wish.at_least)}"
    ties = ", as it breaks ties" if " to " in shown else ""
    return f"The agent {event}{_deadline(wish.within)} with chance {shown}{ties}."
