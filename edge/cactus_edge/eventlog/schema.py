"""The log's tables, and the steps from each version of them to the next."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cactus_edge.errors import CactusError, check_format

FILE_NAME = "events.sqlite"
APPLICATION_ID = int.from_bytes(b"CACT")
SPEED_TYPE = "<f4"

MIGRATIONS = [
    # Times are uptimes. A boot's `offset` makes them Unix times, and follows the clock when it is put right.
    # There is no index, since each would add a page to every write.
    """
    CREATE TABLE boots (id INTEGER PRIMARY KEY, name TEXT UNIQUE, offset REAL, first_serial INTEGER, sums_from REAL);
    CREATE TABLE events (serial INTEGER PRIMARY KEY, boot INTEGER, uptime REAL, type TEXT, body TEXT);
    CREATE TABLE series (id INTEGER PRIMARY KEY, camera TEXT, line TEXT, direction TEXT, class TEXT, speed_unit TEXT,
        UNIQUE (camera, line, direction, class, speed_unit));
    CREATE TABLE minutes (boot INTEGER, start INTEGER, series INTEGER, count INTEGER, speeds BLOB,
        PRIMARY KEY (boot, start, series)) WITHOUT ROWID;
    CREATE TABLE watches (id INTEGER PRIMARY KEY, series TEXT UNIQUE);
    CREATE TABLE spans (boot INTEGER, start REAL, watch INTEGER, end REAL,
        PRIMARY KEY (boot, start, watch)) WITHOUT ROWID;
    CREATE TABLE progress (last_serial INTEGER, delivered INTEGER, open_tracks TEXT);
    INSERT INTO progress VALUES (0, NULL, '{}');
    """,
]
"""Script n takes a log from version n to n + 1. Add to the list; never edit what has been released."""


class NotALog(sqlite3.DatabaseError):
    """Another program's database, or one that fails its check."""


def is_damage(error: sqlite3.Error) -> bool:
    """As against a full or failing disk, which says nothing about the file."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, NotALog) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def version_of(database: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file."""
    application, version, tables = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_master)"
    ).fetchone()
    if (tables or version) and (application != APPLICATION_ID or version < 1):
        raise NotALog("it is another program's database")
    check_format(path, version, len(MIGRATIONS))
    return version


def migrate(database: sqlite3.Connection, path: Path) -> None:
    """Each step is one transaction, so a power cut leaves one version or the next."""
    for version in range(version_of(database, path), len(MIGRATIONS)):
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version + 1};"
        with database:
            database.executescript(f"BEGIN; {MIGRATIONS[version]} {marks}")


def connect_to_read(path: Path) -> sqlite3.Connection:
    """To read a log that no daemon has open, SQLite would make files beside it, which a read-only folder refuses."""
    closed = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable={closed:d}", uri=True)


@contextmanager
def read_log(path: Path) -> Iterator[sqlite3.Connection]:
    """The log as it is at one moment, while the daemon goes on writing. An older one is upgraded in a copy."""
    if not path.is_file():
        raise CactusError(f"{path}: there is no event log; `cactus run CONFIG.toml` writes one")
    try:
        with closing(connect_to_read(path)) as database, closing(sqlite3.connect("")) as copy:
            database.execute("BEGIN")
            if version_of(database, path) == len(MIGRATIONS):
                yield database
            else:
                database.backup(copy)
                migrate(copy, path)
                yield copy
    except (sqlite3.Error, ValueError, TypeError, KeyError, IndexError, OverflowError, RecursionError) as error:
        raise CactusError(f"{path}: cannot be read as an event log: {error}") from error
