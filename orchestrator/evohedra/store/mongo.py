"""The store in MongoDB: a collection for each kind of record."""

import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pymongo
from pymongo.errors import BulkWriteError, PyMongoError

from evohedra.store.base import R, Store, bumped, parse
from evohedra_schemas.errors import InputError, StoreError
from evohedra_schemas.records import KINDS, CampaignRecord, Record

Document = dict[str, Any]

_DUPLICATE_KEY = 11000
_IDS_PER_QUERY = 20_000
_ORDER = [("generation", 1), ("_id", 1)]
_INDEXES = {
    "tag": [("campaign", 1), ("tag", 1), *_ORDER],
    "state": [("campaign", 1), ("state", 1), *_ORDER],
    "generation": [("campaign", 1), *_ORDER],
}


class MongoStore(Store):
    def __init__(self, url: str) -> None:
        self.location = re.sub(r"//.*@", "//", url).partition("?")[0]
        try:
            # Without the journal, a killed mongod forgets writes that it had acknowledged.
            self._client: pymongo.MongoClient[Document] = pymongo.MongoClient(
                url, journal=True, serverSelectionTimeoutMS=5000, socketTimeoutMS=120_000
            )
        except (PyMongoError, ValueError):
            raise InputError(
                f"{self.location} is not a valid MongoDB URL. Percent-encode its password."
            ) from None
        self._db = self._client.get_default_database(
            "evohedra", read_preference=pymongo.ReadPreference.PRIMARY
        )
        self._indexed = False

    def insert(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        with self._collection(type(records[0])) as collection:
            try:
                collection.insert_many(map(_document, records), ordered=False)
                return list(records)
            except BulkWriteError as error:
                refused = {each["index"]: each["code"] for each in error.details["writeErrors"]}
                if set(refused.values()) != {_DUPLICATE_KEY} or error.details["writeConcernErrors"]:
                    raise StoreError(f"{self.location}: a write was refused.") from error
                return [record for index, record in enumerate(records) if index not in refused]

    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        if not records:
            return []
        # A bulk write only counts its matches, so each write is signed to learn which they were.
        writer, new = uuid.uuid4().hex, {_key(r.campaign, r.id): bumped(r) for r in records}
        writes = [
            pymongo.ReplaceOne(
                {"_id": key, "version": r.version - 1}, _document(r) | {"writer": writer}
            )
            for key, r in new.items()
        ]
        with self._collection(type(records[0])) as collection:
            if not durable:
                collection = collection.with_options(write_concern=pymongo.WriteConcern(1, j=False))
            matched = collection.bulk_write(writes, ordered=False).matched_count
            if matched in (0, len(new)):
                return list(new.values())[:matched]
            won = set(collection.distinct("_id", {"_id": {"$in": list(new)}, "writer": writer}))
        return [record for key, record in new.items() if key in won]

    def get(self, kind: type[R], campaign: str, ids: Collection[str]) -> dict[str, R]:
        keys, found = [_key(campaign, id) for id in ids], []
        with self._collection(kind) as collection:
            for first in range(0, len(keys), _IDS_PER_QUERY):
                query = {"_id": {"$in": keys[first : first + _IDS_PER_QUERY]}}
                found += [parse(kind, document["body"]) for document in collection.find(query)]
        return {record.id: record for record in found}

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
        among = None if states is None else {"$in": list(states)}
        filters = {"tag": tag, "state": among, "generation": generation}
        used = {field: value for field, value in filters.items() if value is not None}
        with self._collection(kind) as collection:
            cursor = collection.find(
                {"campaign": campaign, **used},
                sort=_ORDER,
                limit=limit or 0,
                hint=next(iter(used), "generation"),
            )
            return [parse(kind, document["body"]) for document in cursor]

    def ids(self, kind: type[Record], campaign: str) -> list[str]:
        prefix = _key(campaign, "")
        query = {"_id": {"$gte": prefix, "$lt": f"{campaign}0"}}  # "0" follows "/".
        with self._collection(kind) as collection:
            return [
                d["_id"].removeprefix(prefix)
                for d in collection.find(query, ["_id"], sort=[("_id", 1)])
            ]

    def tally(self, kind: type[Record], campaign: str) -> dict[str, int]:
        query = {"campaign": campaign}
        with self._collection(kind) as collection:
            # One pass, so that a record that changes state meanwhile is not counted twice.
            groups = collection.aggregate(
                [{"$match": query}, {"$group": {"_id": "$state", "count": {"$sum": 1}}}],
                hint="census",
            )
            return {group["_id"]: group["count"] for group in groups}

    def campaigns(self, state: str | None = None) -> list[str]:
        with self._collection(CampaignRecord) as collection:
            return sorted(collection.distinct("campaign", {"state": state} if state else {}))

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _collection(self, kind: type[Record]) -> Iterator[pymongo.collection.Collection[Document]]:
        try:
            if not self._indexed:
                indexes = _INDEXES | {"census": [("campaign", 1), ("_id", 1), ("state", 1)]}
                for each in KINDS:
                    self._db[each.kind].create_indexes(
                        [pymongo.IndexModel(k, name=n) for n, k in indexes.items()]
                    )
                self._indexed = True
            yield self._db[kind.kind]
        except PyMongoError as error:
            raise StoreError(
                f"{self.location}: {str(error).partition(', Timeout:')[0][:300]}"
            ) from error


def _key(campaign: str, id: str) -> str:
    return f"{campaign}/{id}"


def _document(record: Record) -> Document:
    return {
        "_id": _key(record.campaign, record.id),
        "campaign": record.campaign,
        "generation": record.generation,
        "state": record.state,
        "tag": record.tag,
        "version": record.version,
        "body": record.model_dump_json(),
    }
