"""`find_proof` tries tactics from cheap to costly. What it finds is for the checker to replay."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import sympy
from sympy import And, Expr, Implies, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.plain import formula_text
from theory.notation.substitution import put
from theory.proof import language
from theory.proof.knowledge import Z3_LOCK
from theory.proof.language import Derive, Lemma, ProofError, Statement, Step, Steps
from theory.proof.mdp_terms import Greedy, Sort, Terminal, Value, about_mdps, sort_of
from theory.proof.terms import ForAll, free_symbols, rebuilt, unfold
from theory.search.budget import Budget, OutOfTime
from theory.search.proofs import close, induction
from theory.search.proofs.mdp import facts, iteration
from theory.search.proofs.position import Draft, Position, Tactic, by_parts, established, first_of
from theory.search.proofs.series import evaluate_sums
from theory.search.proofs.terms import is_infinite, special_terms, subterms, used
from theory.syntax.printer import Printer

_OF_NUMBERS = "real arithmetic with the standard bounds, induction, derivatives and cases"
_OF_MDPS = "Bellman equations, averaged where a difference of values is largest"


@dataclass(frozen=True)
class SearchResult:
    """`lemma` is for the checker to judge. Without one, `tried` says what was done.

    `stuck` then names the goal that was left, and what the author might try.
    """

    lemma: Lemma | None
    tried: tuple[str, ...]
    stuck: str = ""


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
    checker, tried = Draft(budget), [_OF_MDPS if about_mdps(statement.then) else _OF_NUMBERS]
    citable = tuple(lemma for lemma in lemmas if lemma.statement.exists is None)
    advice = "Try a hint, such as an invariant or your next step on paper, or a lemma in `using`"
    try:
        with Z3_LOCK:
            scope, waiting = checker.open(statement)
            assumed = tuple(given for given in statement.given if given not in waiting)
            position = Position(checker, scope, assumed, citable, tuple(classics))
            steps = _search(position, Implies(And(*waiting), statement.then), hints, tried)
        if steps is not None:
            return SearchResult(Lemma(name, statement, dict(example), steps), tuple(tried))
    except OutOfTime:
        tried.append("then the time ran out")
        advice += ". If the proof needs no further idea, try more `seconds`"
    except ProofError as error:
        tried.append(f"then the checker objected: {error}")
        if checker.missing is None or checker.missing[0] == statement.then:
            advice = "Try a hypothesis or a hint that answers the checker's objection"
    stuck = _as_hint(statement, *(checker.missing or (statement.then, ())))
    advice = _beyond_the_rules(statement.then, *statement.given) + advice
    return SearchResult(None, tuple(tried), f"The search stuck at {stuck}. {advice}.")


def find_contradiction(statement: Statement, budget: Budget) -> Steps | None:
    """Steps after which z3 shows that no point meets the hypotheses. None shows nothing."""
    checker = Draft(budget)
    with Z3_LOCK, suppress(OutOfTime, ProofError):
        scope, waiting = checker.open(statement)
        assumed = tuple(given for given in statement.given if given not in waiting)
        return close.by_identities(Position(checker, scope, assumed), sympy.false)
    return None


def _as_hint(statement: Statement, fact: Boolean, supposed: tuple[Boolean, ...]) -> str:
    """The missing fact as text for `hints`, for every value of an induction's index."""
    if fact == statement.then:
        return "the conclusion as a whole"
    given = (*statement.given, *map(unfold, statement.given), sympy.true)
    case = [known for known in supposed if known not in given and not known.has(ForAll)]
    plain = [known for known in case if not special_terms(known)]
    # A power or a logarithm may be defined only under the plain conditions, so those come first.
    for conditions in ([known for known in case if known not in plain], plain):
        fact = rebuilt(Implies, (rebuilt(And, conditions), fact)) if conditions else fact
    for index in sorted(free_symbols(fact) - set(statement.variables), key=str):
        fact = ForAll(index, fact)
    return f"`{Printer(*statement.given, statement.then, fact).text(fact)}`"


def _search(
    position: Position, goal: Boolean, hints: Sequence[Boolean | Step], tried: list[str]
) -> Steps | None:
    formulas = sympy.Tuple(goal, *(hint for hint in hints if not isinstance(hint, Step)))
    steps, position = facts.made_defined(position, formulas, _prove)
    for hint in hints:
        if isinstance(hint, Step):
            position.checker.run((hint,), position.scope)
            steps, position = (*steps, hint), position.noting(*_stated_by(hint))
        elif (found := first_of(position, hint, _prove)) is None:
            tried.append(f"the hint {Printer(hint).text(hint)}, which was not proved")
        elif is_infinite(hint):  # That its series converge must stay known.
            position.checker.run(found := (*found, Derive(hint)), position.scope)
            steps, position = steps + found, position.noting(hint)
        else:
            steps, position = (*steps, established(hint, found)), position.knowing(hint)
    position.checker.missing = None
    if (found := _prove(position, goal)) is None:
        position.checker.formula(goal, position.scope)  # If a term is the obstacle, this names it.
    return None if found is None else steps + found


def _stated_by(step: Step) -> tuple[Boolean, ...]:
    """What a step adds, for the search to take cues from."""
    match step:
        case Derive(fact) | language.Suppose(sympy.true, fact) | language.Generalize(fact):
            return (fact,)
        case language.Suppose(assumption, fact):
            return (rebuilt(Implies, (assumption, fact)),)
        case language.Instance(general, at):
            return (put(general.args[1], {general.args[0]: sympy.S(at)}),)
        case language.Induction():
            return (put(step.fact, {step.variable: sympy.S(step.end)}),)
        case language.Use(Lemma()):
            return (used(step),)
    return (step.conclusion,) if hasattr(step, "conclusion") else ()


def _prove(position: Position, goal: Boolean, splits: int = 2) -> Steps | None:
    """Notes the goal as missing if it fails. `splits` is how many case splits may be nested."""
    steps, missing = None, position.checker.missing
    if any(map(about_mdps, (goal, *position.assumed))):
        steps = _about_mdps(position, goal)
    if steps is None and not about_mdps(goal):
        steps = _about_numbers(position, goal, splits)
    if steps is None:
        position.lacks(goal)
    else:
        position.checker.missing = missing
    return steps


def _about_numbers(position: Position, written: Boolean, splits: int) -> Steps | None:
    goal, assumed = unfold(written), tuple(map(unfold, position.assumed))
    first, position = evaluate_sums(replace(position, assumed=assumed), goal)
    rest = first_of(
        position,
        goal,
        close.by_bounds,
        # The parts are taken as written, so that the printed proof has the author's names.
        lambda inside, _: by_parts(inside, written, partial(_prove, splits=splits)),
        induction.by_estimates,
        induction.by_multiples,
        partial(induction.by_induction, finish=close.by_bounds),
        induction.by_recurrences,
        close.by_logarithms,
        induction.by_derivative,
        partial(_by_cases, splits=splits),
        induction.by_late_induction,
        partial(induction.by_induction, finish=close.by_logarithms),
    )
    return None if rest is None else first + rest


def _by_cases(position: Position, goal: Boolean, splits: int) -> Steps | None:
    """On the sign of a base."""
    signs = (term.base > 0 for term in special_terms(goal, *position.assumed) if term.is_Pow)
    for sign in signs if splits else ():
        if not position.shows(sign) and not position.shows(~sign):
            cases = rebuilt(And, [rebuilt(Implies, (case, goal)) for case in (sign, ~sign)])
            prove = partial(by_parts, prove=partial(_prove, splits=splits - 1))
            return by_parts(position, cases, prove)
    return None


def _about_mdps(position: Position, goal: Boolean) -> Steps | None:
    is_nonlinear = bool(_beyond_the_rules(goal))
    tactics: list[Tactic] = [_by_limits]
    if isinstance(goal, And):  # In an induction, each part may need the others.
        tactics.append(iteration.by_induction)
    tactics.append(partial(by_parts, prove=_prove))
    if isinstance(goal, ForAll):
        return first_of(position, goal, *tactics)
    tactics.append(facts.by_expansion)
    if is_nonlinear:  # That is beyond the rules, but not beyond arithmetic at one pair.
        tactics.append(close.by_bounds)
    if iteration.counters(goal):  # Induction is likelier than a long search.
        tactics += [iteration.by_horizon, partial(iteration.one_step, levels=1)]
        ways: list[Tactic] = [iteration.by_induction, iteration.one_step, iteration.by_invariant]
        # But the loss of a greedy policy need not fall from one step to the next.
        is_greedy = any(value.args[-1].has(Greedy) for value in unfold(goal).atoms(Value))
        tactics += ways[::-1] if is_greedy else ways
    else:
        tactics += [partial(facts.by_facts, nonlinear=is_nonlinear)]
        tactics += [partial(iteration.one_step, levels=None)]
    return first_of(position, goal, *tactics)


def _by_limits(position: Position, goal: Boolean) -> Steps | None:
    """Finds each limit along a run or a mixture, and then proves the goal with its value."""
    limits = [part for part in subterms(goal) if isinstance(part, sympy.Limit)]
    found = (iteration.limit(position, x, goal) or facts.mixture_limit(position, x) for x in limits)
    steps = tuple(step for step in found if step is not None)
    if not steps:
        return None
    plain = goal.xreplace({step.limit: step.like for step in steps})
    rest = () if position.shows(plain) else _prove(position, plain)
    return None if rest is None else steps + rest


def _beyond_the_rules(*formulas: Boolean) -> str:
    """A sentence on the first term that a mean does not pass through, if there is one."""
    functions = (Sort.STATES, Sort.PAIRS)
    for part in subterms(sympy.Tuple(*formulas)):
        varying = [x for x in part.args if isinstance(x, Expr) and sort_of(x) in functions]
        if part.is_Mul and sum(not x.has(Terminal) for x in varying) > 1:
            return f"The rules do not reach inside {formula_text(part)}, a product of functions. "
        if varying and (part.is_Pow or isinstance(part, sympy.exp | sympy.log)):
            return f"The rules do not reach inside {formula_text(part)}, which is not linear. "
    return ""
