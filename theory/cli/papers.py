"""The commands that go with the papers: Lin, Xing and Liu's threshold, and Wan's experiments."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import theory
from theory.cli import options
from theory.cli.common import print_json, progress, stdout
from theory.cli.options import JSON, learner, option, taking
from theory.display.document import Columns
from theory.display.text import as_rich
from theory.errors import InputError
from theory.files import make_folder
from theory.studies.study import Preset, write_record
from theory.sweeps import write_csv

DEFAULT_STORE = Path("farsighted-studies.sqlite")
_for_episodes = partial(option, group="Learner, for --episodes")


@taking(
    option("--digits D", "Significant digits of γ₀. Default: 30.", int),
    option("--episodes", "Estimate the episodes that Q-learning needs."),
    JSON,
    _for_episodes("--gamma G", "The learner's discount. Default: the recommended."),
    _for_episodes("--alpha A", "Its step size. Default: 0.01."),
    _for_episodes("--epsilon E", "Its chance of exploring. Default: 0.5."),
)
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


@taking(
    option("--recorded", "Show the results in the package, and train nothing."),
    option("--record DIR", "Write each study's results to DIR/NAME.json.", Path),
    *(options.PLOT, options.CSV, JSON),
    learner(
        "--preset full|reduced|smoke", "The post's size, two cores' (default), a trial.", Preset
    ),
    learner("--store FILE", f"Keeps finished pieces. Default: {DEFAULT_STORE}.", Path),
    *(options.SCHEDULER, options.THREADS),
)
def study(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="The studies. None lists them.")
    ] = None,
    *,
    as_json: bool = False,
    **given: Any,
) -> None:
    """Run the post's experiments with deep learners, or show their recorded results."""
    from theory.studies import registry, results
    from theory.studies.exhibits import studies_parts

    if not (names or "recorded" in given):
        if given:
            raise InputError(f"name a study, or add --recorded: {', '.join(registry.STUDIES)}")
        return _list(as_json)
    names, preset = list(dict.fromkeys(names or registry.STUDIES)), given.get("preset", "reduced")
    total = sum(len(registry.find(name).presets.get(preset, ())) for name in names)
    if "recorded" not in given:
        given.setdefault("store", DEFAULT_STORE)
    options.check_outputs(given)
    folder, csv, plot = (given.pop(name, None) for name in ("record", "csv", "plot"))
    if folder:
        make_folder(folder)
    found, done = [], count(1)
    with progress("Reading" if "recorded" in given else "Training") as report:
        settings = {"recorded": False, "preset": preset} | given
        for result in results.studies(
            names, progress=lambda: report(None, next(done) / total), **settings
        ):
            found.append(result)
            if folder:
                write_record(result.record, folder / f"{result.record.study}.json")
    if csv:
        write_csv(csv, [row for result in found for row in result.rows()])
    if plot:
        from theory.display.plots import save_figure
        from theory.studies.plot import draw_studies

        save_figure(draw_studies(found), plot)
    if as_json:
        print_json({"studies": [result.to_dict() for result in found]})
    else:
        stdout.print(as_rich(studies_parts(found)))


def _list(as_json: bool) -> None:
    from theory.studies.registry import STUDIES

    known = STUDIES.values()
    if as_json:
        listed = [{"study": s.name, "extra": s.extra, "question": s.question} for s in known]
        print_json({"studies": listed})
    else:
        rows = [((study.name, study.extra), [study.question]) for study in known]
        advice = "Name a study to run it. With --recorded, its results are shown without training."
        stdout.print(as_rich([Columns(("Study", "Extra", "Question"), rows), "", advice]))
