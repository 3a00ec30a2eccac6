"""Finds a problem's mistakes with their places."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Mistake, Place

_NAMED_SECTIONS = ("objectives", "variables", "derived")


def placed(error: InputError, data: Mapping[str, Any]) -> list[Mistake]:
    """A conflict is shown beside each rule that has a part in it."""
    return [
        mistake.model_copy(update={"place": place})
        for mistake in error.mistakes
        for place in ([mistake.place] if mistake.place else _places_named(mistake.text, data))
    ]


def _places_named(text: str, data: Mapping[str, Any]) -> list[Place]:
    return list(dict.fromkeys(_named_in(text, data))) or [()]


def _named_in(text: str, data: Mapping[str, Any]) -> Iterator[Place]:
    for number in re.findall(r"^\s*constraint (\d+)", text, re.MULTILINE):
        yield "constraints", int(number) - 1
    for section in _NAMED_SECTIONS:
        for index, item in enumerate(data.get(section) or ()):
            name = str(item["name"]).strip()
            begins = re.search(rf"^\s*{re.escape(name)}(:| \()", text, re.MULTILINE)
            if begins or f"the name {name!r}" in text:
                yield section, index
    for section in ("objectives", "search"):
        if text.startswith(f"{section}:"):
            yield (section,)
