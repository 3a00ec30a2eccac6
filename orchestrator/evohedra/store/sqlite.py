"""The store in one SQLite file.

It has a rollback journal, and no write-ahead log. Before version 3.51.3, SQLite can lose a commit
to that log if it meets another connection's checkpoint, and most systems have such a version.
"""

import contextlib
import itertools
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from evohedra.store.base import CAMPAIGN_KINDS, Change, Contents, Heading, Indexed, R, Store, bumped
from evohedra.store.encoding import Codec, damaged
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import Record

_PATIENCE_SECONDS = 60
_UPGRADE_PATIENCE_SECONDS = 5
_MAX_BYTES_CHECKED_ON_OPENING = 2**26
"""SQLite checks a file of this size in about a tenth of a second."""
_CACHE_KILOBYTES = 8_000
"""Enough for what a large import changes at once, which would else be written repeatedly."""
_ROWS_PER_STATEMENT = 100
"""Every version of SQLite takes 999 values in a statement."""
_MAX_FREE_SHARE = 0.25
"""Free pages are used again. To give them back rewrites the file, which keeps all others out."""
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    kind TEXT, campaign TEXT, id TEXT, generation INTEGER, state TEXT, tag TEXT,
    version INTEGER, body TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS by_id ON records (kind, campaign, id);
CREATE INDEX IF NOT EXISTS by_generation ON records (kind, campaign, generation, id);
CREATE INDEX IF NOT EXISTS by_state ON records (kind, campaign, state, generation, id);
CREATE INDEX IF NOT EXISTS by_tag ON records (kind, campaign, tag, generation, id);
CREATE UNIQUE INDEX IF NOT EXISTS by_name ON records (tag) WHERE kind = 'campaigns' AND tag != '';
CREATE TABLE IF NOT EXISTS changes (stamp INTEGER PRIMARY KEY AUTOINCREMENT, campaign TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS chunks (key TEXT, number INTEGER, data BLOB, PRIMARY KEY (key, number));
"""

Row = tuple[str | int, ...]


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._lock = threading.RLock()
        self._codec = Codec(self)
        path = path.resolve()
        _create_private(path)
        with self._guarded(), contextlib.ExitStack() as on_failure:
            self._db = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, check_same_thread=False)
            on_failure.callback(self._db.close)
            self._db.text_factory = bytes.decode  # Its error, unlike the default's, has a class.
            self._check_on_opening(path)
            self._leave_write_ahead_log()
            # Removing the journal is what commits a write, and EXTRA waits for the disk there too.
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
            self._db.executescript(_SCHEMA)
            on_failure.pop_all()
        self.contents = _Contents(self._db, self._guarded)

    def insert(self, records: Sequence[R]) -> list[R]:
        rows = [(*_key(record), *self._fields(record)) for record in records]
        # Nearly always every id is free, and many rows in a statement take a third less time.
        if len(rows) > _ROWS_PER_STATEMENT and self._insert_all_or_none(records[0].campaign, rows):
            return list(records)
        return self._write(_insertion(1), records, rows)

    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        query = """UPDATE OR IGNORE records
                   SET generation = ?, state = ?, tag = ?, version = ?, body = ?
                   WHERE kind = ? AND campaign = ? AND id = ? AND version = ?"""
        successors = [bumped(record) for record in records]
        rows = [(*self._fields(new), *_key(new), new.version - 1) for new in successors]
        return self._write(query, successors, rows)

    def delete(self, kind: type[Record], campaign: str, ids: Collection[str]) -> None:
        query = "DELETE FROM records WHERE kind = ? AND campaign = ? AND id = ?"
        with self._guarded(), self._db:
            if self._db.executemany(query, [(kind.kind, campaign, id) for id in ids]).rowcount > 0:
                self._stamp(campaign)

    def get(self, kind: type[R], campaign: str, ids: Collection[str]) -> dict[str, R]:
        wanted = "AND id IN (SELECT value FROM json_each(?))"
        rows = self._select("id, body", "by_id", kind, campaign, wanted, json.dumps(list(ids)))
        return {id: self._codec.decode(kind, campaign, body) for id, body in rows}

    def find(
        self,
        kind: type[R],
        campaign: str,
        *,
        states: Collection[str] | None = None,
        generation: int | None = None,
        tag: str | None = None,
        limit: int | None = None,
    ) -> list[R]:
        filters: dict[str, Collection[str | int] | None] = {
            "tag": None if tag is None else [tag],
            "state": states,
            "generation": None if generation is None else [generation],
        }
        used = {column: values for column, values in filters.items() if values is not None}
        where = "".join(f"AND {c} IN ({', '.join('?' * len(v))}) " for c, v in used.items())
        rows = self._select(
            "body",
            f"by_{next(iter(used), 'generation')}",
            kind,
            campaign,
            f"{where} ORDER BY generation, id LIMIT ?",
            *(value for values in used.values() for value in values),
            -1 if limit is None else limit,
        )
        return [self._codec.decode(kind, campaign, body) for (body,) in rows]

    def ids(self, kind: type[Record], campaign: str) -> list[str]:
        return [id for (id,) in self._select("id", "by_id", kind, campaign, "ORDER BY id")]

    def tally(self, kind: type[Record], campaign: str, by: Indexed = "state") -> dict[str, int]:
        rows = self._select(f"{by}, count(*)", f"by_{by}", kind, campaign, f"GROUP BY {by}")
        return {value: int(count) for value, count in rows}

    def campaigns(self, name: str | None = None) -> list[Heading]:
        query = "SELECT campaign, tag, state, generation FROM records WHERE kind = 'campaigns'"
        values = []
        if name is not None:  # ";" follows ":".
            named = f"{query} AND tag != '' AND tag >= ? AND tag < ?"
            query = f"{named} UNION ALL {query} AND campaign = ? AND tag = ''"
            values = [f"{name}:", f"{name};", name]
        with self._guarded():
            return [Heading.of(*row) for row in self._db.execute(query, values)]

    def purge(self, campaign: str) -> None:
        for key in self.contents.keys(campaign):
            self.contents.delete(key)
        with self._guarded():
            with self._db:
                query = "DELETE FROM records WHERE kind = ? AND campaign = ?"
                self._db.executemany(query, [(kind.kind, campaign) for kind in CAMPAIGN_KINDS])
                self._db.execute("DELETE FROM changes WHERE campaign = ?", [campaign])
            self._codec.forget(campaign)
            (free,) = self._db.execute("PRAGMA freelist_count").fetchone()
            (pages,) = self._db.execute("PRAGMA page_count").fetchone()
            if free > _MAX_FREE_SHARE * pages:
                self._db.execute("VACUUM")

    def changes(self, since: float, campaign: str | None = None) -> dict[str, Change]:
        """One file has one server, so writers are not told apart."""
        condition = "stamp >= ?" if campaign is None else "campaign = ?"
        query = f"SELECT campaign, stamp FROM changes WHERE {condition}"
        with self._guarded():
            rows = self._db.execute(query, [since if campaign is None else campaign])
            return {name: Change(stamp, stamp, stamp) for name, stamp in rows}

    def verify(self) -> None:
        with self._guarded():
            self._check("integrity_check")

    def close(self) -> None:
        with self._guarded():
            self._db.close()

    def _fields(self, record: Record) -> Row:
        body = self._codec.encode(record)
        return record.generation, record.state, record.lookup_key, record.version, body

    def _insert_all_or_none(self, campaign: str, rows: list[Row]) -> bool:
        with self._guarded(), self._db:
            for first in range(0, len(rows), _ROWS_PER_STATEMENT):
                part = rows[first : first + _ROWS_PER_STATEMENT]
                values = list(itertools.chain.from_iterable(part))
                if self._db.execute(_insertion(len(part)), values).rowcount < len(part):
                    self._db.rollback()
                    return False
            self._stamp(campaign)
            return True

    def _stamp(self, campaign: str) -> None:
        self._db.execute("REPLACE INTO changes VALUES (NULL, ?)", [campaign])

    def _write(self, query: str, records: Sequence[R], rows: list[Row]) -> list[R]:
        """Runs the query on each row in one transaction. Returns the records that it wrote."""
        with self._guarded(), self._db:
            written = [
                record
                for record, row in zip(records, rows, strict=True)
                if self._db.execute(query, row).rowcount
            ]
            if written:
                self._stamp(written[0].campaign)
            return written

    def _select(
        self,
        columns: str,
        index: str,
        kind: type[Record],
        campaign: str,
        rest: str,
        *values: object,
    ) -> list[tuple[str, ...]]:
        query = (
            f"SELECT {columns} FROM records INDEXED BY {index} WHERE kind = ? AND campaign = ? "
            f"{rest}"
        )
        with self._guarded():
            return self._db.execute(query, (kind.kind, campaign, *values)).fetchall()

    def _check_on_opening(self, path: Path) -> None:
        # SQLite notices missing pages by itself, but fills a page that is cut short with zeros.
        (page_size,) = self._db.execute("PRAGMA page_size").fetchone()
        size = _size(path)
        is_being_written = any(_size(Path(f"{path}-{end}")) for end in ("journal", "wal"))
        if size % page_size and not is_being_written:
            raise damaged(self.location, "it is cut short")
        if size <= _MAX_BYTES_CHECKED_ON_OPENING:
            self._check("quick_check")

    def _check(self, pragma: str) -> None:
        if self._db.execute(f"PRAGMA {pragma}(1)").fetchall() != [("ok",)]:
            raise damaged(self.location, "it fails SQLite's integrity check")

    def _leave_write_ahead_log(self) -> None:
        """A file of format 1 has one. SQLite does not wait for the lock that this takes."""
        deadline = time.monotonic() + _UPGRADE_PATIENCE_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = DELETE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if time.monotonic() > deadline:
                raise StoreError(
                    f"{self.location} has to be upgraded, and another program has it open. Stop "
                    "that one, which may be an earlier Evohedra."
                )
            time.sleep(0.02)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except UnicodeDecodeError:
            raise damaged(self.location, "it holds bytes that are not text") from None
        except sqlite3.Error as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if primary_code in _DAMAGE_CODES:
                raise damaged(self.location, error) from error
            raise StoreError(f"{self.location}: {error}.") from error


class _Contents(Contents):
    """Each chunk is a transaction of its own, so that a large file keeps no result waiting."""

    def __init__(
        self,
        db: sqlite3.Connection,
        guarded: Callable[[], contextlib.AbstractContextManager[None]],
    ) -> None:
        self._db = db
        self._guarded = guarded

    def write(self, key: str, number: int, chunk: bytes) -> None:
        with self._guarded(), self._db:
            self._db.execute("REPLACE INTO chunks VALUES (?, ?, ?)", (key, number, chunk))

    def read(self, key: str, number: int) -> bytes:
        query = "SELECT data FROM chunks WHERE key = ? AND number = ?"
        with self._guarded():
            rows = self._db.execute(query, (key, number)).fetchall()
        return rows[0][0] if rows else b""

    def delete(self, key: str) -> None:
        with self._guarded(), self._db:
            self._db.execute("DELETE FROM chunks WHERE key = ?", [key])

    def keys(self, campaign: str) -> list[str]:
        query = "SELECT DISTINCT key FROM chunks WHERE key >= ? AND key < ?"
        with self._guarded():  # "0" follows "/".
            return [key for (key,) in self._db.execute(query, (f"{campaign}/", f"{campaign}0"))]


def _create_private(path: Path) -> None:
    """SQLite would let everyone read a new file. It gives its journal the mode of the file."""
    with contextlib.suppress(OSError):  # It exists, or else SQLite is about to say what is wrong.
        path.touch(mode=0o600, exist_ok=False)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _insertion(rows: int) -> str:
    values = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * rows)
    return f"INSERT INTO records VALUES {values} ON CONFLICT DO NOTHING"


def _key(record: Record) -> Row:
    return record.kind, record.campaign, record.id
