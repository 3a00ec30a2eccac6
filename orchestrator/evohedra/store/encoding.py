"""Records as the JSON text that both stores hold, so that no user's name is ever a key."""

from collections.abc import Collection
from typing import TYPE_CHECKING, TypeVar, cast

from evohedra.store.problems import CampaignCodec, Parts, known_format
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import CampaignRecord, ProblemPart, ProblemVersion, Record

if TYPE_CHECKING:
    from evohedra.store.base import Store

R = TypeVar("R", bound=Record)

_FORMAT_1_VERSIONS = "problem_digests"


def damaged(location: str, cause: object) -> StoreError:
    return StoreError(
        f"{location} is damaged, or is not a database that Evohedra wrote: {cause}. "
        "Keep it as it is, and restore a dump into a new store."
    )


class Codec:
    """Encodes and decodes the records of one store."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._campaigns: dict[str, CampaignCodec] = {}

    def encode(self, record: Record) -> str:
        """May write to the store, so call it before the record's own write begins."""
        if isinstance(record, CampaignRecord):
            return self._of_campaign(record.campaign).encode(record)
        return record.model_dump_json()

    def decode(self, kind: type[R], campaign: str, body: str) -> R:
        try:
            if kind is CampaignRecord:
                return cast(R, self._decode_campaign(campaign, body))
            return kind.model_validate_json(body)
        except (ValueError, KeyError, TypeError):
            cause = f"one of its {kind.kind} cannot be read"
            raise damaged(self._store.location, cause) from None

    def forget(self, campaign: str) -> None:
        self._campaigns.pop(campaign, None)

    def _decode_campaign(self, name: str, body: str) -> CampaignRecord:
        if _FORMAT_1_VERSIONS not in body or _FORMAT_1_VERSIONS not in (
            fields := known_format(body)
        ):
            return self._of_campaign(name).decode(body)
        digests = fields.pop(_FORMAT_1_VERSIONS)
        versions = self._store.get(ProblemVersion, name, digests)
        problems = [versions[digest].problem for digest in digests]
        return CampaignRecord.model_validate(fields | {"problems": problems})

    def _of_campaign(self, name: str) -> CampaignCodec:
        def read(digests: Collection[str]) -> Parts:
            return {id: one.text for id, one in self._store.get(ProblemPart, name, digests).items()}

        def write(parts: Parts) -> None:
            self._store.insert([ProblemPart(campaign=name, id=id, text=parts[id]) for id in parts])

        if name not in self._campaigns:
            self._campaigns[name] = CampaignCodec(read, write)
        return self._campaigns[name]
