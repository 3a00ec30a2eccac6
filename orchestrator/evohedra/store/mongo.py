"""The store in MongoDB: a collection for each kind of record."""

import contextlib
import functools
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import pymongo
import pymongo.uri_parser
from bson import Timestamp
from pymongo.errors import BulkWriteError, PyMongoError

from evohedra.store import locations
from evohedra.store.base import CAMPAIGN_KINDS, Change, Heading, Indexed, R, Store, bumped
from evohedra.store.chunks import Chunks, Document
from evohedra.store.encoding import Codec, damaged
from evohedra.store.gridfs import GridFsContents
from evohedra_schemas.errors import StoreError
from evohedra_schemas.records import (
    KINDS,
    ArtefactRecord,
    CampaignRecord,
    ProblemPart,
    Record,
)
from evohedra_schemas.server_records import SERVER_KINDS, ServerLease

_DUPLICATE_KEY = 11000
_IDS_PER_QUERY = 20_000
_NOT_JOURNALED = pymongo.WriteConcern("majority", j=False)
_STAMP_SLACK_SECONDS = 2
"""A stamp can become visible after a later one, so the latest are read again."""
_ORDER = [("generation", 1), ("_id", 1)]
_INDEXES = {
    "tag": [("campaign", 1), ("tag", 1), *_ORDER],
    "state": [("campaign", 1), ("state", 1), *_ORDER],
    "generation": [("campaign", 1), *_ORDER],
}


class MongoStore(Store):
    def __init__(self, url: str) -> None:
        self.location = locations.mongo_location(url)
        try:
            # The client would only warn of a bad option, and quote what may be a password.
            pymongo.uri_parser.parse_uri(url, warn=False)
            # Without the journal, a killed mongod forgets writes that it had acknowledged. What no
            # majority of a replica set has can be rolled back, so it must not be read either.
            self._client: pymongo.MongoClient[Document] = pymongo.MongoClient(
                url,
                journal=True,
                w="majority",
                readConcernLevel="majority",
                serverSelectionTimeoutMS=5000,
                socketTimeoutMS=120_000,
                # These two say how soon a request to a member that is cut off is given up.
                connectTimeoutMS=5000,
                heartbeatFrequencyMS=3000,
            )
            self._db = self._client.get_default_database(
                "evohedra", read_preference=pymongo.ReadPreference.PRIMARY
            )
        except (PyMongoError, ValueError, TypeError, OSError):
            raise locations.invalid_url() from None
        self._codec = Codec(self)
        self._chunks = Chunks(self._db["chunks"])
        self._changes = self._db.get_collection("changes", write_concern=_NOT_JOURNALED)
        self._unstamped: set[str] = set()
        self._own_stamps: Counter[str] = Counter()
        self._stamping = threading.Lock()
        self._indexed = False
        self.contents: GridFsContents = GridFsContents(
            self._db, functools.partial(self._collection, ArtefactRecord)
        )

    def insert(self, records: Sequence[R]) -> list[R]:
        if not records:
            return []
        with self._collection(type(records[0])) as collection:
            documents = [self._document(record) for record in records]
            refused = set()
            try:
                collection.insert_many(documents, ordered=False)
            except BulkWriteError as error:
                refused = self._duplicates(error)
            for index, document in enumerate(documents):
                if index in refused:
                    self._chunks.discard(document)
                else:
                    self._chunks.discard_others(records[0].kind, document)
            if len(refused) < len(records):
                self._stamp(records[0].campaign)
        return [record for index, record in enumerate(records) if index not in refused]

    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        if not records:
            return []
        kind = type(records[0])
        successors = {_key(record.campaign, record.id): bumped(record) for record in records}
        # A bulk write only counts its matches, so each write is signed to learn which they were.
        signature: Document = {"writer": uuid.uuid4().hex}
        with self._collection(kind) as collection:
            documents = {key: self._document(new) | signature for key, new in successors.items()}
            writes = [
                pymongo.ReplaceOne({"_id": key, "version": document["version"] - 1}, document)
                for key, document in documents.items()
            ]
            if not durable:
                collection = collection.with_options(write_concern=_NOT_JOURNALED)
            try:
                matched = collection.bulk_write(writes, ordered=False).matched_count
            except BulkWriteError as error:
                self._duplicates(error)
                matched = error.details["nMatched"]
            if matched in (0, len(documents)):
                won = set(documents) if matched else set()
            else:
                won = {
                    document["_id"]
                    for query in _by_keys(list(documents))
                    for document in collection.find(query | signature, ["_id"])
                }
            for key, document in documents.items():
                if key in won:
                    self._chunks.discard_others(kind.kind, document)
                else:
                    self._chunks.discard(document)
            if won:
                self._stamp(records[0].campaign)
        return [record for key, record in successors.items() if key in won]

    def delete(self, kind: type[Record], campaign: str, ids: Collection[str]) -> None:
        with self._collection(kind) as collection:
            for query in _by_keys([_key(campaign, id) for id in ids]):
                large = list(collection.find(query | {"chunks": {"$exists": True}}))
                collection.delete_many(query)
                for document in large:
                    self._chunks.discard(document)
                self._stamp(campaign)

    def get(self, kind: type[R], campaign: str, ids: Collection[str]) -> dict[str, R]:
        found = []
        with self._collection(kind) as collection:
            for query in _by_keys([_key(campaign, id) for id in ids]):
                found += self._read(kind, functools.partial(collection.find, query))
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
            search = functools.partial(
                collection.find,
                {"campaign": campaign, **used},
                sort=_ORDER,
                limit=limit or 0,
                hint=next(iter(used), "generation"),
            )
            return self._read(kind, search)

    def ids(self, kind: type[Record], campaign: str) -> list[str]:
        prefix = _key(campaign, "")
        query = {"_id": {"$gte": prefix, "$lt": f"{campaign}0"}}  # "0" follows "/".
        with self._collection(kind) as collection:
            return [
                d["_id"].removeprefix(prefix)
                for d in collection.find(query, ["_id"], sort=[("_id", 1)])
            ]

    def tally(self, kind: type[Record], campaign: str, by: Indexed = "state") -> dict[str, int]:
        query = {"campaign": campaign}
        with self._collection(kind) as collection:
            # One pass, so that a record that changes state meanwhile is not counted twice.
            groups = collection.aggregate(
                [{"$match": query}, {"$group": {"_id": f"${by}", "count": {"$sum": 1}}}],
                hint="census" if by == "state" else by,
            )
            return {group["_id"]: group["count"] for group in groups}

    def campaigns(self, name: str | None = None) -> list[Heading]:
        query: Document = {}
        if name is not None:  # ";" follows ":".
            named = {"tag": {"$gte": f"{name}:", "$lt": f"{name};"}}
            query = {"$or": [named, {"_id": _key(name, name), "tag": ""}]}
        fields = ["campaign", "tag", "state", "generation"]
        with self._collection(CampaignRecord) as collection:
            return [
                Heading.of(*map(one.__getitem__, fields)) for one in collection.find(query, fields)
            ]

    def purge(self, campaign: str) -> None:
        for key in self.contents.keys(campaign):
            self.contents.delete(key)
        for kind in CAMPAIGN_KINDS:
            with self._collection(kind) as collection:
                self._chunks.discard_campaign(kind.kind, campaign)
                collection.delete_many({"campaign": campaign})
        with self._collection(CampaignRecord):
            self._changes.delete_one({"_id": campaign})
        self._codec.forget(campaign)

    def changes(self, since: float, campaign: str | None = None) -> dict[str, Change]:
        oldest = Timestamp(max(int(since) - _STAMP_SLACK_SECONDS, 0), 0)
        query = {"stamp": {"$gte": oldest}} if campaign is None else {"_id": campaign}
        with self._collection(CampaignRecord), self._stamping:
            self._write_stamps()
            return {
                one["_id"]: Change(
                    stamp=one["stamp"].time + one["stamp"].inc / 2**20,
                    by_others=one.get("count", 0) - self._own_stamps[one["_id"]],
                    unserved=one.get("unserved", 0),
                )
                for one in self._changes.find(query)
            }

    def verify(self) -> None:
        pass  # The server checks the checksum of every page that it reads.

    def close(self) -> None:
        with contextlib.suppress(PyMongoError), self._stamping:
            self._write_stamps()
        self._client.close()

    def _duplicates(self, error: BulkWriteError) -> set[int]:
        """The places of the writes that lost to another record. Any other refusal is raised."""
        refused = {each["index"]: each["code"] for each in error.details["writeErrors"]}
        if set(refused.values()) != {_DUPLICATE_KEY} or error.details["writeConcernErrors"]:
            raise StoreError(f"{self.location}: a write was refused.") from error
        return set(refused)

    def _stamp(self, campaign: str) -> None:
        self._unstamped.add(campaign)
        if not self.is_served:
            with self._stamping:
                self._write_stamps()

    def _write_stamps(self) -> None:
        """By MongoDB's clock, since those of the orchestrators differ."""
        if not (names := list(self._unstamped)):
            return
        stamp = {
            "$currentDate": {"stamp": {"$type": "timestamp"}},
            "$inc": {"count": 1, "unserved": int(not self.is_served)},
        }
        self._unstamped.difference_update(names)
        try:
            self._changes.bulk_write(
                [pymongo.UpdateOne({"_id": name}, stamp, upsert=True) for name in names], False
            )
        except PyMongoError:
            self._unstamped.update(names)
            raise
        self._own_stamps.update(names)

    def _document(self, record: Record) -> Document:
        fields = {
            "_id": _key(record.campaign, record.id),
            "campaign": record.campaign,
            "generation": record.generation,
            "state": record.state,
            "tag": record.lookup_key,
            "version": record.version,
        }
        return self._chunks.with_body(record.kind, fields, self._codec.encode(record))

    def _read(self, kind: type[R], search: Callable[[], Iterable[Document]]) -> list[R]:
        """Searches again if a record is replaced, and loses its chunks, while it is being read."""
        incomplete = None
        while True:
            records = []
            for document in search():
                if (body := self._chunks.body(kind.kind, document)) is None:
                    break
                records.append(self._codec.decode(kind, document["campaign"], body))
            else:
                return records
            if document == incomplete:
                raise damaged(self.location, f"a part of one of its {kind.kind} is missing")
            incomplete = document

    @contextmanager
    def _collection(self, kind: type[Record]) -> Iterator[pymongo.collection.Collection[Document]]:
        try:
            if not self._indexed:
                indexes = _INDEXES | {"census": [("campaign", 1), ("_id", 1), ("state", 1)]}
                kinds: list[type[Record]] = [*KINDS, *SERVER_KINDS, ProblemPart, ServerLease]
                for each in kinds:
                    self._db[each.kind].create_indexes(
                        [pymongo.IndexModel(k, name=n) for n, k in indexes.items()]
                    )
                self._db[CampaignRecord.kind].create_index(
                    "tag", name="name", unique=True, partialFilterExpression={"tag": {"$gt": ""}}
                )
                self._changes.create_index("stamp")
                self.contents.create_indexes()
                self._indexed = True
            yield self._db[kind.kind]
        except PyMongoError as error:
            raise StoreError(
                f"{self.location}: {str(error).partition(', Timeout:')[0][:300]}"
            ) from error


def _key(campaign: str, id: str) -> str:
    return f"{campaign}/{id}"


def _by_keys(keys: list[str]) -> Iterator[Document]:
    """Queries for these documents, each small enough for MongoDB."""
    for first in range(0, len(keys), _IDS_PER_QUERY):
        yield {"_id": {"$in": keys[first : first + _IDS_PER_QUERY]}}
