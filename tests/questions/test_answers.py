"""The answers to questions about a model, as a Python user meets them."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import theory
from theory.cli import app
from theory.mdp.certificates.files import write_certificate
from theory.seeds import good_from, median_rank, sign_test

LOOP = "treasure-loop:n=4,r_max=20"
ASKED = {
    "regions": {},
    "when": {"reach": 4, "gamma": 0.5},
    "learn": {"gamma": 0.9, "seeds": 2, "steps": 50_000},
    "advise": {"gamma": "0.7,0.9", "seeds": 2, "steps": 100_000},
}


def command(question, model, *more, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return CliRunner().invoke(app, [question, model, *flags, *more])


@pytest.fixture(scope="module")
def solved():
    return theory.regions(LOOP)


@pytest.mark.parametrize("question", ASKED)
def test_an_answer_shows_what_the_command_prints(question, solved, monkeypatch, tmp_path):
    printed = command(question, LOOP, **ASKED[question]).stdout
    document = command(question, LOOP, "--json", **ASKED[question]).stdout
    monkeypatch.setattr("theory.questions.regions.solve", lambda *_, **__: pytest.fail("solved"))
    answer = getattr(theory, question)(solved, **ASKED[question])
    # Advice on a model that Python holds ends with a call, in place of a command line.
    shown, printed = (text.partition("To train with")[0] for text in (str(answer), printed))
    assert shown.split() == printed.split()
    assert json.loads(answer.to_json()) | {"command": 0} == json.loads(document) | {"command": 0}
    assert len(repr(answer)) < 120
    assert ("<table" in answer._repr_html_()) == (question != "when")
    if question != "when":
        assert answer.plot(tmp_path / "plot.svg")._repr_png_()[0].startswith(b"\x89PNG")
        assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_a_recheck_shows_itself(solved, tmp_path):
    write_certificate(solved, tmp_path / "c.json")
    result = theory.recheck(solved, tmp_path / "c.json")
    assert f"{result}\n" == command("recheck", LOOP, str(tmp_path / "c.json")).stdout
    expected = {"valid": True, "unconfirmed": False, "method": "exact"}
    assert result.to_dict() == expected | {"reason": None, "literal": False}


@pytest.mark.parametrize("change", [{"start": "[2,0]"}, {"minimize": True}, {"time_limit": 3}])
def test_a_solution_is_not_carried_over_to_another_model(change):
    name = "treasure:n=4,r_max=20"
    again = theory.regions(theory.regions(name), **change)
    assert again.to_dict() == theory.regions(name, **change).to_dict()


@pytest.mark.parametrize("question", ["regions", "when", "learn"])
def test_a_users_names_stay_text_in_html(question, solved):
    model = replace(solved.model, actions=("<script>a", "<script>b"))
    html = getattr(theory, question)(model, **ASKED[question])._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


@pytest.mark.parametrize("question", ASKED)
def test_an_unknown_keyword_is_refused_by_name(question):
    with pytest.raises(theory.InputError, match="`time_limt`: did you mean `time_limit`"):
        getattr(theory, question)(LOOP, time_limt=5, **ASKED[question])


@pytest.mark.parametrize(
    ("question", "name", "value"),
    [
        ("when", "at_least", 2),
        ("learn", "ties", "x"),
        ("learn", "initial_q", 1e308),
        ("advise", "ties", "x"),
        ("advise", "alpha", 0),
        ("advise", "tolerance", 2),
    ],
)
def test_an_error_names_the_argument_or_the_flag(question, name, value):
    options = ASKED[question] | {name: value}
    with pytest.raises(theory.InputError, match=f"^`{name}` must"):
        getattr(theory, question)(LOOP, **options)
    result = command(question, LOOP, **options)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: --{name.replace('_', '-')} must")


def test_a_greedy_loop_is_said_to_go_on_for_ever(solved):
    assert "(right ×5) for ever" in str(theory.learn(solved, **ASKED["learn"]))


def test_a_range_of_seeds_gives_those_seeds_runs(solved):
    def runs(seeds):
        advice = theory.advise(solved, gamma=0.9, steps=100_000, seeds=seeds)
        return advice.candidates[0].steps_to_policy.runs

    assert runs(range(2, 4)) == runs(4)[2:] != runs(2)


def test_the_statistics_of_seeds_agree_with_scipy():
    for count in range(1, 50):
        interval = stats.quantile_test(np.arange(count)).confidence_interval(0.95)
        rank = median_rank(count, 0.05)
        np.testing.assert_equal(tuple(interval), (rank - 1, count - rank) if rank else [np.nan] * 2)
        expected = stats.binomtest(count // 3, count, alternative="greater").pvalue
        assert sign_test(count // 3, count) == pytest.approx(expected)
    assert good_from(np.array([[1, 0, 1], [1, 1, 1], [1, 1, 0]], bool)).tolist() == [2, 0, 3]


@pytest.mark.parametrize(
    ("question", "asked"),
    [
        ("regions", {}),
        ("when", {"ends": True, "gamma": 0.99}),
        ("when", {"ends": True, "gamma": 0.99, "bonus": "G"}),
        ("solve", {"gamma": 0.9, "policy": lambda state: "right"}),
    ],
)
def test_an_answer_that_was_read_can_go_to_another_process(question, asked):
    answer = getattr(theory, question)("example:reward-hacking", **asked)
    shown = str(answer), answer.to_json()
    copy = pickle.loads(pickle.dumps(answer))
    assert (str(copy), copy.to_json()) == shown


def test_every_share_may_be_a_percentage(solved):
    assert theory.when(solved, reach=4, at_least="90%").requirements[0].at_least * 10 == 9
    advice = theory.advise(
        "example:forest", tolerance="25%", gamma=0.9, alpha=0.1, seeds=2, steps=10, threads=1
    )
    assert advice.goal.near_best.share == 0.25


def test_the_solution_of_a_sparse_model_can_be_pickled():
    ring = {s: {a: [(0.5, (s + a) % 150, s % 7), (0.5, 0, 0)] for a in (1, 2)} for s in range(150)}
    solution = theory.solve(ring, 0.9, start=0)
    shown = solution.to_json()
    assert pickle.loads(pickle.dumps(solution)).to_json() == shown
