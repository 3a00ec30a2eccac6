"""The store in one SQLite file."""

import json
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evohedra.store.base import R, Store, bumped, parse
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import CampaignRecord, Record

_PATIENCE_SECONDS = 60
_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    kind TEXT, campaign TEXT, id TEXT, generation INTEGER, state TEXT, tag TEXT,
    version INTEGER, body TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS by_id ON records (kind, campaign, id);
CREATE INDEX IF NOT EXISTS by_generation ON records (kind, campaign, generation, id);
CREATE INDEX IF NOT EXISTS by_state ON records (kind, campaign, state, generation, id);
CREATE INDEX IF NOT EXISTS by_tag ON records (kind, campaign, tag, generation, id);
"""


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._lock = threading.RLock()
        with self._guarded():
            self._db = sqlite3.connect(path, _PATIENCE_SECONDS, check_same_thread=False)
            self._use_write_ahead_log()
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.executescript(_SCHEMA)

    def insert(self, records: Sequence[R]) -> list[R]:
        query = "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        with self._guarded(), self._db:
            return [r for r in records if self._db.execute(query, _key(r) + _fields(r)).rowcount]

    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        query = """UPDATE records SET generation = ?, state = ?, tag = ?, version = ?, body = ?
                   WHERE kind = ? AND campaign = ? AND id = ? AND version = ?"""
        with self._guarded(), self._db:
            return [
                new
                for new in map(bumped, records)
                if self._db.execute(query, (*_fields(new), *_key(new), new.version - 1)).rowcount
            ]

    def get(self, kind: type[R], campaign: str, ids: Collection[str]) -> dict[str, R]:
        wanted = "AND id IN (SELECT value FROM json_each(?))"
        rows = self._select("id, body", "by_id", kind, campaign, wanted, json.dumps(list(ids)))
        return {id: parse(kind, body) for id, body in rows}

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
        return [parse(kind, body) for (body,) in rows]

    def ids(self, kind: type[Record], campaign: str) -> list[str]:
        return [id for (id,) in self._select("id", "by_id", kind, campaign, "ORDER BY id")]

    def tally(self, kind: type[Record], campaign: str) -> dict[str, int]:
        rows = self._select("state, count(*)", "by_state", kind, campaign, "GROUP BY state")
        return {state: int(count) for state, count in rows}

    def campaigns(self, state: str | None = None) -> list[str]:
        query = "SELECT campaign FROM records WHERE kind = ? AND state LIKE ? ORDER BY campaign"
        with self._guarded():
            return [
                name for (name,) in self._db.execute(query, [CampaignRecord.kind, state or "%"])
            ]

    def close(self) -> None:
        with self._guarded():
            self._db.close()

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

    def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for this lock, which two programs opening a new file want."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise StoreError(f"{self.location}: {error}.") from error


def _key(record: Record) -> tuple[str | int, ...]:
    return record.kind, record.campaign, record.id


def _fields(record: Record) -> tuple[str | int, ...]:
    return record.generation, record.state, record.tag, record.version, record.model_dump_json()
