"""Claims as pytest tests, and pytest's `--examples`, `--seed` and `--fresh`.

The options load only where they are named, so they clash with nothing. Name them by
`pytest -p theory.verification.pytest_plugin`, or in a conftest's `pytest_plugins`.
`claim_tests` may import this module before pytest does, hence PYTEST_DONT_REWRITE.
"""

import os
import shlex
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from theory.errors import InputError
from theory.run_options import RunOptions, current, run_options

if TYPE_CHECKING:
    from theory.claims.claim import Claim
    from theory.verification.targets import Target


def claim_tests(
    *targets: "Target", seconds: float | None = None, fresh: bool = False
) -> Callable[["Claim", pytest.FixtureRequest], None]:
    """One test for each claim, marked `theory`. Bind the result to a name that starts with `test`.

    Targets, `seconds` and `fresh` are those of `verify`. A relative path starts from the calling
    file's folder. The selected claims are decided in parallel, and each test waits for its own.
    """
    from theory.claims.document import surprise_text  # These import SymPy.
    from theory.claims.run import Result, run_claim, side_by_side
    from theory.verification.targets import collect

    caller = sys._getframe(1).f_globals.get("__file__")
    try:
        claims = collect(*targets, folder=Path(caller).parent if caller else Path())
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None

    # A plugin could declare the marker, but it would import `theory` into every pytest run in
    # the environment, and break projects that have a module of that name.
    if config := getattr(pytest.mark, "_config", None):
        config.addinivalue_line("markers", "theory: one claim")

    coming = pytest.StashKey[Generator[Result, None, None]]()
    results: dict[Claim, Result] = {}

    @pytest.mark.theory
    @pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.id)
    def test_claim(claim: "Claim", request: pytest.FixtureRequest) -> None:
        stash = request.session.stash
        if coming not in stash:
            stash[coming] = side_by_side(_selected(request))
            request.session.addfinalizer(stash[coming].close)
        with run_options(seconds=seconds, fresh=fresh):
            while claim not in results and (found := next(stash[coming], None)) is not None:
                results[found.claim] = found
            result = results.pop(claim) if claim in results else run_claim(claim)
        current().read.update(result.verdict.drawn_with().items())
        if not result.as_expected:
            pytest.fail(surprise_text(result), pytrace=False)

    return test_claim


def _selected(request: pytest.FixtureRequest) -> list[Any]:
    """This test function's claims in this run."""
    if hasattr(request.config, "workerinput"):  # xdist shares out the tests itself.
        return []
    tests = (item for item in request.session.items if isinstance(item, pytest.Function))
    return [test.callspec.params["claim"] for test in tests if test.function is request.function]


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("farsighted").addoption
    add("--examples", type=int, dest="theory_examples", metavar="N", help="cases for each claim")
    add("--seed", type=int, dest="theory_seed", metavar="S", help="for the claims that sample")
    add("--fresh", action="store_true", dest="theory_fresh", help="replay nothing that is stored")


def _asked(config: pytest.Config) -> dict[str, Any]:
    return {name: config.getoption(f"--{name}") for name in ("examples", "seed", "fresh")}


def pytest_configure(config: pytest.Config) -> None:
    try:
        RunOptions(**_asked(config))
    except InputError as error:
        raise pytest.UsageError("--" + str(error).replace("`", "")) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    with run_options(**_asked(item.config)) as used:
        try:
            return (yield)
        finally:
            # A test's properties also reach the JUnit file, and come back from xdist's workers.
            item.user_properties += sorted(used.read)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (seed := dict(item.user_properties).get("seed")) is not None:
        test = f"{os.path.relpath(item.path)}::{item.nodeid.partition('::')[2]}"
        command = shlex.join(["pytest", "-p", __name__, test, f"--seed={seed}"])
        if examples := _asked(item.config)["examples"]:
            command += f" --examples={examples}"
        report.sections.append(("Replay in pytest", command))
    return report


def pytest_terminal_summary(
    terminalreporter: "pytest.TerminalReporter", config: pytest.Config
) -> None:
    reports = (report for group in terminalreporter.stats.values() for report in group)
    read = {name for report in reports for name, _ in getattr(report, "user_properties", ())}
    for note in RunOptions(**_asked(config)).idle_notes(read):
        terminalreporter.write_line(note, yellow=True)
