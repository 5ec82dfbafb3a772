"""The commands that ask about a model, and those of the papers. Each imports its own work."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import theory
from theory.cli import options
from theory.cli.common import ExitStatus, print_json, progress, show, stderr, stdout
from theory.cli.options import BEHAVIOUR, CSV, JSON, LEARNER, METHOD, MODEL, PLOT, Command
from theory.display.document import Columns
from theory.display.text import Coloured
from theory.errors import InputError
from theory.files import make_folder
from theory.studies.study import write_record
from theory.sweeps import write_csv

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

        return options.taking(JSON, *taken)(run)

    return command


@_question(*options.SOLVE, PLOT, *MODEL)
def solve(model: Source, *, report: Report, all: bool = False, **given: Any) -> object:
    """Find what optimal play does at one discount, or judge your own policy beside it."""
    return theory.solve(model, **given)


@_question(*options.REGIONS, PLOT, *METHOD, *MODEL)
def regions(model: Source, *, report: Report, **given: Any) -> object:
    """Find how a model's optimal play depends on the discount."""
    from theory.mdp.certificates.files import write_certificate

    if given.pop("all", False):
        given.setdefault("precision", 0)
    path = given.pop("certificate", None)
    result = theory.regions(model, progress=lambda g: report(f"Up to γ = {g:.8g}", g), **given)
    if path:
        write_certificate(result, path)
    return result


@_question(*options.SOURCE)
def recheck(model: Source, path: Certificate, *, report: Report, **given: Any) -> object:
    """Check a certificate of discount regions, without the solver."""
    return theory.recheck(model, path, progress=lambda n, of: report("Rechecking", n / of), **given)


@_question(*options.WHEN, *BEHAVIOUR, *METHOD, *MODEL)
def when(model: Source, *, report: Report, **given: Any) -> object:
    """Find the discounts at which every optimal policy behaves as wanted."""
    if "bonus" in given:
        return theory.when(model, progress=lambda x: report(f"Up to x = {x:.6g}"), **given)
    return theory.when(model, progress=lambda g: report(f"Up to γ = {g:.8g}", g), **given)


@_question(*options.ADVISE, CSV, PLOT, *BEHAVIOUR, *LEARNER, *METHOD, *MODEL)
def advise(model: Source, *, report: Report, **given: Any) -> object:
    """Recommend a discount that is proved to work, with the settings that learn it soonest."""
    from theory.questions.figures import Labels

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


@_question(*options.LEARN, PLOT, *LEARNER, *MODEL)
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


@options.taking(*options.THRESHOLD, JSON)
def threshold(
    n: Annotated[str, typer.Argument(metavar="N", help="Steps before the treasure, 1 to 1e18.")],
    r_max: Annotated[str, typer.Argument(metavar="R_MAX", help="The treasure: 20, 1845/256, 5e.")],
    *,
    digits: int = 30,
    episodes: bool = False,
    as_json: bool = False,
    **given: Any,
) -> None:
    """Find the discount γ₀ above which a treasure is worth the wait."""
    if given and not episodes:
        raise InputError(f"--{next(iter(given))} sets the learner for --episodes: add that too")
    with progress("Solving"):
        result = theory.threshold(n, r_max, digits=digits)
        document, text = result.to_dict(), str(result)
        if episodes:
            estimate = theory.learning_time(n, r_max, **given)
            document["learning_time"] = estimate.to_dict()
            text += f"\n\n{estimate}"
    if as_json:
        print_json(document)
    else:
        stdout.print(text, soft_wrap=True)  # A number broken across lines could not be copied.


@options.taking(*options.STUDY, PLOT, CSV, JSON)
def study(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="The studies. None lists them.")
    ] = None,
    *,
    as_json: bool = False,
    **given: Any,
) -> None:
    """Run the post's experiments with deep learners, or show their recorded results."""
    from theory.studies import results
    from theory.studies.results import studies_parts

    if not (names or "recorded" in given):
        if given:
            raise InputError(f"name a study, or add --recorded: {', '.join(results.STUDIES)}")
        return _list(as_json)
    names, preset = list(dict.fromkeys(names or results.STUDIES)), given.get("preset", "reduced")
    total = sum(len(results.find(name).presets.get(preset, ())) for name in names)
    if "recorded" not in given:
        given.setdefault("store", options.STUDIES_STORE)
    options.check_outputs(given)
    folder, csv, plot = (given.pop(name, None) for name in ("record", "csv", "plot"))
    if folder:
        make_folder(folder)
    found, done = [], count(1)
    with progress("Reading" if "recorded" in given else "Training") as report:
        given["progress"] = lambda: report(None, next(done) / total)
        for name in names:
            found.append(theory.study(name, **given))
            if folder:
                write_record(found[-1].record, folder / f"{name}.json")
    if csv:
        write_csv(csv, [row for result in found for row in result.rows()])
    if plot:
        from theory.display.plots import saved
        from theory.studies.plot import draw_studies

        saved(draw_studies(found), plot)
    if as_json:
        print_json({"studies": [result.to_dict() for result in found]})
    else:
        stdout.print(Coloured(studies_parts(found)))


def _list(as_json: bool) -> None:
    from theory.studies.results import STUDIES

    known = STUDIES.values()
    if as_json:
        listed = [{"study": s.name, "extra": s.extra, "question": s.question} for s in known]
        print_json({"studies": listed})
    else:
        rows = [((study.name, study.extra), [study.question]) for study in known]
        advice = "Name a study to run it. With --recorded, its results are shown without training."
        stdout.print(Coloured([Columns(("Study", "Extra", "Question"), rows), "", advice]))
