"""The results of finished pieces, as JSON in one SQLite file. Each is committed as it arrives."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from theory.errors import InputError, MachineError

JSON: TypeAlias = "bool | int | float | str | Sequence[JSON] | Mapping[str, JSON] | None"

VERSION = 1
_SIGNATURE = b"FARS"
_SIGNATURE_AT = 68  # where SQLite's header keeps `application_id`


def canonical(value: JSON) -> str:
    """One text for equal settings, whatever the order of their keys."""
    return json.dumps(value, sort_keys=True, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


class Store:
    """Opens or makes the store at `path` for these settings. With no path it lives in memory."""

    def __init__(self, path: str | Path | None, settings: Mapping[str, JSON]) -> None:
        self._path = path
        with self._explained():
            if path is not None:
                _refuse_other_file(Path(path))
            target = ":memory:" if path is None else Path(path).absolute()
            self._database = sqlite3.connect(target, isolation_level=None, timeout=60)
            try:
                self._prepare(settings)
            except BaseException:
                self.close()
                raise

    def get(self, name: str) -> Any:
        """The result of a finished piece; `KeyError` if there is none."""
        with self._explained():
            query = self._database.execute("SELECT result FROM pieces WHERE name = ?", (name,))
            for (result,) in query.fetchall():
                return json.loads(result)
        raise KeyError(name)

    def names(self) -> set[str]:
        with self._explained():
            return {name for (name,) in self._database.execute("SELECT name FROM pieces")}

    def put(self, name: str, result: JSON) -> None:
        """Keeps the first result under each name, should two drivers share the file."""
        row = name, json.dumps(result, default=_plain)
        with self._explained():
            self._database.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", row)

    def close(self) -> None:
        self._database.close()

    def _prepare(self, settings: Mapping[str, JSON]) -> None:
        execute = self._database.execute
        execute("BEGIN IMMEDIATE")
        (version,) = execute("PRAGMA user_version").fetchone()
        if version == 0:
            execute(f"PRAGMA application_id = {int.from_bytes(_SIGNATURE)}")
            execute(f"PRAGMA user_version = {VERSION}")
            execute("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
            execute("CREATE TABLE pieces (name TEXT PRIMARY KEY, result TEXT NOT NULL)")
            for name, value in settings.items():
                execute("INSERT INTO settings VALUES (?, ?)", (name, canonical(value)))
        elif version != VERSION:
            raise InputError(f"{self._path} is a results store of version {version}, not {VERSION}")
        stored = dict(execute("SELECT name, value FROM settings"))
        execute("COMMIT")
        wanted = {name: canonical(value) for name, value in settings.items()}
        differences = [
            f"{name} is {stored.get(name, 'not set')} there and {wanted.get(name, 'not set')} here"
            for name in sorted(stored | wanted)
            if stored.get(name) != wanted.get(name)
        ]
        if differences:
            raise InputError(
                f"{self._path} was made with other settings: {'; '.join(differences)}. "
                "Use the same settings, or another store"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the higher bits give detail
            disk_failed = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            kind = MachineError if disk_failed else InputError
            raise kind(f"cannot use {self._path} as a results store: {error}") from error


def stored_settings(path: str | Path) -> dict[str, Any]:
    """Those of the store at `path`. Empty if there is none, or `Store` has a fault to explain."""
    with suppress(sqlite3.Error, OSError, ValueError):
        _refuse_other_file(Path(path))
        if Path(path).exists():
            with closing(sqlite3.connect(Path(path).absolute(), timeout=60)) as database:
                rows = database.execute("SELECT name, value FROM settings")
                return {name: json.loads(value) for name, value in rows}
    return {}


def _refuse_other_file(path: Path) -> None:
    # Before SQLite sees it: merely opening someone's database can change it.
    if path.exists():
        with path.open("rb") as file:
            header = file.read(_SIGNATURE_AT + len(_SIGNATURE))
        if header and header[_SIGNATURE_AT:] != _SIGNATURE:
            raise InputError(f"{path} is not a results store, and was left as it is")
