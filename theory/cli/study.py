"""`farsighted study`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from theory.cli import options
from theory.cli.common import JsonOption, print_json, progress, stdout
from theory.errors import InputError

if TYPE_CHECKING:
    from theory.studies.record import Record
    from theory.studies.study import Preset


class Size(StrEnum):
    FULL = "full"
    REDUCED = "reduced"
    SMOKE = "smoke"


DEFAULT_STORE = Path("farsighted-studies.sqlite")

Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="The studies to run.")]
SizeOption = Annotated[
    Size, typer.Option("--preset", help="The post's size, one for two cores, or a quick trial.")
]
StoreOption = Annotated[
    Path, typer.Option("--store", metavar="FILE", help="Keeps finished pieces, to resume from.")
]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="DIR", help="Write each study's results to DIR/NAME.json."),
]


def study(
    names: Names,
    size: SizeOption = Size.REDUCED,
    store: StoreOption = DEFAULT_STORE,
    scheduler: options.SchedulerOption = None,
    threads: options.ThreadsOption = None,
    record_folder: RecordOption = None,
    csv: options.CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run experiments with deep learners. A run that was stopped resumes."""
    from theory.studies.record import write_record
    from theory.studies.registry import find
    from theory.studies.runner import run_studies
    from theory.sweeps import write_csv

    studies = [find(name) for name in dict.fromkeys(names)]
    preset: Preset = size.value
    options.check_outputs(store=store, csv=csv)
    if record_folder:
        _make_folder(record_folder)

    records = []
    total = sum(len(chosen.presets.get(preset, ())) for chosen in studies)
    with progress("Training", total=total) as advance:
        for record in run_studies(
            studies,
            preset=preset,
            store=store,
            threads=threads,
            scheduler=scheduler,
            progress=advance,
        ):
            records.append(record)
            if record_folder:
                write_record(record, record_folder / f"{record.study}.json")
    if csv:
        write_csv(csv, [row for record in records for row in _rows(record)])
    if as_json:
        print_json({"studies": [_as_json(record) for record in records]})
    else:
        for chosen, record in zip(studies, records, strict=True):
            _show(chosen.question, record)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error


def _rows(record: "Record") -> list[dict[str, str | float]]:
    return [
        {
            "study": record.study,
            "preset": record.preset,
            "arm": result.arm,
            "seed": result.seed,
            "steps": result.steps,
            "score": result.score,
            **result.extras,
        }
        for result in record.results
    ]


def _as_json(record: "Record") -> dict[str, object]:
    from theory.studies.record import as_json
    from theory.studies.statistics import summarise

    return {**as_json(record), "arms": [asdict(arm) for arm in summarise(record.results)]}


def _show(question: str, record: "Record") -> None:
    from rich.table import Table

    from theory.studies.statistics import CONFIDENCE, summarise

    table = Table("Arm", box=None, pad_edge=False)
    for heading in ("Seeds", "Interquartile mean", f"{CONFIDENCE:.0%} bootstrap interval"):
        table.add_column(heading, justify="right")
    arms = summarise(record.results)
    for arm in arms:
        interval = "none" if arm.low is None else f"{arm.low:.1f} to {arm.high:.1f}"
        table.add_row(arm.arm, str(arm.seeds), f"{arm.iqm:.1f}", interval)
    stdout.print(f"{record.study} ({record.preset}): {question}")
    stdout.print(table)
    if any(1 < arm.seeds < 10 for arm in arms):
        stdout.print("With fewer than 10 seeds, a bootstrap interval is too narrow.")
    stdout.print()
