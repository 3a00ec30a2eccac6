"""The large parts that many tasks share, such as a problem or a model.

A task's JSON has only the digest of each. So a part is written once, and a worker that has it
already is not sent it again.
"""

import functools
import hashlib
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from evohedra_schemas.base import Contract

_C = TypeVar("_C", bound=Contract)

PartReader = Callable[[type[Contract], str], Contract]
"""Gives the part of a type and a digest. It is the context in which a task is validated."""

_written: dict[int, tuple[str, str]] = {}
"""By the identity of each part that is alive, its digest and its JSON. No contract changes."""


@dataclass(frozen=True)
class Message:
    """A task as it travels."""

    text: str
    parts: Mapping[str, str]
    """The JSON of each, by its digest."""

    @classmethod
    def of(cls, task: Contract) -> "Message":
        parts: dict[str, str] = {}
        return cls(task.model_dump_json(context=parts), parts)

    @property
    def size(self) -> int:
        return len(self.text) + sum(map(len, self.parts.values()))


def digest(part: Contract) -> str:
    """Of its content."""
    if id(part) not in _written:
        text = part.model_dump_json()
        _written[id(part)] = hashlib.sha256(text.encode()).hexdigest(), text
        weakref.finalize(part, _written.pop, id(part), None)
    return _written[id(part)][0]


def _refer(part: Contract, info: core_schema.SerializationInfo) -> str:
    reference = digest(part)
    if info.context is not None:
        info.context[reference] = _written[id(part)][1]
    return reference


def _resolve(kind: type[Contract], value: object, info: core_schema.ValidationInfo) -> Contract:
    if isinstance(value, kind):
        return value
    if not (isinstance(value, str) and info.context):
        raise ValueError(f"expected a {kind.__name__} or its digest")
    read: PartReader = info.context
    return read(kind, value)


class _ByDigest:
    def __get_pydantic_core_schema__(self, kind: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(
            functools.partial(_resolve, kind),
            serialization=core_schema.plain_serializer_function_ser_schema(_refer, info_arg=True),
        )


Part = Annotated[_C, _ByDigest()]
"""The type of a field that travels as a part."""
