"""Keeps the text of a large record in several documents, since one holds at most 16 MiB.

The chunks are written first, under a name that no other write uses. The record's own document
then points to them, so its insert or replacement is still the one atomic write.
"""

import uuid
from typing import Any

from pymongo.collection import Collection

Document = dict[str, Any]

CHUNK_CHARS = 3 * 2**20
"""At most 12 MiB, since a character takes up to four bytes."""


class Chunks:
    """A chunk's id is kind/record/version/write/number, so related chunks form a range of ids."""

    def __init__(self, collection: Collection[Document]) -> None:
        self._collection = collection
        self._large: set[str] = set()
        """The records that have been seen with chunks. Replacing another needs no cleaning up."""

    def with_body(self, kind: str, document: Document, body: str) -> Document:
        """The document with the body in it, or with a pointer to the chunks that now hold it."""
        if len(body) <= CHUNK_CHARS:
            return document | {"body": body}
        record = _record_prefix(kind, document)
        self._large.add(record)
        prefix = f"{record}{document['version']:012}/{uuid.uuid4().hex}/"
        chunks = [
            {"_id": f"{prefix}{number:06}", "text": body[start : start + CHUNK_CHARS]}
            for number, start in enumerate(range(0, len(body), CHUNK_CHARS))
        ]
        self._collection.insert_many(chunks)
        return document | {"chunks": {"prefix": prefix, "count": len(chunks)}}

    def body(self, kind: str, document: Document) -> str | None:
        """None if some of it is gone."""
        if "chunks" not in document:
            return document.get("body")
        self._large.add(_record_prefix(kind, document))
        chunks = self._collection.find(_own_chunks(document), sort=[("_id", 1)])
        texts = [chunk["text"] for chunk in chunks]
        return "".join(texts) if len(texts) == document["chunks"]["count"] else None

    def discard(self, document: Document) -> None:
        """Removes the chunks of a write that lost its race, or of a record that is removed."""
        if "chunks" in document:
            self._collection.delete_many(_own_chunks(document))

    def discard_campaign(self, kind: str, campaign: str) -> None:
        prefix = f"{kind}/{f'{campaign}/'.encode().hex()}"
        self._collection.delete_many({"_id": {"$gte": prefix, "$lt": f"{prefix}~"}})

    def discard_others(self, kind: str, document: Document) -> None:
        """Removes the chunks of earlier versions, and of writes of this one that were killed."""
        if (record := _record_prefix(kind, document)) in self._large:
            so_far = {"_id": {"$gte": record, "$lt": f"{record}{document['version'] + 1:012}"}}
            own = {"$nor": [_own_chunks(document)]} if "chunks" in document else {}
            self._collection.delete_many(so_far | own)


def _record_prefix(kind: str, document: Document) -> str:
    # In hexadecimal, so that one record's id cannot begin like another's prefix.
    return f"{kind}/{document['_id'].encode().hex()}/"


def _own_chunks(document: Document) -> Document:
    prefix = document["chunks"]["prefix"]
    return {"_id": {"$gte": prefix, "$lt": f"{prefix}~"}}
