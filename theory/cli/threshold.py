"""`farsighted threshold`."""

from typing import Annotated

import typer

from theory.cli.common import JsonOption, print_json, progress, stdout


def threshold(
    n: Annotated[str, typer.Argument(metavar="N", help="Steps before the treasure, 1 to 1e18.")],
    r_max: Annotated[
        str, typer.Argument(metavar="R_MAX", help="The treasure, such as 20, 1845/256 or 5e.")
    ],
    digits: Annotated[int, typer.Option(metavar="D", help="Significant digits of γ₀.")] = 30,
    as_json: JsonOption = False,
) -> None:
    """Find the discount γ₀ above which a treasure is worth the wait."""
    from theory.report.threshold import threshold_json, threshold_text
    from theory.treasure.threshold import threshold as find_threshold

    with progress("Solving"):
        result = find_threshold(n, r_max, digits=digits)
    if as_json:
        print_json(threshold_json(result))
    else:
        # A number broken across lines could not be copied.
        stdout.print(threshold_text(result), soft_wrap=True)
