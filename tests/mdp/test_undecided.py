"""Three-valued answers against exact ones, and losses by brute force."""

import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
from typer.testing import CliRunner

import theory
from tests.mdp.small_models import anything, anywhere, policies, random_model
from theory.cli import app
from theory.mdp.model import Model, Transition
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import discounts_meeting
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Take
from theory.mdp.solvers import certified
from theory.questions.regions import Analysis

GRID = [Fraction(n, 24) for n in range(1, 24)]
HIGH = 1 - Fraction(1, 10**6)


def drawn(seed):
    model = replace(random_model(seed), time_limit=[None, 4][seed % 2])
    return anywhere(model) if seed % 5 == 0 else model


def wishes(model):
    steps, goal = model.time_limit, frozenset({2})
    return [
        Take("0", frozenset({0}), 0),
        Reach("2", goal, Fraction(1), steps),
        Reach("2", goal, Fraction(1, 3), steps),
        Reach("the end", None, Fraction(1), steps),
        Reach("the end", None, Fraction(3, 5), steps),
        Avoid("2", goal, steps),
    ]


def verdict_at(found, gamma):
    undecided = any(gamma in span for span in found.undecided)
    return None if undecided else any(gamma in span for span in found.met)


def certified_analysis(model):
    solved = certified.solve(model)
    return Analysis(model, solved.breakpoints, solved.intervals, method="certified")


def test_a_certified_verdict_is_the_exact_one_or_undecided():
    verdicts = Counter()
    for seed in range(10):
        model = drawn(seed)
        exact, bounded = theory.regions(model, high=HIGH, exact=True), certified.solve(model)
        gaps = [(point.lower + point.upper) / 2 for point in bounded.breakpoints]
        for wish in [*wishes(model), NearBest(Fraction(1, 10))]:
            truth, found = (discounts_meeting(each, [wish]) for each in (exact, bounded))
            assert verdict_at(found, (1 + HIGH) / 2) is None
            for gamma in [*GRID, *gaps]:
                verdict = verdict_at(found, gamma)
                assert verdict in (None, verdict_at(truth, gamma)), (seed, wish, gamma)
                verdicts[verdict] += 1
    assert min(verdicts[True], verdicts[False]) > verdicts[None] > 0


def test_loose_sets_are_judged_as_the_policies_within_them_are():
    for seed in range(30):
        model = drawn(seed)
        loose = anything(model)
        play = replace(Play.of(model), decided=False)
        singles = [tuple(frozenset({a} - {None}) for a in each) for each in policies(loose)]
        for wish in wishes(model)[1:]:
            verdict = wish.verdict(play)
            if verdict is not None:
                found = {wish.verdict(Play.of(model, single)) for single in singles}
                assert found == {verdict}, (seed, wish)
            assert bool(verdict) == wish.verdict(Play.of(model))


def worst_return(model, optimal, steps):
    """By backward induction, breaking each tie as badly as can be."""
    worth = [0] * len(model.states)
    for _ in range(steps):
        worth = [
            min(
                (
                    sum(p * (r + (0 if to is None else worth[to])) for p, to, r, _ in moves[a])
                    for a in actions
                ),
                default=0,
            )
            for moves, actions in zip(model.transitions, optimal, strict=True)
        ]
    return sum(chance * worth[state] for state, chance in model.start.items())


@pytest.mark.parametrize("shift", [0, -3])
def test_losses_agree_with_brute_force(shift):
    verdicts = Counter()
    for seed in range(40):
        model = random_model(seed)
        table = tuple(
            {a: tuple(o._replace(reward=o.reward + shift) for o in row) for a, row in m.items()}
            for m in model.transitions
        )
        solved = theory.regions(replace(model, transitions=table, time_limit=5))
        best = max(worst_return(solved.model, piece.optimal, 5) for piece in solved.pieces())
        for share in (Fraction(0), Fraction(1, 5)):
            answer = theory.when(solved, loses_at_most=share)
            assert not answer.undecided
            for gamma in GRID:
                earned = worst_return(solved.model, solved.optimal_at(gamma), 5)
                near = earned >= best - share * abs(best)
                assert any(gamma in span for span in answer.intervals) == near, (seed, gamma)
                verdicts[near] += 1
    assert min(verdicts[True], verdicts[False]) > 20


def now_or_later(now, later, *, again):
    """`later` comes after a step that pays nothing. With `again`, play then returns."""

    def step(to, reward):
        return (Transition(Fraction(1), to, Fraction(reward)),)

    back = 0 if again else None
    table = {0: step(back, now), 1: step(1, 0)}, {0: step(back, later)}
    return Model(("here", "there"), ("now", "later"), table, {0: Fraction(1)})


@pytest.mark.parametrize(
    ("model", "share", "first", "last"),
    [
        (now_or_later(19, 20, again=False), "5%", 0, 1),
        (now_or_later(19, 20, again=False), 0.049, Fraction(19, 20), 1),
        (now_or_later(-20, -21, again=False), "5%", 0, 1),
        (now_or_later(-20, -21, again=False), "4.9%", Fraction(20, 21), 1),
        (now_or_later(3, 8, again=True), "25%", 0, 1),
        (now_or_later(3, 8, again=True), "24%", Fraction(3, 5), 1),
    ],
)
def test_without_a_limit_the_return_is_the_total_or_per_step(model, share, first, last):
    (span,) = theory.when(model, loses_at_most=share).intervals
    assert (span.start, span.end, span.start_included) == (first, last, False)


def test_play_that_loses_for_ever_is_worse_than_any_total():
    def step(to, reward):
        return (Transition(Fraction(1), to, Fraction(reward)),)

    model = Model(("s",), ("stay", "go"), ({0: step(0, -1), 1: step(None, -4)},), {0: Fraction(1)})
    (span,) = theory.when(model, loses_at_most=1).intervals
    assert (span.start, span.end, span.start_included) == (Fraction(3, 4), 1, False)


def test_a_certified_answer_claims_no_more_than_it_knows():
    solved = certified_analysis(now_or_later(19, 20, again=False))
    asked = theory.when(solved, take="here:later")
    advice = theory.advise(solved, steps=2000, seeds=2)
    for answer in (solved, asked, advice):
        assert "exact" not in str(answer).lower()
        assert "Blackwell" not in str(answer)
        assert "loses at most" in str(answer)
        assert json.loads(answer.to_json())["method"] == "certified"
    assert "exact" not in solved.full_text().lower()
    assert solved.to_dict()["blackwell"] is None
    assert [Fraction(19, 20) in span for span in asked.undecided] == [True, False]
    assert theory.when(solved, take="here:later", gamma="0.95").gate.failures
    assert theory.regions(solved, exact=True).method == "exact"


def test_a_gate_on_a_large_model_solves_one_discount(monkeypatch):
    monkeypatch.setattr("theory.questions.when.suits_exact", lambda *_, **__: False)
    monkeypatch.setattr("theory.questions.regions.solve", lambda *_, **__: pytest.fail("solved"))
    model = now_or_later(19, 20, again=False)
    answers = [theory.when(model, take="here:later", gamma=gamma) for gamma in (0.95, 0.96)]
    assert list(map(bool, answers)) == [False, True]
    assert "(a tie)" in str(answers[0])
    assert answers[1].to_dict()["undecided"][0]["to"] == "1"


def test_a_gate_that_cannot_be_settled_is_undecided(monkeypatch):
    solved = certified_analysis(now_or_later(19, 20, again=False))
    monkeypatch.setattr("theory.mdp.rational.MAX_WORK", -1)
    at_tie = theory.when(solved, take="here:later", gamma="0.95")
    assert at_tie.gate.undecided
    assert "γ = 0.95 is undecided" in str(at_tie)
    assert theory.when(solved, take="here:later", gamma="0.96")

    monkeypatch.setattr("theory.questions.when.suits_exact", lambda *_, **__: False)
    command = ["when", "treasure:n=4,r_max=1845/256", "--take", "[0,0]:right", "--gamma", "0.8"]
    shown, document = (CliRunner().invoke(app, command + more) for more in ([], ["--json"]))
    assert (shown.exit_code, document.exit_code) == (3, 3)
    assert "within the limit" in shown.output
    assert "was solved" not in shown.output
    assert json.loads(document.stdout)["gate"]["undecided"]


def test_part_of_the_range_never_passes_for_the_whole():
    part = theory.regions(now_or_later(10, 20, again=False), high="0.3")
    beyond = theory.when(part, loses_at_most="5%", gamma="0.4")
    assert beyond.gate.failures
    assert "best return (20)" in str(beyond)
    assert not beyond.intervals
    assert theory.when(part, loses_at_most="5%", gamma="0.6").gate.passed
