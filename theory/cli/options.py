"""The options of the commands on models and papers. Each gives the Python keyword of its name."""

import ast
import os
import re
from collections.abc import Callable, Mapping
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from theory.cli import common
from theory.errors import InputError
from theory.files import check_replaceable
from theory.formats.environment.source import split
from theory.studies.study import Preset

Command = Callable[..., Any]


def option(
    usage: str, help: str, kind: Any = str, *, group: str | None = None, keyword: str = ""
) -> Parameter:
    """`usage` is such as "--gamma G", or "--ends" for a flag. `group` is a heading in the help."""
    flag, _, metavar = usage.partition(" ")
    declared = common.option(flag, metavar or None, help, group)
    kind = kind if metavar else bool
    annotation = Annotated[kind | None, declared]
    name = keyword or flag.removeprefix("--").replace("-", "_")
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def required(option: Parameter) -> Parameter:
    return option.replace(default=Parameter.empty)


def taking(*options: Parameter) -> Callable[[Command], Command]:
    """Adds options to a command's arguments. Only those that are given are passed, as keywords."""

    def extended(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> Any:
            return command(**{name: value for name, value in values.items() if value is not None})

        arguments = signature(command).parameters.values()
        own = [argument for argument in arguments if argument.kind < Parameter.KEYWORD_ONLY]
        # Typer reads the signature, unless an annotation overrides it.
        vars(run)["__signature__"], run.__annotations__ = Signature([*own, *options]), {}
        return run

    return extended


model, method, behaviour, learner = (
    partial(option, group=group) for group in ("Model", "Method", "Behaviour", "Learner")
)
for_episodes = partial(option, group="Learner, for --episodes")

STUDIES_STORE = Path("farsighted-studies.sqlite")
SOURCE = (
    model("--kw NAME=VALUE", "An option of the environment. May repeat.", list[str]),
    model(
        "--state-from FILE.py:NAME",
        "A function that gives the environment's state. Default: the observation.",
        keyword="state",
    ),
    model("--start S", "Begin every episode in this state."),
    model("--layout NAME", "The arrays' axes: pymdptoolbox (A,S,S) or quantecon (S,A,S)."),
    model("--minimize", "The model holds costs, not rewards."),
    model("--sample STEPS", "Estimate the model from real play of the environment."),
    model("--seed S", "The seed of --sample. Default: 0.", int),
    model("--log", "Estimate the model from a table of observed steps."),
)
MODEL = (*SOURCE, model("--time-limit T", "Cut episodes short after T steps, or `none`."))
METHOD = (
    method("--exact", "Solve exactly, however long that takes."),
    method("--from A", "Consider only the discounts above A.", keyword="low"),
    method("--to B", "Consider only the discounts below B.", keyword="high"),
    method("--precision E", "The share that certified regions may lose: 0.001 by default."),
)
BEHAVIOUR = (
    behaviour("--take S:A", "A is the only optimal action in state S.", list[str]),
    behaviour("--reach S", "Play gets to this state or group.", list[str]),
    behaviour("--avoid S", "Play never gets to this state or group.", list[str]),
    behaviour("--ends", "The episode ends, and not by a time-out."),
    behaviour("--at-least P", "The chance for --reach and --ends. Default: 1."),
    behaviour("--within T", "The steps for --reach, --avoid and --ends. Default: the time limit."),
    behaviour("--loses-at-most F", "The return is within F (5% or 0.05) of the best at any γ."),
)
THREADS = learner("--threads N", "Default: one for each core.", int)
LEARNER = (
    learner("--steps T", "Each run's budget in steps."),
    learner("--episodes E", "Each run's budget in episodes."),
    learner("--alpha A", "The learning rate, or a schedule. Default: 0.01; advise tunes it."),
    learner("--epsilon E", "How often to explore, or a schedule. Default: 0.5; advise tunes it."),
    learner("--ties random|first", "Which of several best actions to take. Default: random."),
    learner("--exploring-starts", "Open episodes with a random state and action."),
    learner("--initial-q Q", "Every action's value at first. Default: 0; advise tunes it.", float),
    THREADS,
)
SCHEDULER = learner("--scheduler ADDRESS", "Run on this Dask scheduler.")
PLOT = option("--plot FILE", "Draw the result: PNG, SVG or PDF.", Path)
CSV = option("--csv FILE", "Write one row for each run.", Path)
JSON = option("--json", "Print one JSON document.", keyword="as_json")

# The options of one command each.
SOLVE = (
    required(option("--gamma G", "The discount, from 0 to 1: 0.99 or 99/100.")),
    option("--policy FILE", "Judge this policy: a table, .npy or .npz.", Path),
    option("--q FILE", "Judge this Q-table, or what `learn --save` wrote.", Path),
    option("--loses-at-most F", "Exit with 1 unless within F (5% or 0.05) of the best return."),
    option("--all", "List every state, with Q*."),
)
REGIONS = (
    option("--gamma G", "Mark this discount in table and plot."),
    option("--certificate FILE", "Write a certificate for `recheck`.", Path),
    option("--all", "List every break point and what changes there."),
)
WHEN = (
    option("--gamma G", "Exit with 1 if this discount fails, or 3 if undecided."),
    option(
        "--bonus TARGET",
        "Find what to add to a reward so that --gamma works: that of each arrival in S, each use "
        "of S:A or *:A, or every 'step'. Exit with 1 if nothing does.",
    ),
)
ADVISE = (
    option("--gamma G[,G...]", "Race these discounts or schedules instead.", list[str]),
    option("--tolerance F", "The share of the best return that play may lose. Default: 0.05."),
    option("--store FILE", "Keep finished pieces, to resume from.", Path),
    learner("--seeds N", "Race the seeds 0 to N − 1. Default: 24."),
    SCHEDULER,
)
LEARN = (
    required(option("--gamma G[,G...]", "Discounts, or schedules: 0.1..0.99@200000.", list[str])),
    option("--save FILE.npz", "Save Q, visits and curves.", Path),
    required(learner("--seeds N", "Train with the seeds 0 to N − 1.")),
)
THRESHOLD = (
    option("--digits D", "Significant digits of γ₀. Default: 30.", int),
    option("--episodes", "Estimate the episodes that Q-learning needs."),
    for_episodes("--gamma G", "The learner's discount. Default: the recommended."),
    for_episodes("--alpha A", "Its step size. Default: 0.01."),
    for_episodes("--epsilon E", "Its chance of exploring. Default: 0.5."),
)
STUDY = (
    option("--recorded", "Show the results in the package, and train nothing."),
    option("--record DIR", "Write each study's results to DIR/NAME.json.", Path),
    learner("--preset NAME", "The size: full, reduced (the default) or smoke.", Preset),
    learner("--store FILE", f"Keeps finished pieces. Default: {STUDIES_STORE}.", Path),
    SCHEDULER,
    THREADS,
)

_WORDS = {"true": True, "false": False, "none": None}
_OUTPUTS = ("store", "certificate", "save", "csv", "plot")
# How an earlier output of `--csv` and of `--certificate` begins.
_RUNS = re.compile(rb"\A\xef\xbb\xbf.*\bseed\b")
_CERTIFICATE = re.compile(rb"farsighted-certifi(cate|ed-regions)")


def parse_kw(pairs: list[str] | None) -> dict[str, object]:
    """Each VALUE is a number, a ratio, True, False, None, text, or a tuple or list of those."""
    kw: dict[str, object] = {}
    for pair in pairs or ():
        name, _, text = (part.strip() for part in pair.partition("="))
        if not name.isidentifier() or not text:
            raise InputError(f"--kw takes NAME=VALUE, not {pair!r}")
        if name in kw:
            raise InputError(f"--kw {name} is given twice")
        try:
            kw[name] = _literal(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
            if text[0] in "([{":
                raise InputError(f"--kw {name}: cannot read {text!r} as plain values") from None
            kw[name] = text
    return kw


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Name(id=word):  # The shell strips the quotes from desc=["SF","HG"].
            return _WORDS.get(word.lower(), word)
        case ast.List(elts=items):
            return [_literal(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_literal(item) for item in items)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return ast.literal_eval(left) / ast.literal_eval(right)
    return ast.literal_eval(node)


def check_outputs(given: Mapping[str, Any], model: str | None = None) -> None:
    """Fail before long work, not after it, if a file that is `given` cannot be written."""
    file = None if model is None else (split(model) or [Path(model)])[0]
    taken = {} if file is None else {file.resolve(): "the model"}
    for name, path in ((name, given[name]) for name in _OUTPUTS if name in given):
        if os.path.isdir(path) or not os.access(f"{path.parent}/", os.W_OK | os.X_OK):  # noqa: PTH112
            raise InputError(
                f"cannot write {path}: it is a folder, or in no folder that is writable"
            )
        if path.resolve() in taken:
            raise InputError(f"cannot write {path}: it is {taken[path.resolve()]}")
        taken[path.resolve()] = f"the {name} too"
    if path := given.get("csv"):
        check_replaceable(path, "a table of runs", lambda file: _RUNS.search(file.read(1024)))
    if path := given.get("certificate"):
        check_replaceable(path, "a certificate", lambda file: _CERTIFICATE.search(file.read(1024)))
    if path := given.get("plot"):
        from theory.display.plots import figure_format

        figure_format(path)
