"""Records as the JSON text that both stores hold, so that no user's name is ever a key.

A campaign's record holds every version of its problem, and is read before every step. Once it is
large, each version is stored once as a record of its own, and the campaign's record lists their
digests. A version never changes, so a process parses it only once.
"""

import functools
import hashlib
import json
from typing import TYPE_CHECKING, TypeVar, cast

from evohedra_schemas.errors import StoreError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import FORMAT, CampaignRecord, Record, Unkeyed

if TYPE_CHECKING:
    from evohedra.store.base import Store

R = TypeVar("R", bound=Record)

MAX_INLINE_CHARS = 2**16
"""A campaign's record of this size is parsed in a few milliseconds."""
_DIGESTS = "problem_digests"


class ProblemVersion(Unkeyed):
    """`id` is the SHA-256 of the problem's JSON."""

    kind = "problems"
    problem: Problem


def parse(kind: type[R], body: str) -> R:
    """Reads a record that is whole in one text. Raises ValueError if it is not one."""
    if kind is CampaignRecord:
        return cast(R, _parse_campaign(body))
    return kind.model_validate_json(body)


@functools.lru_cache(maxsize=8)
def _parse_campaign(body: str) -> CampaignRecord:
    """One request reads it a dozen times."""
    _require_known_format(json.loads(body))
    return CampaignRecord.model_validate_json(body)


def damaged(location: str, cause: object) -> StoreError:
    return StoreError(
        f"{location} is damaged, or is not a database that Evohedra wrote: {cause}. "
        "Keep it as it is, and restore a dump into a new store."
    )


class Codec:
    """Encodes and decodes the records of one store."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._problems: dict[tuple[str, str], Problem] = {}
        """The stored versions, by campaign and digest."""
        self._digests: dict[tuple[str, int], str] = {}
        """Their digests, by campaign and the identity of the object in `_problems`."""

    def encode(self, record: Record) -> str:
        """May write to the store, so call it before the record's own write begins."""
        if not isinstance(record, CampaignRecord):
            return record.model_dump_json()
        already_apart = (record.campaign, id(record.problems[0])) in self._digests
        if not already_apart and len(body := record.model_dump_json()) <= MAX_INLINE_CHARS:
            return body
        fields = record.model_dump(mode="json", exclude={"problems"})
        fields[_DIGESTS] = [self._save(record.campaign, problem) for problem in record.problems]
        return json.dumps(fields)

    def decode(self, kind: type[R], body: str) -> R:
        try:
            if kind is CampaignRecord and _DIGESTS in body:
                return cast(R, self._decode_campaign(body))
            return parse(kind, body)
        except (ValueError, KeyError, TypeError):
            cause = f"one of its {kind.kind} cannot be read"
            raise damaged(self._store.location, cause) from None

    def _decode_campaign(self, body: str) -> CampaignRecord:
        fields = json.loads(body)
        _require_known_format(fields)
        digests = fields.pop(_DIGESTS, None)
        if digests is None:
            return CampaignRecord.model_validate_json(body)
        record = CampaignRecord.model_validate(fields | {"problems": ()})
        name = record.campaign
        if unread := {digest for digest in digests if (name, digest) not in self._problems}:
            for version in self._store.get(ProblemVersion, name, unread).values():
                self._remember(version)
        problems = tuple(self._problems[name, digest] for digest in digests)
        return record.model_copy(update={"problems": problems})

    def _save(self, campaign: str, problem: Problem) -> str:
        if digest := self._digests.get((campaign, id(problem))):
            return digest
        digest = hashlib.sha256(problem.model_dump_json().encode()).hexdigest()
        version = ProblemVersion(campaign=campaign, id=digest, problem=problem)
        self._store.insert([version])
        self._remember(version)
        return digest

    def _remember(self, version: ProblemVersion) -> None:
        kept = self._problems.setdefault((version.campaign, version.id), version.problem)
        self._digests[version.campaign, id(kept)] = version.id


def _require_known_format(fields: dict[str, int | str]) -> None:
    if int(fields["format"]) > FORMAT:
        raise StoreError(
            f"The campaign {fields['id']!r} is stored in format {fields['format']}, and this "
            f"Evohedra reads up to {FORMAT}. Upgrade Evohedra."
        )
