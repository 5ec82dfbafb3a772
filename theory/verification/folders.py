"""Writes pages or a Coq project into a folder that may hold other files, and harms none of those.

A record of digests tells our earlier output from anything that the user made or edited.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from theory.claims.run import Verification, run_claims
from theory.coq.result import CoqCheck, rechecked
from theory.errors import InputError, file_error
from theory.files import write_bytes
from theory.formats.progress import listener
from theory.run_options import run_options
from theory.verification.targets import Target, collect

RECORD_VERSION = 1


@dataclass(frozen=True)
class OwnFiles:
    """One kind of output: `what` it is, the name of its `record`, and a file that it always has."""

    what: str
    record: str
    main: str

    def require_room(self, folder: Path, names: Iterable[str] = ()) -> dict[str, str]:
        """Refuses if a name is the user's. Returns the digests of the files that are ours."""
        try:
            present = {path.name: path for path in folder.iterdir()}
            recorded = self._recorded(present[self.record]) if self.record in present else {}
            ours = {
                name: digest
                for name, path in present.items()
                if name in recorded and path.is_file() and not path.is_symlink()
                if (digest := _digest(path.read_bytes())) in recorded[name]
            }
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise file_error(f"cannot write a {self.what} in {folder}", error) from error
        # Asking the file system also finds `Index.html` where case is ignored.
        for path in (folder / name for name in (self.main, *names) if name not in ours):
            if path.exists() or path.is_symlink():
                raise InputError(
                    f"{path} is not from an earlier {self.what}, or was edited since. Nothing was "
                    "written: move it, or choose another folder"
                )
        return ours

    def write(self, folder: Path, contents: Mapping[str, bytes]) -> None:
        """Replaces the files of an earlier run with these."""
        old = self.require_room(folder, contents)
        new = {name: _digest(content) for name, content in contents.items()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Both are recorded first, so that a run after an interruption still knows its files.
            self._record(folder, old, new)
            for name, content in contents.items():
                write_bytes(folder / name, content)
            for name in old.keys() - new.keys():
                (folder / name).unlink()
            self._record(folder, new)
        except OSError as error:
            raise file_error(f"cannot write a {self.what} in {folder}", error) from error

    def _record(self, folder: Path, *runs: Mapping[str, str]) -> None:
        names = (name for run in runs for name in run)
        digests = {name: [run[name] for run in runs if name in run] for name in names}
        document = {"version": RECORD_VERSION, "files": digests}
        write_bytes(folder / self.record, json.dumps(document, indent=1).encode())

    def _recorded(self, path: Path) -> dict[str, list[str]]:
        try:
            document = json.loads(path.read_bytes())
            if document["version"] == RECORD_VERSION:
                return {name: list(digests) for name, digests in document["files"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise InputError(
            f"{path} is not a version {RECORD_VERSION} record of a {self.what}: "
            "choose another folder"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


PAGES = OwnFiles("report", ".farsighted-report.json", "index.html")


@dataclass(frozen=True)
class Report:
    """`index` is the page to open first, `files` all that were written, and `coq` what Coq said."""

    index: Path
    files: tuple[Path, ...]
    coq: CoqCheck | None = None


def write_report(verification: Verification, out: str | Path, *, coq: bool = False) -> Report:
    """Writes the pages of a run into the folder `out`, replacing those of an earlier run.

    With `coq`, Coq checks each proof again. The pages show what it says, beside its project.
    Raises `InputError`, before it writes anything, if a file of yours is in the way.
    """
    from theory.verification.pages.render import render, standalone

    folder, check = Path(out), None
    if coq:
        PAGES.require_room(folder, ["Makefile"])
        check = rechecked(verification, listener.get())
    contents = standalone(render(verification, coq=check))
    PAGES.write(folder, contents)
    return Report(folder / PAGES.main, tuple(folder / name for name in contents), check)


PROJECT = OwnFiles("Coq project", ".farsighted-coq.json", "Makefile")


def check_in_coq(*targets: Target, out: str | Path, seconds: float | None = None) -> CoqCheck:
    """Writes the proved claims as a Coq project in the folder `out`, and runs Coq on it.

    `targets` and `seconds` are those of `verify`. Without Coq, the project is still written.
    Raises `InputError`, before it writes anything, if a file of yours is in the way.
    """
    folder, report = Path(out), listener.get()
    PROJECT.require_room(folder)  # before the checks, which can take long
    # The ledger's computed checks are slow, and have nothing for Coq. A user's own must still pass.
    claims = [claim for claim in collect(*targets) if claim.formal or not claim.portable]
    with run_options(seconds=seconds):
        verification = run_claims(claims, report)
    check = rechecked(verification, report, lambda project: PROJECT.write(folder, project.files()))
    return replace(check, folder=folder)
