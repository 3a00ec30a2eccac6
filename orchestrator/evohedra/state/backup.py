"""A whole campaign in one file: the backup, and the way from one store to another.

Each line is a kind and a record as JSON. The chunks of the jobs' files follow the records, one on
each line. The last line holds the SHA-256 of all before it.
"""

import base64
import contextlib
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from evohedra.state import artefacts
from evohedra.state.database import Database
from evohedra.state.files import replacing
from evohedra.state.repository import Repository
from evohedra.store.encoding import parse
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.records import KINDS, ArtefactRecord, CampaignRecord, Record, ResultPage

_MAGIC = b"evohedra dump\n"
_MAX_LINE_BYTES = 2**32
"""Above the largest record, which is a campaign with all the versions that it may have."""
_CHUNK = 5000


class _Overtaken(Exception):
    """The campaign moved on during a dump, which may hold only part of a generation."""


class _FileChunk(Contract):
    key: str
    number: int
    base64: str


def dump(repository: Repository, path: Path) -> None:
    """Safe on a running campaign. An earlier dump at the path is replaced only by a whole one."""
    repository.campaign()
    repository.verify()
    while True:
        with contextlib.suppress(_Overtaken), replacing(path, mode=0o600) as file:
            if path.is_file() and path.stat().st_size and not _is_dump(path):
                raise ConflictError(f"{path} exists and is not a dump. Choose another file.")
            _write(_lines(repository), file)
            return


def verify(path: Path) -> CampaignRecord:
    """Reads the whole file, so that a damaged one is refused before anything is written."""
    campaigns = [entry for entry in _entries(path) if isinstance(entry, CampaignRecord)]
    if len(campaigns) != 1:
        raise InputError(f"{path}: it holds {len(campaigns)} campaigns, not one.")
    return campaigns[0]


def restore(database: Database, path: Path, campaign: CampaignRecord) -> None:
    """The campaign's own record goes in last, so a restore that was cut short can be repeated."""
    repository = database.repository(campaign.id)
    if repository.one(CampaignRecord, campaign.id):
        raise ConflictError(f"There is already a campaign {campaign.id!r} in {database.location}.")
    records = (entry for entry in _entries(path) if isinstance(entry, Record))
    for kind, of_kind in itertools.groupby(records, type):
        while kind is not CampaignRecord and (chunk := list(itertools.islice(of_kind, _CHUNK))):
            repository.insert(chunk)
    if files := repository.find(ArtefactRecord):
        _restore_contents(repository, path, files)
    repository.insert([campaign])


def _restore_contents(repository: Repository, path: Path, files: list[ArtefactRecord]) -> None:
    for entry in _entries(path):
        if isinstance(entry, _FileChunk):
            repository.contents.write(entry.key, entry.number, base64.b64decode(entry.base64))
    for file in files:
        repository.contents.complete(file.contents, file.id, file.size)


def _progress(repository: Repository) -> tuple[int, bool]:
    number = repository.campaign().generation
    upcoming = repository.generation(number + 1)
    return number, upcoming is not None and upcoming.state == "emit"


def _lines(repository: Repository) -> Iterator[str]:
    before = _progress(repository)
    files = []
    for kind in KINDS:
        ids = [] if kind is ResultPage else repository.ids(kind)
        for first in range(0, len(ids), _CHUNK):
            records = repository.get(kind, ids[first : first + _CHUNK])
            files += [one for one in records.values() if isinstance(one, ArtefactRecord)]
            for id in sorted(records):
                yield f"{kind.kind} {records[id].model_dump_json()}"
    if _progress(repository) != before:
        raise _Overtaken
    # Files never change, so the campaign may move on while they are written.
    for file in sorted(files, key=lambda file: file.id):
        for number, data in enumerate(artefacts.chunks(repository, file)):
            text = base64.b64encode(data).decode()
            chunk = _FileChunk(key=file.contents, number=number, base64=text)
            yield f"chunk {chunk.model_dump_json()}"


def _write(lines: Iterable[str], file: BinaryIO) -> None:
    digest = hashlib.sha256()
    file.write(_MAGIC)
    for text in lines:
        line = f"{text}\n".encode()
        digest.update(line)
        file.write(line)
    file.write(f"end {digest.hexdigest()}\n".encode())


def _is_dump(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).split() == _MAGIC.split()


def _entries(path: Path) -> Iterator[Record | _FileChunk]:
    kinds = {kind.kind.encode(): kind for kind in KINDS}
    digest = hashlib.sha256()
    try:
        if not _is_dump(path):
            raise InputError(f"{path}: this is not a file that `evohedra dump` wrote.")
        with path.open("rb") as file:
            file.readline()
            while line := file.readline(_MAX_LINE_BYTES).rstrip(b"\r\n"):
                kind, _, body = line.partition(b" ")
                if (kind, body) == (b"end", digest.hexdigest().encode()):
                    return
                digest.update(line + b"\n")
                if kind == b"chunk":
                    yield _FileChunk.model_validate_json(body)
                else:
                    yield parse(kinds[kind], body.decode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except InputError:
        raise
    except (KeyError, ValueError, TypeError):
        pass  # Reported below, like a file that ends too soon.
    raise InputError(f"{path}: the dump is damaged or incomplete. Nothing was restored.")
