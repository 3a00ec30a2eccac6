"""The types of fields that several parts of a problem have, and the validators behind them."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from evohedra_schemas.base import Label, ListOf, Number

MAX_VALUES = 1000
MAX_MAGNITUDE = 1e12
_QUOTED_CHARS = 60


def repeated(items: Iterable[object]) -> object | None:
    return next((item for item, count in Counter(items).items() if count > 1), None)


def no_repeats(items: tuple[object, ...]) -> tuple[object, ...]:
    if (twice := repeated(items)) is not None:
        raise ValueError(f"{twice!r} is listed twice. Remove one.")
    return items


def lower_type(value: object) -> object:
    """Lets the `type` that picks a class be written in any letter case."""
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        return {**value, "type": value["type"].strip().lower()}
    return value


def path_as_text(given: object) -> object:
    """Lets a `Path` stand where a problem file has the name of a table."""
    return given.__fspath__() if hasattr(given, "__fspath__") else given


def one_complaint(message: str) -> WrapValidator:
    """Says this in place of pydantic's complaint for each type of a union.

    `{found}` in the message stands for the value that was refused.
    """

    def validate(given: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(given)
        except ValidationError:
            raise ValueError(message.format(found=repr(given)[:_QUOTED_CHARS])) from None

    return WrapValidator(validate)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Size = Annotated[Number, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Positive = Annotated[Number, Field(gt=0, le=MAX_MAGNITUDE)]
Labels = Annotated[
    ListOf[Label], Field(min_length=1, max_length=MAX_VALUES), AfterValidator(no_repeats)
]
When = dict[
    Label, Annotated[ListOf[Label | Number], Field(min_length=1), BeforeValidator(_as_list)]
]
"""Holds where every named variable has one of the values listed for it."""
