"""The commands that ask about a model. Each imports its work when it runs."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

import theory
from theory.cli import options
from theory.cli.common import ExitStatus, progress, show, stderr
from theory.cli.options import BEHAVIOUR, LEARNER, METHOD, MODEL, PLOT, Command, option, required
from theory.errors import InputError

Report = Callable[..., None]
Source = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="treasure:n=4,r_max=20, treasure-loop:n=4,r_max=20, gym:ID, FILE.py:NAME, "
        "MODULE:NAME, example:NAME, or a .csv, .xlsx, .grid or .npz file.",
    ),
]
Certificate = Annotated[Path, typer.Argument(metavar="FILE", help="A certificate from `regions`.")]

_STATUSES = {True: ExitStatus.OK, False: ExitStatus.FAILED, None: ExitStatus.UNDECIDED}


def _question(*taken: Parameter) -> Callable[[Command], Command]:
    """Makes a command of a function that returns an answer, and tells `report` of its progress.

    The command shows the answer, or after Ctrl-C what is certain, and exits by its verdict.
    """

    def command(ask: Command) -> Command:
        @wraps(ask)
        def run(model: str, as_json: bool = False, **given: Any) -> ExitStatus:
            from theory.questions.regions import Stopped

            options.check_outputs(given, model)
            plot, given["kw"] = given.pop("plot", None), options.parse_kw(given.get("kw"))
            try:
                with progress("Solving") as report:
                    result = ask(model, report=report, **given)
            except Stopped as stopped:
                show(stopped.answer, as_json=as_json)
                raise
            try:
                if plot is not None:
                    result.plot(plot)
            finally:
                show(result, as_json=as_json, everything="all" in given)
            return _STATUSES[result.verdict]

        return options.taking(options.JSON, *taken)(run)

    return command


@_question(
    required(option("--gamma G", "The discount, from 0 to 1: 0.99 or 99/100.")),
    option("--policy FILE", "Judge this policy: a table, .npy or .npz.", Path),
    option("--q FILE", "Judge this Q-table, or what `learn --save` wrote.", Path),
    option("--loses-at-most F", "Exit with 1 unless within F (5% or 0.05) of the best return."),
    option("--all", "List every state, with Q*."),
    *(PLOT, *MODEL),
)
def solve(model: Source, *, report: Report, all: bool = False, **given: Any) -> object:
    """Find what optimal play does at one discount, or judge your own policy beside it."""
    return theory.solve(model, **given)


@_question(
    option("--gamma G", "Mark this discount in table and plot."),
    option("--certificate FILE", "Write a certificate for `recheck`.", Path),
    option("--all", "List every break point and what changes there."),
    *(PLOT, *METHOD, *MODEL),
)
def regions(model: Source, *, report: Report, **given: Any) -> object:
    """Find how a model's optimal play depends on the discount."""
    from theory.mdp.certificates.files import NO_CERTIFICATE, write_certificate

    if given.pop("all", False):
        given.setdefault("precision", 0)
    path = given.pop("certificate", None)
    result = theory.regions(model, progress=lambda g: report(f"Up to γ = {g:.8g}", g), **given)
    if path:
        if result.model.counts is not None:
            raise InputError(NO_CERTIFICATE)
        write_certificate(result, path)
    return result


@_question(*options.SOURCE)
def recheck(model: Source, path: Certificate, *, report: Report, **given: Any) -> object:
    """Check a certificate of discount regions, without the solver."""
    return theory.recheck(model, path, progress=lambda n, of: report("Rechecking", n / of), **given)


@_question(
    option("--gamma G", "Exit with 1 if this discount fails, or 3 if undecided."),
    option(
        "--bonus TARGET",
        "Find what to add to a reward so that --gamma works: that of each arrival in S, each use "
        "of S:A or *:A, or every 'step'. Exit with 1 if nothing does.",
    ),
    *(*BEHAVIOUR, *METHOD, *MODEL),
)
def when(model: Source, *, report: Report, **given: Any) -> object:
    """Find the discounts at which every optimal policy behaves as wanted."""
    if "bonus" in given:
        return theory.when(model, progress=lambda x: report(f"Up to x = {x:.6g}"), **given)
    return theory.when(model, progress=lambda g: report(f"Up to γ = {g:.8g}", g), **given)


@_question(
    option("--gamma G[,G...]", "Race these discounts or schedules instead.", list[str]),
    option("--tolerance F", "The share of the best return that play may lose. Default: 0.05."),
    option("--store FILE", "Keep finished pieces, to resume from.", Path),
    *(options.CSV, PLOT, *BEHAVIOUR, options.SEEDS, *LEARNER, options.SCHEDULER, *METHOD, *MODEL),
)
def advise(model: Source, *, report: Report, **given: Any) -> object:
    """Recommend a discount that is proved to work, with the settings that learn it soonest."""
    from theory.questions.figures import Labels
    from theory.sweeps import write_csv

    def show_set(proved: theory.Advice) -> None:
        stderr.print(f"Proved to work: {Labels(proved.regions).spans(proved.goal.spans, 3)}")

    csv, gamma = given.pop("csv", None), ",".join(given.pop("gamma", ())) or None
    advice = theory.advise(model, gamma=gamma, progress=report, before_race=show_set, **given)
    if not advice.candidates:
        for path in filter(None, (csv, given.get("store"))):
            stderr.print(f"No race was held, so nothing is written to {path}.", soft_wrap=True)
    elif csv is not None:
        write_csv(csv, advice.rows())
    return advice


@_question(
    required(option("--gamma G[,G...]", "Discounts, or schedules: 0.1..0.99@200000.", list[str])),
    option("--save FILE.npz", "Save Q, visits and curves.", Path),
    *(PLOT, required(options.SEEDS), *LEARNER, *MODEL),
)
def learn(model: Source, *, report: Report, **given: Any) -> object:
    """Train tabular Q-learning on a model, for many discounts and seeds."""
    from theory.questions.learn import check_save_name

    if path := given.pop("save", None):
        check_save_name(path)
    given["gamma"] = ",".join(given["gamma"])
    result = theory.learn(model, progress=lambda n, of: report("Learning", n / of), **given)
    if path:
        result.save(path)
    return result
