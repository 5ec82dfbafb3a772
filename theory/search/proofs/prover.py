"""`find_proof` tries tactics from cheap to costly. What it finds is for the checker to replay."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import sympy
from sympy import And, Expr, Implies, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.plain import formula_text
from theory.proof.knowledge import Z3_LOCK
from theory.proof.language import Derive, Lemma, ProofError, Statement, Step, Steps, Suppose
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import ForAll, about_sequences, free_symbols, rebuilt, text, unfold
from theory.search.budget import Budget, OutOfTime
from theory.search.proofs.calculus import by_derivative
from theory.search.proofs.close import close
from theory.search.proofs.goals import Tactic, by_parts, established, supposed
from theory.search.proofs.induction import by_induction, by_late_induction, closed_forms
from theory.search.proofs.infinite import series_and_limits
from theory.search.proofs.instances import ADVANCED, EVERYDAY, special_terms
from theory.search.proofs.mdp import tactics as mdp
from theory.search.proofs.mdp.facts import made_defined
from theory.search.proofs.position import Draft, Position
from theory.search.proofs.sequences.tactics import by_sequences
from theory.syntax.printer import Printer

_SEARCH_EFFORT = 1.0


@dataclass(frozen=True)
class SearchResult:
    """`lemma` is for the checker to judge. Without one, `tried` says what was done.

    `stuck` then names the goal that was left, and what the author might try.
    """

    lemma: Lemma | None
    tried: tuple[str, ...]
    stuck: str = ""


@dataclass
class _Progress:
    """The tactics tried, and the innermost goal that is open or was the first to fail."""

    goal: Boolean
    assumed: tuple[Boolean, ...] = ()
    failed: bool = False
    tried: list[str] = field(default_factory=list)


def find_proof(
    name: str,
    statement: Statement,
    example: Mapping[Symbol, Expr],
    *,
    lemmas: Sequence[Lemma] = (),
    classics: Sequence[Lemma] = (),
    hints: Sequence[Boolean | Step] = (),
    budget: Budget,
) -> SearchResult:
    """A hint is a step to take, or a fact to prove first. `lemmas` may be cited, and so may
    `classics` where their terms are in sight.
    """
    progress = _Progress(statement.then)
    checker = Draft(_SEARCH_EFFORT, budget)
    citable = tuple(lemma for lemma in lemmas if lemma.statement.exists is None)
    of_mdps = any(map(about_mdps, (statement.then, *statement.given)))
    # The steps about MDPs quote the author's terms, so those keep their notation.
    unfolded = statement if of_mdps else statement.unfolded()
    search = _search_mdps if of_mdps else _search
    written = {unfold(part): part for part in sympy.preorder_traversal(statement.then)}
    advice = "Try a hint, such as an invariant or your next step on paper, or a lemma in `using`"
    try:
        with Z3_LOCK:
            scope, waiting = checker.open(unfolded)
            assumed = tuple(given for given in unfolded.given if given not in waiting)
            goal = Implies(And(*waiting), unfolded.then)
            position = Position(checker, scope, assumed, citable, tuple(classics))
            steps = search(position, goal, hints, progress)
        if steps is not None:
            lemma = Lemma(name, statement, dict(example), _as_written(steps, written))
            return SearchResult(lemma, tuple(progress.tried))
    except OutOfTime:
        progress.tried.append("then the time ran out")
        advice += ". If the proof needs no further idea, try more `seconds`"
    except ProofError as error:
        progress.tried.append(f"then the checker objected: {error}")
        if checker.missing is None:
            advice = "Try a hypothesis or a hint that answers the checker's objection"
    goal, assumed = checker.missing or (progress.goal, progress.assumed)
    case = [written.get(x, x) for x in assumed if x not in (*unfolded.given, sympy.true)]
    stuck = _as_hint(statement, case, written.get(goal, goal))
    if of_mdps:
        advice = mdp.beyond_the_rules(progress.goal, statement.given) + advice
    tried = tuple(dict.fromkeys(progress.tried))
    return SearchResult(None, tried, f"The search stuck at {stuck}. {advice}.")


def _as_hint(statement: Statement, case: list[Boolean], fact: Boolean) -> str:
    """The missing fact as text for `hints`, for every value of an induction's index."""
    if fact == statement.then:
        return "the conclusion as a whole"
    case = [known for known in case if not known.has(ForAll)]
    fact = rebuilt(Implies, (rebuilt(And, case), fact)) if case else fact
    for index in sorted(free_symbols(fact) - set(statement.variables), key=str):
        fact = ForAll(index, fact)
    return f"`{Printer(*statement.given, statement.then, fact).text(fact)}`"


def _as_written(steps: Steps, written: Mapping[Boolean, Boolean]) -> Steps:
    """The steps, with the statement's own abbreviations back in the facts that are parts of it."""

    def named(step: Step) -> Step:
        match step:
            case Derive(fact):
                return Derive(written.get(fact, fact))
            case Suppose(case, fact, inner):
                inner = _as_written(inner, written)
                return Suppose(written.get(case, case), written.get(fact, fact), inner)
        return step

    return tuple(map(named, steps))


def _search(
    position: Position, goal: Boolean, hints: Sequence[Boolean | Step], progress: _Progress
) -> Steps | None:
    steps: Steps = ()
    for hint in hints:
        if isinstance(hint, Step):
            position.checker.run((hint,), position.scope)
            steps += (hint,)
            continue
        progress.goal = hint
        with position.supposing():
            found = _prove(position, unfold(hint), _Progress(hint))
        if found is not None and position.take((*found, Derive(hint))):
            steps += (*found, Derive(hint))
            position = replace(position, assumed=(*position.assumed, unfold(hint)))
        else:
            progress.tried.append(f"the hint {text(hint)}, which was not proved")
    found = _prove(position, goal, progress)
    if found is None:
        # If a term is the obstacle, the checker's own message names it.
        position.checker.formula(goal, position.scope)
        return None
    return steps + found


def _search_mdps(
    position: Position, goal: Boolean, hints: Sequence[Boolean | Step], progress: _Progress
) -> Steps | None:
    def scalar(position: Position, goal: Boolean) -> Steps | None:
        return _prove(position, goal, _Progress(goal))

    progress.tried.append(mdp.TRIED)
    formulas = sympy.Tuple(goal, *(hint for hint in hints if not isinstance(hint, Step)))
    steps, position = made_defined(position, formulas, partial(mdp.prove, scalar=scalar))
    for hint in hints:
        if isinstance(hint, Step):
            position.checker.run((step := hint,), position.scope)
        else:
            progress.goal = hint
            with position.supposing():
                found = mdp.prove(position, hint, scalar)
            if found is None:
                progress.tried.append(f"the hint {formula_text(hint)}, which was not proved")
                continue
            step = established(hint, found)
        steps, position = (*steps, step), position.knowing(*mdp.stated_by(step))
    progress.goal, position.checker.missing = goal, None
    if (found := mdp.prove(position, goal, scalar)) is None:
        position.checker.formula(goal, position.scope)  # If a term is the obstacle, this names it.
    return None if found is None else steps + found


def _everyday(position: Position, goal: Boolean) -> Steps | None:
    return close(position, goal, EVERYDAY)


def _advanced(position: Position, goal: Boolean) -> Steps | None:
    return close(position, goal, ADVANCED)


def _any_lemmas(position: Position, goal: Boolean) -> Steps | None:
    return close(position, goal, EVERYDAY + ADVANCED)


def _with_closed_forms(position: Position, goal: Boolean) -> Steps | None:
    sums, position = closed_forms(position, goal, _any_lemmas)
    steps = _any_lemmas(position, goal)
    return None if steps is None else sums + steps


def _derivatives(position: Position, goal: Boolean, depth: int) -> Steps | None:
    steps = _everyday(position, goal)
    if steps is None and depth > 0:
        return by_derivative(position, goal, partial(_derivatives, depth=depth - 1))
    return steps


def _prove(
    position: Position, goal: Boolean, progress: _Progress, *, split: int = 2
) -> Steps | None:
    outer = progress.goal, progress.assumed, progress.failed
    if not progress.failed:
        progress.goal, progress.assumed = goal, position.assumed
    endless, position = series_and_limits(position, goal, _with_closed_forms)
    sums, position = closed_forms(position, goal, _any_lemmas)
    deeper = partial(_prove, progress=progress, split=split)
    sequences = about_sequences(goal, *position.assumed)
    tactics: dict[str, Tactic] = {
        **({"induction on sequences and sums": by_sequences} if sequences else {}),
        "real arithmetic with the standard bounds": _everyday,
        "the conclusion's parts one by one": partial(by_parts, prove=deeper),
        "induction": partial(by_induction, finish=_everyday),
        **({"induction on sequences and sums": by_sequences} if goal.has(sympy.Sum) else {}),
        "logarithms and finer bounds on powers": _advanced,
        "derivatives": partial(by_derivative, finish=partial(_derivatives, depth=2)),
        "cases on the sign of a base": partial(_by_cases, progress=progress, split=split),
        "induction after the first few cases": partial(by_late_induction, finish=_everyday),
        "induction with logarithms": partial(by_induction, finish=_any_lemmas),
    }
    for name, tactic in tactics.items():
        progress.tried.append(name)
        steps = tactic(position, goal)
        if steps is not None:
            progress.goal, progress.assumed, progress.failed = outer
            return endless + sums + steps
    progress.failed = True
    return None


def _splits(position: Position, goal: Boolean) -> Iterator[Boolean]:
    terms = special_terms(sympy.Tuple(goal, *position.assumed))
    bases = [term.base for term in terms if term.is_Pow]
    conditions = [base > 0 for base in bases] + [
        a.args[0] >= 0 for a in sympy.ordered(goal.atoms(sympy.Abs))
    ]
    for condition in conditions:
        if not position.shows(condition) and not position.shows(~condition):
            yield condition


def _by_cases(position: Position, goal: Boolean, progress: _Progress, split: int) -> Steps | None:
    """`split` is how many more case splits may be nested."""
    condition = next(_splits(position, goal), None) if split else None
    if condition is None:
        return None
    prove = partial(_prove, progress=progress, split=split - 1)
    otherwise = supposed(position, ~condition, goal, prove)
    case = otherwise and supposed(position, condition, goal, prove)
    return None if otherwise is None or case is None else (case, otherwise)
