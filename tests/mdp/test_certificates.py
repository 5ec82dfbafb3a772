"""The stored model has switches at 1/4, 1/2 and √(1/3), a touch at 3/4, and a lasting tie."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from flint import fmpq, fmpz_poly
from typer.testing import CliRunner

from theory import InputError, load_model, recheck
from theory.cli import app
from theory.mdp.certificates.exact_checker.roots import compare, roots
from theory.mdp.certificates.files import MAX_BYTES, model_digest, write_certificate
from theory.mdp.solvers.exact import solve

MODEL = Path(__file__).parents[1] / "data" / "streams.csv"
STORED = MODEL.with_name("streams-v1.json")
HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "certificate.json"


def run(*arguments):
    return CliRunner().invoke(app, ["recheck", *map(str, arguments)])


def certified(rows, path, **options):
    source = path.with_name("model.csv")
    source.write_text(HEADER + "\n".join(rows.split()))
    model = load_model(source, **options)
    write_certificate(solve(model), path)
    assert recheck(model, path).reason is None
    return model, json.loads(path.read_text())


def reason(model, document, path):
    path.write_text(json.dumps(document))
    result = recheck(model, path)
    assert not result
    return result.reason


def test_a_stored_version_1_certificate_keeps_opening():
    steps = []
    result = recheck(MODEL, STORED, progress=lambda *step: steps.append(step))
    assert result.valid
    assert [p.kind for p in result.certificate.breakpoints] == ["switch"] * 3 + ["touch"]
    assert steps == [(done, 5) for done in range(6)]


def test_row_order_and_separator_do_not_matter(tmp_path):
    header, *rows = MODEL.read_text().replace(",", ";").splitlines()
    (tmp_path / "other.csv").write_text("\n".join([header, *reversed(rows)]))
    assert recheck(tmp_path / "other.csv", STORED).valid


def test_another_model_is_rejected(tmp_path):
    (tmp_path / "other.csv").write_text(MODEL.read_text().replace(",24", ",24.001"))
    assert "another model" in recheck(tmp_path / "other.csv", STORED).reason
    assert "another model" in recheck(MODEL, STORED, start="fork").reason


def test_a_borrowed_digest_does_not_help(path):
    source = path.with_name("other.csv")
    source.write_text(MODEL.read_text().replace(",24", ",24.001"))
    document = json.loads(STORED.read_text()) | {"model": model_digest(load_model(source))}
    assert "break point 4 is not in" in reason(source, document, path)


def point(index, **fields):
    return lambda document: document["breakpoints"][index].update(fields)


def interval(index, **sets):
    return lambda document: document["intervals"][index].update(sets)


def drop(index):
    def edit(document):
        del document["breakpoints"][index], document["intervals"][index + 1]
        document["blackwell"] = {k: document["breakpoints"][-1][k] for k in ("lower", "upper")}

    return edit


def invent(document):
    touch = {"lower": "1/10", "upper": "1/10", "kind": "touch", "on_path": True}
    document["breakpoints"].insert(0, touch | {"changes": {"fork": ["split", "lump"]}})
    document["intervals"].insert(1, {})


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (point(0, lower="1/5", upper="1/5"), "no action changes there"),
        (point(0, lower="1/3", upper="1/3"), "it is near 0.25"),
        (point(0, lower="1/5", upper="1/3"), "at most 1e-9"),
        (point(0, lower="1/4", upper="1/2"), "disjoint"),
        (point(2, lower="0", upper="0"), "ascending"),
        (drop(0), "it is near 0.25"),
        (drop(2), "it is near 0.57735"),
        (drop(3), "near 0.75 is missing"),
        (invent, "no action changes there"),
        (interval(0, fork=["lump"]), "'split' in state 'fork' beats"),
        (interval(4, root=["now"]), "break point 4 is a switch"),
        (interval(3, root=["now"], fork=["lump"]), "beats"),
        (interval(0, prize=["go"]), "omits the tied action 'same'"),
        (interval(0, fork=["split", "lump"]), "false tie"),
        (interval(0, fork=[]), "no play can choose"),
        (interval(0, fork=["try"]), "no play can choose"),
        (interval(0, end=["go"]), "no play can choose"),
        (lambda d: d["intervals"][0].pop("wait"), "no action for state 'wait'"),
        (lambda d: d["intervals"].pop(), "5 intervals, not 4"),
        (point(0, changes={}), "is also optimal"),
        (point(0, changes={"fork": ["split", "lump"], "side": ["stay", "try"]}), "not optimal"),
        (point(0, kind="touch"), "is a switch"),
        (point(3, kind="switch"), "is a touch"),
        (point(1, on_path=False), "is on the path"),
        (lambda d: d.update(blackwell={"lower": "1/2", "upper": "1/2"}), "Blackwell"),
    ],
)
def test_a_false_statement_is_named(edit, expected, path):
    document = json.loads(STORED.read_text())
    edit(document)
    assert expected in reason(MODEL, document, path)


def test_a_point_off_the_path_cannot_be_called_on_it(path):
    rows = "s,good,end,1,9 s,bad,u,1,0 u,now,end,1,1 u,later,v,1,0 v,go,end,1,2"
    model, document = certified(rows, path, start="s")
    document["breakpoints"][0]["on_path"] = True
    assert "off the path" in reason(model, document, path)


def test_two_roots_in_one_enclosure_are_not_one_break_point(path):
    rows = "a,now,end,1,1 a,later,x,1,0 x,go,y,1,0 y,go,end,1,2 b,later,x,1,0 b,now,end,1,"
    _, same = certified(rows + "1", path)
    model, apart = certified(rows + f"{10**40 + 1}/{10**40}", path)
    assert (len(same["breakpoints"]), len(apart["breakpoints"])) == (1, 2)
    both = {"lower": apart["breakpoints"][0]["lower"], "upper": apart["breakpoints"][1]["upper"]}
    same["breakpoints"][0].update(both)
    same.update(model=apart["model"], blackwell=both)
    assert "'later' in state 'b' is not optimal" in reason(model, same, path)


def test_a_break_point_next_to_one_cannot_be_dropped(path):
    model, document = certified(f"s,quit,end,1,{10**25} s,stay,s,1,1", path)
    document.update(breakpoints=[], blackwell={"lower": "0", "upper": "0"})
    del document["intervals"][1]
    assert "is missing" in reason(model, document, path)


def test_roots_are_found_once_whatever_their_multiplicity():
    square = fmpz_poly([-1, 0, 2])
    (root,) = roots(square**2 * fmpz_poly([1, 1]), fmpq(0), fmpq(1))
    (same,) = roots(square * fmpz_poly([5, 1]), fmpq(1, 2), fmpq(1))
    (larger,) = roots(square * 10**60 - 1, fmpq(0), fmpq(1))
    assert (compare(root, same), compare(root, larger), compare(larger, same)) == (0, -1, 1)


def test_an_enclosure_of_thousands_of_digits_is_judged(path):
    document = json.loads(STORED.read_text())
    near = str(Fraction(1, 4) + Fraction(1, 10**3900))
    document["breakpoints"][0].update(lower=near, upper=near)
    assert "near 0.25" in reason(MODEL, document, path)


def test_regions_cut_at_an_irrational_point_get_no_certificate(path):
    regions = solve(load_model(MODEL))
    short = replace(regions, breakpoints=regions.breakpoints[:2], intervals=regions.intervals[:3])
    with pytest.raises(InputError, match="stop short"):
        write_certificate(short, path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        ("1/4", "3/4", None),
        ("1/3", "7/10", None),
        ("1/4", f"{3 * 10**30 + 1}/{4 * 10**30}", "near 0.75 is missing"),
        (f"{10**30 - 1}/{4 * 10**30}", "3/4", "beats"),
        ("1/2", "3/4", "break point 1 is not in"),
        ("1/4", "1/2", "break point 1 is outside"),
        ("1/4", "1/4", "range is empty"),
        ("1/4", "2", "beyond 1"),
    ],
)
def test_a_range_is_open_and_is_checked_to_its_ends(lower, upper, expected, path):
    write_certificate(solve(load_model(MODEL), low=Fraction(1, 4), high=Fraction(3, 4)), path)
    headline = recheck(MODEL, path).headline()
    assert "exactly 2 break points" in headline
    assert "(0.25, 0.75)" in headline
    document = json.loads(path.read_text()) | {"range": {"lower": lower, "upper": upper}}
    path.write_text(json.dumps(document))
    found = recheck(MODEL, path).reason
    assert expected in found if expected else found is None


def test_the_command_exits_with_its_verdict():
    valid, invalid = run(MODEL, STORED), run(MODEL, STORED, "--start", "fork", "--json")
    assert (valid.exit_code, invalid.exit_code) == (0, 1)
    assert "4 break points" in valid.output
    assert json.loads(invalid.stdout)["valid"] is False


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b'"version": 1', b'"version": 3', "upgrade"),
        (b'"version": 1', b'"version": 2', "has `range`"),
        (b'"version": 1', b'"version": true', "Expected `int`"),
        (b'"version": 1', b'"version": 1' + b"0" * 5000, "digits"),
        (b'"version": 1', b'"version": 1, "version": 1', "twice"),
        (b'"version": 1', b'"version": 1, "proved": "more"', "unknown field"),
        (b'"version": 1', b'"version": ' + b"[" * 100_000, "deeply"),
        (b"farsighted-certificate", b"other", "lacks"),
        (b'"lower": "', b'"lower": "1e999999999', "not a fraction"),
        (b'"lower": "', b'"lower": "' + b"9" * 5000, "not a fraction"),
        (b"true", b"1", "Expected `bool`"),
        (b"fork", b"\xff", "not JSON"),
        (b"]}", b"", "not JSON"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_malformed_file_is_bad_input(old, new, expected, path):
    path.write_bytes(STORED.read_bytes().replace(old, new, 1))
    result = run(MODEL, path)
    assert result.exit_code == 2
    assert expected in result.output


def test_a_missing_or_huge_file_is_bad_input(path):
    assert run(MODEL, path).exit_code == run(MODEL, path.parent).exit_code == 2
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "larger than" in run(MODEL, path).output
