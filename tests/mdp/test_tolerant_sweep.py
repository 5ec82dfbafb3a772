"""Regions to a precision against plain policy iteration; their certificates and refinement."""

import json
from dataclasses import replace
from fractions import Fraction as F
from functools import cache
from itertools import count

import numpy as np
import pytest
from typer.testing import CliRunner

import theory
from tests.mdp import large_models
from theory.cli import app
from theory.mdp.certificates.files import write_certificate
from theory.mdp.floats import linear
from theory.mdp.floats.graph import reachable_table, towards
from theory.mdp.solvers import method

MODELS = {
    "sparse": lambda: large_models.sparse(500),
    "sparse that ends": lambda: large_models.sparse(500, ends=True),
    "layers": lambda: large_models.layers(300),
    "dense": lambda: large_models.dense(60),
    "lake": lambda: large_models.lake(14),
    "queue": lambda: large_models.queue(120),
    "inventory": lambda: large_models.inventory(150),
}


@pytest.fixture(autouse=True)
def never_exact(monkeypatch):
    monkeypatch.setattr(method, "MAX_SIZE", 0)


@cache
def solved(name, precision=None):
    return theory.regions(MODELS[name](), precision=precision)


def extreme_values(table, allowed, gamma, sign):
    """The values and Q of the best policy among some pairs, or of the worst if `sign` is −1."""
    chances, size = table.chances.toarray(), len(table)
    live = np.unique(table.state[allowed])
    q, values, policy = table.reward, np.zeros(size), None
    while True:
        order = np.lexsort((np.where(allowed, -sign * q, np.inf), table.state))
        best = order[table.first_pair[live]]
        if policy is not None:
            best = np.where(sign * (q[best] - q[policy]) > 1e-13 * abs(q[policy]), best, policy)
            if (best == policy).all():
                return values, q
        policy = best
        matrix = np.eye(len(live)) - gamma * chances[policy][:, live]
        values[live] = np.linalg.solve(matrix, table.reward[policy])
        q = table.reward + gamma * chances @ values


@pytest.mark.parametrize("name", MODELS)
def test_the_sets_and_the_loss_hold_by_plain_policy_iteration(name):
    found = solved(name)
    table, intervals = found.model.sparse, found.intervals
    assert (found.method, found.precision) == ("certified", F(1, 1000))
    undecided = [interval for interval in intervals if not interval.decided]
    for interval in [*undecided[1 :: len(undecided) // 4 + 1], intervals[-1]]:
        sets = interval.optimal
        allowed = np.array([a in sets[s] for s, a in zip(table.state, table.action, strict=True)])
        live = np.array([bool(actions) for actions in sets])[table.state]
        for gamma in (float(interval.start.lower), float(interval.end.lower)):
            best, q = extreme_values(table, live, gamma, 1)
            worst, _ = extreme_values(table, allowed, gamma, -1)
            assert (q < best[table.state])[live & ~allowed].all()
            assert (best - worst).max() <= interval.loss + 1e-9 * abs(best).max()
            assert interval.loss <= abs(best).max() / 1000


def test_those_models_need_every_method():
    methods = {reachable_table(solved(name).model).method for name in MODELS}
    assert methods == {"dense", "sparse", "iterative"}


@pytest.mark.parametrize("name", ["sparse", "layers", "lake", "inventory"])
def test_nearly_every_state_is_decided(name):
    found, decided = solved(name), 0
    twin, table = found.model.sparse.twin, found.model.sparse
    for gamma in range(105, 1000, 10):
        sets = found.optimal_at(F(gamma, 1000))
        classes = [{twin[table.pair(s, a)] for a in sets[s]} for s in range(len(sets)) if sets[s]]
        decided += np.mean([len(choices) == 1 for choices in classes]) / 90
    assert decided >= 0.99


@pytest.mark.parametrize("name", MODELS)
def test_the_certificate_is_confirmed(name, tmp_path):
    write_certificate(solved(name), tmp_path / "regions.json")
    assert theory.recheck(solved(name), tmp_path / "regions.json").reason is None


@pytest.mark.deep
def test_the_certificate_is_confirmed_where_switches_pile_up(tmp_path, monkeypatch):
    factored, splu = count(), linear.splu
    monkeypatch.setattr(linear, "splu", lambda *a, **k: (next(factored), splu(*a, **k))[1])
    found = theory.regions(large_models.queue(2000))
    by_the_sweep = next(factored)
    write_certificate(found, tmp_path / "regions.json")
    assert theory.recheck(found, tmp_path / "regions.json").reason is None
    assert next(factored) - by_the_sweep < 1.5 * by_the_sweep


def understate_the_loss(document, place):
    document["intervals"][place]["loss"] = str(F(document["intervals"][place]["loss"]) / 100)


def keep_the_sets_before(document, place):
    document["intervals"][place]["changes"] = {}


def empty_a_point_of_its_optimal_action(document, place):
    state, actions = next(iter(document["intervals"][0]["changes"].items()))
    document["gaps"][0]["changes"] = {state: [min({"0", "1", "2"} - set(actions))]}


@pytest.mark.parametrize(
    "mutate", [understate_the_loss, keep_the_sets_before, empty_a_point_of_its_optimal_action]
)
def test_a_false_certificate_is_shown_false(mutate, tmp_path):
    found, path = solved("sparse", "0.01"), tmp_path / "regions.json"
    write_certificate(found, path)
    document = json.loads(path.read_text())
    mutate(document, len(found.intervals) // 4)
    path.write_text(json.dumps(document))
    result = theory.recheck(found, path)
    assert (result.valid, result.unconfirmed) == (False, False)


def ends(spans):
    return [float(end.lower) for span in spans for end in (span.start, span.end)]


def switching(name):
    """A requirement that holds at first, and not for ever."""
    first, last = (solved(name).optimal_at(F(gamma)) for gamma in ("0.2", "0.99"))
    state = next(s for s, own in enumerate(first) if len(own) == 1 and not own & last[s])
    return {"take": f"{state}:{min(first[state])}"}


@pytest.mark.deep
@pytest.mark.parametrize(
    ("name", "time_limit", "wanted"),
    [
        ("sparse", None, switching),
        ("layers", 25, {"loses_at_most": "0.5%"}),
        ("layers", None, {"loses_at_most": "1%"}),
        ("layers", None, {"reach": "295", "at_least": 0.17}),
    ],
)
def test_refined_answers_are_as_sharp_as_those_from_every_switch(name, time_limit, wanted):
    wanted = wanted(name) if callable(wanted) else wanted
    rough, fine = (theory.when(solved(name, e), time_limit=time_limit, **wanted) for e in (None, 0))
    assert any(1e-3 < end < 0.999 for end in ends(fine.intervals))
    assert ends(rough.intervals) == pytest.approx(ends(fine.intervals), abs=1e-8)
    widths = [sum(np.diff(ends(answer.undecided))[::2]) for answer in (rough, fine)]
    assert widths[0] <= widths[1] + 1e-7
    assert not all(interval.resolved for interval in rough.regions.intervals)


def test_refined_regions_have_a_certificate_too(tmp_path):
    refined = theory.when(solved("sparse", "0.1"), **switching("sparse")).regions
    assert any(gap.kind == "switch" for gap in refined.breakpoints)
    write_certificate(refined, tmp_path / "regions.json")
    assert theory.recheck(refined, tmp_path / "regions.json").reason is None


def test_ctrl_c_while_refining_keeps_the_rough_answer():
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        theory.when(solved("sparse"), progress=stop, **switching("sparse"))
    assert stopped.value.answer.intervals
    assert not stopped.value.answer.to_dict()["complete"]


def test_regions_are_solved_again_only_for_a_finer_precision():
    found = solved("dense")
    assert theory.regions(found, precision=0.01) is found
    assert theory.regions(found, precision=0).precision == 0
    assert theory.regions(replace(found, gamma=F(1, 2))).precision == found.precision


def test_the_command_resolves_every_switch_for_all(tmp_path):
    large_models.sparse(12).to_csv(tmp_path / "model.csv")

    def run(*words):
        return CliRunner().invoke(app, ["regions", str(tmp_path / "model.csv"), *words])

    assert "at most 1% of the largest optimal value" in run("--precision", "0.01").stdout
    assert "in which actions may switch" in run().stdout
    gaps = json.loads(run("--all", "--json").stdout)["breakpoints"]
    assert {gap["kind"] for gap in gaps} == {"switch"}
    for bad in ("-1", "0.5", "fine"):
        refused = run("--precision", bad)
        assert (refused.exit_code, "--precision" in refused.stderr) == (2, True)


def random_moves(size):
    draw = np.random.default_rng(6)
    return draw.integers(size, size=(size, 2, 3)), draw.integers(100, size=(size, 2))


@pytest.mark.parametrize("gamma", [0.99, 0.999, 0.999999])
def test_the_iteration_converges_where_play_heads_for_a_rare_end(gamma):
    onward, _ = random_moves(1000)
    model = large_models.model_of(onward, [0.5, 0.3, 0.2], -1, ends=9)
    table = reachable_table(model)
    equations = table.equations(towards(table, table.ends), gamma)
    exact = np.linalg.solve(np.eye(table.size) - gamma * equations.chances, np.ones(table.size))
    assert equations.solve(np.ones(table.size), 1e-10) == pytest.approx(exact, rel=1e-6)
    assert equations.method == "iterative"


@pytest.mark.parametrize("change", ["an offset", "a pit"])
def test_large_values_do_not_hide_ordinary_differences(change, tmp_path):
    onward, rewards = random_moves(1000)
    if change == "a pit":
        onward[9], rewards[9] = 9, -(10**6)
    else:
        rewards += 10**9
    found = theory.regions(large_models.model_of(onward, [0.5, 0.3, 0.2], rewards), high="0.9")
    assert np.mean([len(actions) > 1 for actions in found.optimal_at(F("0.7"))]) < 0.02
    write_certificate(found, tmp_path / "regions.json")
    assert theory.recheck(found, tmp_path / "regions.json").reason is None
