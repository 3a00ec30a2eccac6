"""Campaigns in one file: the backup, and the way from one store to another.

Each line is a kind and a record as JSON, or a chunk of a job's file. The large parts of a problem
come before its campaign. A dump of a whole store says so in its second line, and ends with the
people. The last line holds the SHA-256 of all before it.
"""

import base64
import contextlib
import hashlib
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeGuard

from evohedra.state import artefacts
from evohedra.state.database import Database, new_key
from evohedra.state.files import replacing
from evohedra.state.repository import Repository, now
from evohedra.store.problems import CampaignCodec
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, StoreError
from evohedra_schemas.http import Restored
from evohedra_schemas.records import (
    KINDS,
    SERVER,
    AnswerRecord,
    ArtefactRecord,
    CampaignRecord,
    Notification,
    ProblemPart,
    Record,
    ResultPage,
    Token,
)
from evohedra_schemas.server_records import SERVER_KINDS

MAX_LINE_BYTES = 2**29

_MAGIC = b"evohedra dump\n"
_WHOLE_STORE = b"store\n"
_END = re.compile(rb"\nend ([0-9a-f]{64})\s*\Z")
_BLOCK_BYTES = 2**20
_SPOOLED_BYTES = 2**24
_CHUNK = 5000


class _Overtaken(Exception):
    """The campaign moved on during a dump, which may hold only part of a generation."""


class _FileChunk(Contract):
    key: str
    number: int
    base64: str

    @property
    def campaign(self) -> str:
        return self.key.partition("/")[0]


@dataclass(frozen=True)
class Dump:
    """One that has been read to its end, and is whole."""

    name: str
    file: IO[bytes]
    campaigns: list[CampaignRecord]
    is_of_store: bool


# Writing. It is safe while the campaigns run.


def of_campaign(repository: Repository) -> Iterator[bytes]:
    repository.verify()
    return _sealed(_campaign_lines(repository))


def of_store(database: Database) -> Iterator[bytes]:
    database.shared.verify()
    return _sealed(_store_lines(database))


def save(contents: Callable[[], Iterable[bytes]], path: Path) -> None:
    """An earlier dump at the path is replaced only by a whole one."""
    with replacing(path, mode=0o600) as file:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as earlier:
                if not _is_dump(earlier):
                    raise ConflictError(f"{path} exists and is not a dump. Choose another file.")
        file.writelines(contents())


def _sealed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    yield _MAGIC
    for block in blocks:
        digest.update(block)
        yield block
    yield f"end {digest.hexdigest()}\n".encode()


def _store_lines(database: Database) -> Iterator[bytes]:
    yield _WHOLE_STORE
    for heading in [*database.headings(), *database.headings(hidden=True)]:
        if heading.state != "incomplete":
            with contextlib.suppress(NotFoundError):  # Its time ran out meanwhile.
                yield from _campaign_lines(database.records(heading.key, sees_hidden=True))
    for kind in SERVER_KINDS:
        yield b"".join(map(_line, database.shared.find(kind)))


def _campaign_lines(repository: Repository) -> Iterator[bytes]:
    """The records are held back until it is known that they belong together."""
    written = set()
    while True:
        with contextlib.suppress(_Overtaken), tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as held:
            # Files never change, so the campaign may move on while they are written.
            for file in _write_records(repository, held):
                if file.contents not in written:
                    yield from _file_lines(repository, file)
                    written.add(file.contents)
            held.seek(0)
            yield from iter(lambda: held.read(_BLOCK_BYTES), b"")
            return


def _write_records(repository: Repository, to: IO[bytes]) -> list[ArtefactRecord]:
    before = _progress(repository)
    parts: dict[str, str] = {}
    campaign = CampaignCodec(lambda digests: parts, parts.update).encode(repository.campaign())
    for id, text in parts.items():
        to.write(_line(ProblemPart(campaign=repository.key, id=id, text=text)))
    to.write(f"{CampaignRecord.kind} {campaign}\n".encode())
    files: list[ArtefactRecord] = []
    for kind in KINDS:
        ids = [] if kind in (CampaignRecord, ResultPage, AnswerRecord) else repository.ids(kind)
        for first in range(0, len(ids), _CHUNK):
            records = repository.get(kind, ids[first : first + _CHUNK])
            files += filter(_has_contents, records.values())
            to.write(b"".join(_line(records[id]) for id in sorted(records)))
    if _progress(repository) != before:
        raise _Overtaken
    return sorted(files, key=lambda file: file.id)


def _has_contents(record: Record) -> TypeGuard[ArtefactRecord]:
    return isinstance(record, ArtefactRecord) and not record.state


def _progress(repository: Repository) -> tuple[int, bool]:
    number = repository.campaign().generation
    upcoming = repository.generation(number + 1)
    return number, upcoming is not None and upcoming.state == "emit"


def _file_lines(repository: Repository, file: ArtefactRecord) -> Iterator[bytes]:
    try:
        for number, data in enumerate(artefacts.chunks(repository, file)):
            text = base64.b64encode(data).decode()
            chunk = _FileChunk(key=file.contents, number=number, base64=text)
            yield f"chunk {chunk.model_dump_json()}\n".encode()
    except StoreError:
        if repository.one(ArtefactRecord, file.id) != file:  # It was removed meanwhile.
            raise _Overtaken from None
        raise


def _line(record: Record) -> bytes:
    return f"{record.kind} {record.model_dump_json()}\n".encode()


# Reading.


def verified(file: IO[bytes], name: str) -> Dump:
    """Reads the whole file, so that a damaged one is refused before anything is written."""
    _check_sum(file, name)
    file.seek(0)
    file.readline()
    is_of_store = file.readline(100).split() == _WHOLE_STORE.split()
    dump = Dump(name, file, [], is_of_store)
    dump.campaigns.extend(one for one in _entries(dump) if isinstance(one, CampaignRecord))
    if not is_of_store and len(dump.campaigns) != 1:
        raise InputError(f"{name}: it holds {len(dump.campaigns)} campaigns, not one.")
    return dump


def restore_campaign(
    database: Database, dump: Dump, group: str | None, name: str, with_tokens: bool
) -> Restored:
    """Anyone may have edited the dump, so all its records get the new campaign's key.

    Only for its tokens does the campaign keep its own, since they name it.
    """
    (original,) = dump.campaigns
    database.require_free(group, name)
    key = original.key if with_tokens else new_key()
    others = [*database.headings(), *database.headings(hidden=True)]
    if key == SERVER or any(one.key == key and one.state != "incomplete" for one in others):
        raise ConflictError("The campaign that those tokens are for is in this store already.")
    changes = original.named(group, name) | {"campaign": key, "id": key}
    campaign = original.model_copy(update=changes | ({} if with_tokens else {"subscriptions": ()}))
    if with_tokens:
        database.purge(key)  # Whatever a restore that was cut short has left.
    repository = database.begin(campaign.problem, group, key)
    with database.completing(repository):
        left_out = _restore_entries(database, dump, {original.key: key}, with_tokens)
        _complete(database, repository, campaign)
    return Restored(campaigns=(campaign.full_name,), tokens_left_out=left_out)


def restore_store(database: Database, dump: Dump) -> Restored:
    """Into an empty store, or again into one where it was cut short. People who are there stay."""
    there = {one.key: one.state for one in [*database.headings(), *database.headings(hidden=True)]}
    whole = {key for key, state in there.items() if state != "incomplete"}
    due = [one for one in dump.campaigns if one.key not in whole]
    was_cut_short = any(one.key in there for one in due)
    if whole and not was_cut_short:
        raise ConflictError(
            f"{dump.name} is of a whole store, and {database.location} has campaigns already. "
            "Restore it into an empty one."
        )
    repositories = [
        database.records(one.key, sees_hidden=True)
        if one.key in there
        else database.begin(one.problem, one.group, one.key)
        for one in due
    ]
    keys = {key: key for key in (SERVER, *(one.key for one in due))}
    _restore_entries(database, dump, keys, with_tokens=True)
    for repository, campaign in zip(repositories, due, strict=True):
        _complete(database, repository, campaign)
    names = tuple(one.full_name for one in dump.campaigns if one.state != "deleted")
    return Restored(campaigns=names, tokens_left_out=0)


def _restore_entries(
    database: Database, dump: Dump, keys: dict[str, str], with_tokens: bool
) -> int:
    """Those of the campaigns that have a new key. Returns how many tokens were left out."""
    left_out = 0
    files: list[ArtefactRecord] = []
    entries = (one for one in _entries(dump) if one.campaign in keys)
    for (kind, old_key), of_kind in itertools.groupby(
        entries, lambda one: (type(one), one.campaign)
    ):
        key = keys[old_key]
        while chunk := list(itertools.islice(of_kind, 1 if kind is _FileChunk else _CHUNK)):
            if isinstance(part := chunk[0], _FileChunk):
                data = base64.b64decode(part.base64)
                database.shared.contents.write(_under(key, part.key), part.number, data)
                continue
            records = [_with_key(one, key) for one in chunk if isinstance(one, Record)]
            if kind in (Token, Notification) and not with_tokens:
                left_out += sum(one.state == "active" for one in records)
            elif kind is not CampaignRecord:
                database.insert_as_they_are(records)
                files += filter(_has_contents, records)
    for file in files:
        database.shared.contents.complete(file.contents, file.id, file.size)
    return left_out


def _with_key(record: Record, key: str) -> Record:
    changes = {"campaign": key}
    if isinstance(record, ArtefactRecord):
        changes["contents"] = _under(key, record.contents)
    return record.model_copy(update=changes)


def _under(key: str, contents: str) -> str:
    return f"{key}/{contents.partition('/')[2]}"


def _complete(database: Database, repository: Repository, campaign: CampaignRecord) -> None:
    database.complete(repository, campaign, f"a dump, restored at {now():%F %T} UTC")


def _is_dump(file: IO[bytes]) -> bool:
    return file.readline(100).split() == _MAGIC.split()


def _damaged(name: str) -> InputError:
    return InputError(f"{name}: the dump is damaged or incomplete. Nothing was restored.")


def _check_sum(file: IO[bytes], name: str) -> None:
    """A block at a time, so that no line of a damaged file has to fit in memory."""
    if not _is_dump(file):
        raise InputError(f"{name}: this is not a file that `evohedra dump` wrote.")
    first = file.tell()
    tail = file.seek(max(file.seek(0, os.SEEK_END) - 200, 0))
    if not (end := _END.search(file.read())):
        raise _damaged(name)
    digest = hashlib.sha256()
    left = tail + end.start() + 1 - file.seek(first)
    while block := file.read(min(max(left, 0), _BLOCK_BYTES)):
        digest.update(block.replace(b"\r", b""))  # A transfer as text may have added those.
        left -= len(block)
    if digest.hexdigest().encode() != end[1]:
        raise _damaged(name)


def _entries(dump: Dump) -> Iterator[Record | _FileChunk]:
    """Of a dump whose checksum is right."""
    known = (*KINDS, *SERVER_KINDS) if dump.is_of_store else KINDS
    kinds: dict[str, type[Record | _FileChunk]] = {one.kind: one for one in known}
    kinds |= {ProblemPart.kind: ProblemPart, "chunk": _FileChunk}
    parts: dict[str, str] = {}
    dump.file.seek(0)
    lines = iter(lambda: dump.file.readline(MAX_LINE_BYTES), b"")
    for line in itertools.islice(lines, 1 + dump.is_of_store, None):
        if line.startswith(b"end "):
            return
        try:
            name, _, body = line.decode().partition(" ")
            if kinds[name] is CampaignRecord:
                codec = CampaignCodec(lambda ids: {id: parts[id] for id in ids}, parts.update)
                entry: Record | _FileChunk = codec.decode(body)
                parts.clear()
            else:
                entry = kinds[name].model_validate_json(body)
        except (KeyError, ValueError, TypeError):
            raise _damaged(dump.name) from None
        if isinstance(entry, ProblemPart):
            parts[entry.id] = entry.text
        else:
            yield entry
