"""A whole campaign in one file: the backup, and the way from one store to another.

Each line is a kind and a record as JSON. The last line holds the SHA-256 of all before it.
"""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from evohedra.state.database import Database
from evohedra.state.files import replacing
from evohedra.state.repository import Repository
from evohedra.store.encoding import parse
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.records import KINDS, CampaignRecord, Record

_MAGIC = b"evohedra dump\n"
_MAX_LINE_BYTES = 2**32
"""Above the largest record, which is a campaign with all the versions that it may have."""
_CHUNK = 5000


class _Overtaken(Exception):
    """The campaign moved on during a dump, which may hold only part of a generation."""


def dump(repository: Repository, path: Path) -> None:
    """Safe on a running campaign. An earlier dump at the path is replaced only by a whole one."""
    repository.campaign()
    repository.verify()
    while True:
        with contextlib.suppress(_Overtaken), replacing(path, mode=0o600) as file:
            if path.is_file() and path.stat().st_size and not _is_dump(path):
                raise ConflictError(f"{path} exists and is not a dump. Choose another file.")
            before = _progress(repository)
            _write(repository, file)
            if _progress(repository) != before:
                raise _Overtaken
            return


def verify(path: Path) -> CampaignRecord:
    """Reads the whole file, so that a damaged one is refused before anything is written."""
    campaigns = [record for record in _records(path) if isinstance(record, CampaignRecord)]
    if len(campaigns) != 1:
        raise InputError(f"{path}: it holds {len(campaigns)} campaigns, not one.")
    return campaigns[0]


def restore(database: Database, path: Path, campaign: CampaignRecord) -> None:
    """The campaign's own record goes in last, so a restore that was cut short can be repeated."""
    repository = database.repository(campaign.id)
    if repository.one(CampaignRecord, campaign.id):
        raise ConflictError(f"There is already a campaign {campaign.id!r} in {database.location}.")
    for kind, records in itertools.groupby(_records(path), type):
        while kind is not CampaignRecord and (chunk := list(itertools.islice(records, _CHUNK))):
            repository.insert(chunk)
    repository.insert([campaign])


def _progress(repository: Repository) -> tuple[int, bool]:
    number = repository.campaign().generation
    upcoming = repository.generation(number + 1)
    return number, upcoming is not None and upcoming.state == "emit"


def _write(repository: Repository, file: BinaryIO) -> None:
    digest = hashlib.sha256()
    file.write(_MAGIC)
    for kind in KINDS:
        ids = repository.ids(kind)
        for first in range(0, len(ids), _CHUNK):
            records = repository.get(kind, ids[first : first + _CHUNK])
            for id in sorted(records):
                line = f"{kind.kind} {records[id].model_dump_json()}\n".encode()
                digest.update(line)
                file.write(line)
    file.write(f"end {digest.hexdigest()}\n".encode())


def _is_dump(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).split() == _MAGIC.split()


def _records(path: Path) -> Iterator[Record]:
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
                yield parse(kinds[kind], body.decode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except InputError:
        raise
    except (KeyError, ValueError, TypeError):
        pass  # Reported below, like a file that ends too soon.
    raise InputError(f"{path}: the dump is damaged or incomplete. Nothing was restored.")
