"""Exit status 1 means only that a claim or a behaviour fails, and nothing ends in a traceback."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from rich.table import Table
from rich.text import Text
from typer.testing import CliRunner

from theory.cli import app, common
from theory.errors import InputError, MachineError
from theory.files import atomic_write, write_bytes

TITLE = "\x1b]0;title\x07\x9b2J"
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def farsighted(line, *, environment=None, **streams):
    return subprocess.run(
        [sys.executable, "-m", "theory.cli", *line.split()],
        env=os.environ | {"PYTHONUNBUFFERED": ""} | (environment or {}),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 4, "out of memory"),
        (MachineError("a worker died"), 4, "a worker died"),
        (OSError(errno.EMFILE, "Too many open files"), 4, "Too many open files"),
        (KeyError("oops"), 4, "KeyError: 'oops'"),
        (RecursionError(), 4, "crashed at " + __file__),
        (EOFError(), 4, "EOFError"),
        (SystemExit(0), 4, "SystemExit"),
        (SystemExit(1), 4, "SystemExit"),
    ],
)
def test_what_a_command_raises_becomes_a_status(error, status, message, monkeypatch):
    def trusted_base():
        raise error

    monkeypatch.setattr("theory.notation.trust.trusted_base", trusted_base)
    result = CliRunner().invoke(app, ["axioms"])
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("line", ["threshold 4 20", "threshold 4 20 --json", "-h", "when -h"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = farsighted(line, stdout=pipe)
    assert (done.returncode, done.stderr) == (141, b"")


@needs_dev_full
@pytest.mark.parametrize("line", ["threshold 4 20 --json", "--version", "--help", "when --help"])
def test_output_to_a_full_disk(line):
    with Path("/dev/full").open("w") as full:
        done = farsighted(line, stdout=full)
    assert (done.returncode, done.stderr) == (4, b"Error: [Errno 28] No space left on device\n")


@needs_dev_full
def test_an_error_that_cannot_be_shown_keeps_its_status():
    with Path("/dev/full").open("w") as full:
        assert farsighted("--no-such-option", stderr=full).returncode == 2


def test_a_closed_output_discards():
    done = farsighted("threshold 4 20 --json", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "encoding", ["ascii", *(pytest.param(x, marks=pytest.mark.deep) for x in ("cp1252", "latin-1"))]
)
def test_any_encoding_can_be_written(encoding):
    environment = {"PYTHONIOENCODING": encoding}
    done = farsighted("threshold 4 20", environment=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"gamma" in done.stdout
    assert farsighted("when --help", environment=environment).returncode == 0
    done = farsighted("axioms λ₀≥猫", environment=environment)
    assert done.returncode == 2
    assert rb"lambda0>=\u732b" in done.stderr


def test_a_terminal_gets_our_styles_and_none_of_the_users_codes(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    console = common._PlainConsole(stderr=False)
    console.file = io.StringIO()
    table = Table(box=None, show_header=False)
    table.add_row(TITLE)
    console.print(TITLE, Text(TITLE, style="bold"), table)
    shown = console.file.getvalue()
    assert shown.count(r"\x1b]0;title\x9b2J") == 3
    assert shown.count("\x1b") == shown.count("\x1b[1m") + shown.count("\x1b[0m") == 2


@pytest.mark.parametrize("line", ["axioms {}", "axioms --{}", "regions {}.csv"])
def test_errors_do_not_pass_on_escape_codes(line):
    result = CliRunner().invoke(app, line.format(TITLE).split())
    assert result.exit_code == 2
    assert "title" in result.stderr
    assert not {"\x1b", "\x07", "\x9b"} & set(result.stderr)


def test_ctrl_c_while_a_file_is_opened_leaves_no_draft(tmp_path, monkeypatch):
    def interrupted_open(path, mode):
        path.touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", interrupted_open)
        with pytest.raises(KeyboardInterrupt):
            write_bytes(tmp_path / "out", b"new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), MachineError),
        (OSError(errno.EACCES, "Permission denied"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, error, raised):
    def write_half():
        with atomic_write(tmp_path / "out") as file:
            file.write(b"half")
            raise error

    (tmp_path / "out").write_bytes(b"old")
    with pytest.raises(raised):
        write_half()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_pipe_or_a_link_is_written_through_and_not_replaced(tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_bytes(pipe, b"new")
        assert reader.read() == b"new"
    link.symlink_to(tmp_path / "target")
    write_bytes(link, b"new")
    assert (link.is_symlink(), (tmp_path / "target").read_bytes()) == (True, b"new")
