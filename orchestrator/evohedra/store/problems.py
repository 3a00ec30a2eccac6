"""A campaign's record as text, with the large parts of its problem stored once.

The record holds every version of its problem, and is read before every step. Once it is large, it
lists only a digest for each version. A version is its search and the digest of all the rest, in
which every large value, such as a catalogue, is a part with a digest of its own. Parts never
change, so a process reads each only once.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

from evohedra_schemas.errors import StoreError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import FORMAT, CampaignRecord
from evohedra_schemas.search import Search

MAX_INLINE_CHARS = 2**16
"""A campaign's record of this size is parsed in a few milliseconds."""
MIN_PART_CHARS = 2**12

_VERSIONS = "problem_parts"
_PART = "\0part"
"""The key of a reference. No user's name has a control character."""

Parts = Mapping[str, str]
"""Texts by their digests."""


class CampaignCodec:
    """For one campaign, whose parts are kept by two functions."""

    def __init__(
        self, read: Callable[[Collection[str]], Parts], write: Callable[[Parts], object]
    ) -> None:
        self._read = read
        self._write = write
        self._versions: dict[str, Problem] = {}
        self._rests: dict[str, Problem] = {}
        """By the digest of all but its search, one version that has that."""
        self._digests: dict[int, str] = {}
        """By the identity of each of the `_versions`."""
        self._whole: tuple[str, CampaignRecord] | None = None
        """The last record that was read as one text. One request reads it a dozen times."""

    def encode(self, record: CampaignRecord) -> str:
        """Writes the parts that are new."""
        if not self._versions and _is_small(record):
            body = record.model_dump_json()
            last = self._whole[1] if self._whole else None
            if last and last.problems is record.problems and last.format == record.format:
                self._whole = body, record
            return body
        fields = record.model_dump(mode="json", exclude={"problems"})
        return json.dumps(fields | {_VERSIONS: list(map(self._save, record.problems))})

    def decode(self, body: str) -> CampaignRecord:
        """Raises ValueError, KeyError or TypeError if it is damaged."""
        if f'"{_VERSIONS}"' not in body or _VERSIONS not in (fields := known_format(body)):
            return self._parse_whole(body)
        digests = fields.pop(_VERSIONS)
        if unread := [digest for digest in digests if digest not in self._versions]:
            for digest, text in self._read(unread).items():
                self._remember(digest, self._version(**json.loads(text)))
        record = CampaignRecord.model_validate(fields | {"problems": ()})
        return record.model_copy(
            update={"problems": tuple(map(self._versions.__getitem__, digests))}
        )

    def _parse_whole(self, body: str) -> CampaignRecord:
        whole = self._whole
        if not whole or whole[0] != body:
            known_format(body)
            self._whole = whole = body, CampaignRecord.model_validate_json(body)
        return whole[1]

    def _save(self, problem: Problem) -> str:
        if digest := self._digests.get(id(problem)):
            return digest
        parts: dict[str, str] = {}
        alike = (rest for rest, other in self._rests.items() if _shares_rest(problem, other))
        if not (rest := next(alike, None)):
            rest = _keep(_split(problem.model_dump(mode="json", exclude={"search"}), parts), parts)
        digest = _keep({"rest": rest, "search": problem.search.model_dump(mode="json")}, parts)
        self._write(parts)
        self._rests.setdefault(rest, problem)
        self._remember(digest, problem)
        return digest

    def _version(self, rest: str, search: object) -> Problem:
        if known := self._rests.get(rest):
            return known.model_copy(update={"search": Search.model_validate(search)})
        problem = Problem.model_validate(self._joined({_PART: rest}) | {"search": search})
        return self._rests.setdefault(rest, problem)

    def _joined(self, fields: dict[str, Any]) -> Any:
        if _PART not in fields:
            return fields
        digest = fields[_PART]
        return json.loads(self._read([digest])[digest], object_hook=self._joined)

    def _remember(self, digest: str, problem: Problem) -> None:
        self._digests[id(self._versions.setdefault(digest, problem))] = digest


def known_format(body: str) -> dict[str, Any]:
    """The fields of a campaign's record, unless a later release wrote it."""
    fields: dict[str, Any] = json.loads(body)
    if int(fields["format"]) > FORMAT:
        raise StoreError(
            f"The campaign {fields['id']!r} is stored in format {fields['format']}, and this "
            f"Evohedra reads up to {FORMAT}. Upgrade Evohedra."
        )
    return fields


def _is_small(record: CampaignRecord) -> bool:
    chars = 0
    for problem in record.problems:
        if (chars := chars + len(problem.model_dump_json())) > MAX_INLINE_CHARS:
            return False
    return True


def _shares_rest(a: Problem, b: Problem) -> bool:
    """Whether one is a copy of the other with another search."""
    return all(value is getattr(b, name) for name, value in a if name != "search")


def _split(value: Any, parts: dict[str, str]) -> Any:
    """The value, with a reference in place of each large table or list in it."""
    if isinstance(value, dict):
        value = {key: _split(one, parts) for key, one in value.items()}
    elif isinstance(value, list):
        value = [_split(one, parts) for one in value]
    else:
        return value
    return {_PART: _keep(value, parts)} if len(json.dumps(value)) > MIN_PART_CHARS else value


def _keep(value: object, parts: dict[str, str]) -> str:
    text = json.dumps(value)
    digest = hashlib.sha256(text.encode()).hexdigest()
    parts[digest] = text
    return digest
