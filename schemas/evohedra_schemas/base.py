"""The strict base of every contract, and the scalar types that they share."""

import ast
import functools
import inspect
import itertools
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    SerializeAsAny,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

_Item = TypeVar("_Item")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")

# Pydantic turns a list into a tuple, but a type checker would refuse the list.
if TYPE_CHECKING:
    ListOf = Sequence[_Item]
else:
    ListOf = tuple[_Item, ...]


class Contract(BaseModel):
    """Immutable, with finite numbers and no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        """Describes each field by its docstring, and leaves out the examples in Python.

        Pydantic's `use_attribute_docstrings` would parse the source whenever a command starts.
        """
        schema = handler(core_schema)
        definition = handler.resolve_ref_schema(schema)
        if "description" in definition:
            definition["description"] = definition["description"].partition("\n\nExample:")[0]
        docstrings = field_docstrings(cls)
        for name, field in definition.get("properties", {}).items():
            if name in docstrings:
                field["description"] = docstrings[name]
        return schema


class Array(Contract):
    """Little-endian numbers, deflated, in base64: exact, and far quicker than JSON lists."""

    dtype: Literal["<f8", "<f4", "<i8", "<u8"]
    """The type of each number, as numpy names it."""
    shape: tuple[int, ...]
    """The length of each axis."""
    data: str
    """The numbers, row by row."""


@functools.cache
def field_docstrings(contract: type) -> dict[str, str]:
    """The docstring under each field of a class, including the fields that it inherits."""
    docstrings: dict[str, str] = {}
    for parent in contract.__bases__:
        docstrings |= field_docstrings(parent)
    if not contract.__module__.startswith("evohedra"):
        return docstrings
    for field, following in itertools.pairwise(
        _class_bodies(contract.__module__).get(contract.__name__, [])
    ):
        match field, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                docstrings[name] = " ".join(text.split())
    return docstrings


@functools.cache
def _class_bodies(module: str) -> dict[str, list[ast.stmt]]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node.body for node in tree.body if isinstance(node, ast.ClassDef)}


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _visible(text: str) -> str:
    # A spreadsheet would not give such text back as it was written.
    if text != text.strip() or _CONTROL_CHARACTER.search(text):
        raise ValueError(f"{text!r} has a control character or a space at one end. Remove it.")
    return text


def _keyword(value: object) -> object:
    return re.sub("ise$", "ize", value.strip().lower()) if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(_no_boolean)]
Whole = Annotated[int, BeforeValidator(_no_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_boolean)]
Label = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_visible)]
Keyword = BeforeValidator(_keyword)
"""Lets one of our own words be written in any letter case, and with -ise for -ize."""

Cell = str | int | float | None
Point = dict[str, SerializeAsAny[int | float | str | None]]
"""A value for every variable and component; None for a variable that does not exist there.

Writing a value by its own type takes half as long as trying each of the union's.
"""
Meta = dict[str, str | bool | int | float]
"""What is kept beside a result and not learned from, such as a sample's name or its operator."""


def without_round_off(number: float) -> float:
    """So that three steps of 0.1 are 0.3, and not 0.30000000000000004."""
    return float(f"{number:.12g}")
