"""`farsighted when`."""

from typing import Annotated

import typer

from theory.cli import options
from theory.cli.common import ExitStatus, JsonOption, print_json, stdout
from theory.cli.regions import solving

TakeOption = Annotated[
    list[str] | None,
    typer.Option("--take", metavar="S:A", help="A is the only optimal action in state S."),
]
ReachOption = Annotated[
    list[str] | None, typer.Option("--reach", metavar="S", help="Play gets to this state or group.")
]
AtLeastOption = Annotated[
    str | None, typer.Option("--at-least", metavar="P", help="The chance for --reach. Default: 1.")
]
AvoidOption = Annotated[
    list[str] | None,
    typer.Option("--avoid", metavar="S", help="Play never gets to this state or group."),
]
EndsOption = Annotated[bool, typer.Option("--ends", help="The episode ends with chance 1.")]
WithinOption = Annotated[
    str | None,
    typer.Option("--within", metavar="T", help="Judge --reach, --avoid and --ends on T steps."),
]
GammaOption = Annotated[
    str | None, typer.Option("--gamma", metavar="G", help="Exit with 1 unless this discount works.")
]


def when(
    model: options.ModelArgument,
    take: TakeOption = None,
    reach: ReachOption = None,
    at_least: AtLeastOption = None,
    avoid: AvoidOption = None,
    ends: EndsOption = False,
    within: WithinOption = None,
    gamma: GammaOption = None,
    kw: options.KwOption = None,
    start: options.StartOption = None,
    time_limit: options.TimeLimitOption = None,
    layout: options.LayoutOption = None,
    minimize: options.MinimizeOption = False,
    as_json: JsonOption = False,
) -> ExitStatus:
    """Find exactly the discounts at which every optimal policy behaves as wanted."""
    from theory import questions
    from theory.report.when import when_json, when_text

    def show(result: questions.When) -> None:
        if as_json:
            print_json(when_json(result))
        else:
            stdout.print(when_text(result, model), soft_wrap=True)

    try:
        with solving() as report:
            result = questions.when(
                model,
                take=take or (),
                reach=reach or (),
                at_least=at_least,
                avoid=avoid or (),
                ends=ends,
                within=within,
                gamma=gamma,
                kw=options.parse_kw(kw),
                start=start,
                time_limit=time_limit,
                layout=layout,
                minimize=minimize,
                progress=report,
            )
    except questions.WhenInterrupted as stopped:
        show(stopped.answer)
        raise
    show(result)
    return ExitStatus.OK if result.gate is None or result.gate.passed else ExitStatus.FAILED
