"""Turns pydantic's errors into lines that name the place in the user's own words."""

import difflib
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evohedra_schemas.base import Contract
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Place, Sentence, as_mistake, said_by

AnyContract = TypeVar("AnyContract", bound=Contract)

_MAX_LINES = 20
_QUOTED_CHARS = 60
_MIN_SIMILARITY = 0.7
"""How alike, by difflib's ratio, a known word must be to be offered for a misspelt one."""
_MAX_COMPARED = 2000
"""In a catalogue some word is always near, and finding it would take seconds for each mistake."""
_SINGULAR = {
    "derived": "derived value",
    "fidelities": "fidelity",
    "variables": "variable",
    "constraints": "constraint",
    "objectives": "objective",
}


def suggest(word: object, known: Iterable[object]) -> str:
    """A sentence that offers the known word nearest to a misspelt one, or nothing."""
    if isinstance(known, Sized) and len(known) > _MAX_COMPARED:
        return ""
    spellings = {str(item).casefold(): item for item in known if item != word}
    close = difflib.get_close_matches(str(word).casefold(), spellings, n=1, cutoff=_MIN_SIMILARITY)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def validated(contract: type[AnyContract], data: object, where: object = "") -> AnyContract:
    """The data as that contract, or an `InputError` with a line for each mistake."""
    try:
        return contract.model_validate(data)
    except ValidationError as error:
        lines = explain_details(error.errors(), data, contract)
        raise InputError(*(Sentence.at(where, line) for line in lines)) from None


def explain(error: ValidationError, data: object, contract: object = None) -> list[Sentence]:
    return explain_details(error.errors(), data, contract)


def explain_details(details: list[ErrorDetails], data: object, contract: object) -> list[Sentence]:
    """A misspelt key is compared with those of the `contract` and of its parts."""
    # A list whose items were refused is reported as too short as well, which is only noise.
    details = [d for d in details if d["type"] != "too_short" or not d["input"]] or details
    details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
    return list(dict.fromkeys(_line(detail, data, contract) for detail in details[:_MAX_LINES]))


def _line(detail: ErrorDetails, data: object, contract: object) -> Sentence:
    place = detail["loc"]
    kind = detail["type"]
    context = detail.get("ctx", {})
    found = repr(detail["input"])[:_QUOTED_CHARS]
    if kind == "json_invalid" or (kind == "missing" and not place):
        return Sentence.of("The body must be JSON.", code="json_invalid")
    if kind == "extra_forbidden":
        key = place[-1]
        place = place[:-1]
        text = f"unknown key {key!r}.{suggest(key, _keys(contract))}"
    elif kind == "missing":
        key = place[-1]
        place = place[:-1]
        what = f"the key {key!r}" if isinstance(key, str) else f"item {key + 1}"
        text = f"{what} is missing."
    elif kind == "union_tag_not_found" and isinstance(detail["input"], dict):
        tag = context["discriminator"].strip("'")
        typos = difflib.get_close_matches(tag, [str(key) for key in detail["input"]], n=1)
        text = "".join(f"unknown key {key!r}: " for key in typos) + f"the key {tag!r} is missing."
    elif kind == "union_tag_invalid":
        text = f"{context['tag']!r} is not one of {context['expected_tags']}."
    elif kind in ("model_type", "model_attributes_type"):
        text = f"should be a table of keys and values (found {found})."
    elif kind == "value_error":
        said = as_mistake(said_by(context["error"]))
        where = ": ".join(filter(None, [*_path(place, data), said.where]))
        keys = (*_keys_to(detail, data), *said.place)
        return Sentence.of(
            said.cause,
            said.remedy,
            code=said.code or kind,
            where=where,
            place=keys,
            **said.values | {"found": found},
        )
    else:
        message = detail["msg"].replace("Input should", "should").replace("Tuple", "the list")
        text = f"{message.replace('valid tuple', 'list')} (found {found})."
    where = ": ".join(_path(place, data))
    return Sentence.of(text, code=kind, where=where, place=_keys_to(detail, data), found=found)


def _keys_to(detail: ErrorDetails, node: Any) -> Place:
    """Pydantic's location, without the names of the classes that it has tried on the way."""
    place: list[str | int] = []
    for key in detail["loc"]:
        in_list = isinstance(node, list | tuple) and key in range(len(node))
        if in_list or (isinstance(node, dict) and key in node):
            node = node[key]
            place.append(key)
    return (*place, detail["loc"][-1]) if detail["type"] == "missing" else tuple(place)


def _path(place: Iterable[int | str], node: object) -> list[str]:
    words: list[str] = []
    for key in place:
        if isinstance(node, dict) and key in node:
            node = node[key]
            words.append(str(key))
        elif isinstance(node, list | tuple) and isinstance(key, int) and key < len(node):
            node = node[key]
            name = node.get("name") if isinstance(node, dict) else None
            owner = words.pop() if words else ""
            numbered = f"{_SINGULAR.get(owner, f'{owner}: item')} {key + 1}"
            words.append(name if isinstance(name, str) and name else numbered)
    return words


def _keys(annotation: object) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from _keys(field.annotation)
    for part in get_args(annotation):
        yield from _keys(part)
