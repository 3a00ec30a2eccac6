"""Puts the files of jobs into the store and takes them out, one chunk in memory at a time.

The contents are written first, under a key that no other upload uses. The record that names them
is then the one atomic write, so nobody ever sees a part of a file.
"""

import contextlib
import hashlib
import itertools
import math
import uuid
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from evohedra.state.files import replacing
from evohedra.state.repository import Repository, now
from evohedra.store.base import CHUNK_BYTES
from evohedra.store.encoding import damaged
from evohedra_schemas.artefacts import MAX_ARTEFACTS, Artefact, check_name, check_size
from evohedra_schemas.errors import InputError, NotFoundError, StoreError, using_file
from evohedra_schemas.explain import suggest
from evohedra_schemas.records import ArtefactRecord, Job, Measurement


class _Upload:
    """A file on its way into the store. Call `write` any number of times, and then `finish`."""

    def __init__(self, repository: Repository, trial: str, name: str) -> None:
        self._repository = repository
        self._trial = trial
        self._name = check_name(name)
        self._siblings = [one.name for one in _records(repository, trial)]
        refuse_folder_clash(trial, name, self._siblings)
        self._key = f"{repository.key}/{now():%Y%m%d}-{uuid.uuid4().hex}"
        self._digest = hashlib.sha256()
        self._size = 0
        self._unwritten = bytearray()
        self._chunk_numbers = itertools.count()

    def write(self, data: bytes) -> None:
        self._size += len(data)
        check_size(self._name, self._size)
        self._digest.update(data)
        self._unwritten += data
        while len(self._unwritten) >= CHUNK_BYTES:
            self._write_chunk()

    def finish(self) -> Artefact:
        """The same file twice is kept once. Another of the same name gets a number in its own."""
        # On Windows and macOS, names that differ only in letter case are one file.
        spellings = {one.casefold(): one for one in self._siblings}
        for name in (spellings.get(one.casefold(), one) for one in _numbered(self._name)):
            record = ArtefactRecord(
                campaign=self._repository.key,
                id=f"{self._trial}/{name}",
                trial=self._trial,
                name=name,
                size=self._size,
                sha256=self._digest.hexdigest(),
                received=now(),
                contents=self._key,
            )
            stored = self._store(record)
            if stored.sha256 == record.sha256:
                break
        if stored.contents != self._key:
            self.abort()
        return _shown(stored)

    def abort(self) -> None:
        with contextlib.suppress(StoreError):  # Chunks that nothing names only take up room.
            self._repository.contents.delete(self._key)

    def _store(self, record: ArtefactRecord) -> ArtefactRecord:
        """Returns the record that has the id now, which may be that of another upload."""
        old = self._repository.one(ArtefactRecord, record.id)
        if old and not old.state:
            return old
        if len(self._siblings) >= MAX_ARTEFACTS:
            self.abort()
            raise InputError(f"{self._trial} has {MAX_ARTEFACTS:,} files, which is the limit.")
        if self._unwritten:
            self._write_chunk()
        self._repository.contents.complete(self._key, record.id, record.size)
        if old:  # A removed file had the name, and its history goes on.
            record = record.model_copy(update={"version": old.version, "log": old.log})
        write = self._repository.replace if old else self._repository.insert
        return record if write([record]) else self._store(record)

    def _write_chunk(self) -> None:
        chunk = bytes(self._unwritten[:CHUNK_BYTES])
        del self._unwritten[:CHUNK_BYTES]
        self._repository.contents.write(self._key, next(self._chunk_numbers), chunk)


def attach(repository: Repository, trial: str, name: str, file: BinaryIO) -> Artefact:
    upload = _Upload(repository, trial, name)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(upload.abort)
        while block := file.read(CHUNK_BYTES):
            upload.write(block)
        on_failure.pop_all()
    return upload.finish()


def remove(repository: Repository, trial: str, name: str) -> None:
    """Its record stays, for the history."""
    record = find(repository, trial, name)
    if repository.replace([record.model_copy(update={"state": "removed"})]):
        repository.contents.delete(record.contents)


def remove_unused(repository: Repository) -> None:
    """The contents that no record names, as after a kill. Recent ones may still be on their way."""
    recent = [f"{repository.key}/{now() - timedelta(days):%Y%m%d}-" for days in (-1, 0, 1)]
    keys = {
        key for key in repository.contents.keys(repository.key) if not key.startswith(tuple(recent))
    }
    if keys - repository.cache.get("contents in use", set()):
        in_use = {one.contents for one in repository.find(ArtefactRecord, states=[""])}
        repository.cache["contents in use"] = in_use
        for key in keys - in_use:
            repository.contents.delete(key)


def listed(repository: Repository, trial: str) -> list[Artefact]:
    return list(map(_shown, _records(repository, trial)))


def find(repository: Repository, trial: str, name: str) -> ArtefactRecord:
    record = repository.one(ArtefactRecord, f"{trial}/{name}")
    if record and not record.state:
        return record
    hint = suggest(name, [one.name for one in _records(repository, trial)])
    raise NotFoundError(f"{trial} has no file {name!r}.{hint}")


def chunks(repository: Repository, record: ArtefactRecord) -> Iterator[bytes]:
    """The contents. If they are not those that were stored, the last chunk is never given."""
    digest = hashlib.sha256()
    count = math.ceil(record.size / CHUNK_BYTES)
    for number in range(count):
        chunk = repository.contents.read(record.contents, number)
        digest.update(chunk)
        if not chunk or (number == count - 1 and digest.hexdigest() != record.sha256):
            raise damaged(repository.location, f"the file {record.id} is not whole")
        yield chunk


def save(artefact: Artefact, contents: Iterable[bytes], folder: Path) -> Path:
    """Writes it into the folder. A different file that is there already is not overwritten."""
    path = folder / check_name(artefact.name)
    with using_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == artefact.sha256:
                    return path
            raise InputError(f"{path} exists, and has other contents. Choose another folder.")
    with replacing(path) as file:
        file.writelines(contents)
    return path


def _records(repository: Repository, trial: str) -> list[ArtefactRecord]:
    records = repository.find(ArtefactRecord, key=trial, states=[""])
    if not (records or repository.get(Job, [trial]) or _has_result(repository, trial)):
        raise NotFoundError(f"{repository.name} has no job {trial!r}.")
    return records


def refuse_folder_clash(trial: str, name: str, others: Iterable[str]) -> None:
    for other in others:
        shorter, longer = sorted([name.casefold(), other.casefold()], key=len)
        if longer.startswith(f"{shorter}/"):
            raise InputError(
                f"{trial} cannot have both {other!r} and {name!r}, since one name would be a file "
                "and a folder. Give another name. Nothing was stored."
            )


def _has_result(repository: Repository, trial: str) -> bool:
    return repository.one(Measurement, trial) is not None


def _numbered(name: str) -> Iterator[str]:
    """run.log, run.2.log, run.3.log and so on."""
    yield name
    suffix = PurePosixPath(name).suffix
    for number in itertools.count(2):
        yield f"{name.removesuffix(suffix)}.{number}{suffix}"


def _shown(record: ArtefactRecord) -> Artefact:
    return Artefact.model_validate(record, from_attributes=True)
