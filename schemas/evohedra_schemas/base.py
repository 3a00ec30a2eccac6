"""The strict base of every contract, and the scalar types that they share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Contract(BaseModel):
    """Immutable, with finite numbers and no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _visible(text: str) -> str:
    # A spreadsheet would not give such text back as it was written.
    if text != text.strip() or re.search(r"[\x00-\x1f\x7f]", text):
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

Point = dict[str, int | float | str | None]
"""A value for every variable and component; None for a variable that does not exist there."""
