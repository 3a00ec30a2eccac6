"""Finds all the mistakes in a problem's form at once, each with its place."""

from collections.abc import Mapping, Sequence
from typing import Any

from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.mistakes import Mistake, Place
from evohedra_schemas.submissions import ProblemWithFiles

Keys = dict[str, Any]

MAX_ROUNDS = 30
_STAND_IN = "a part that is being mended"


def checked(keys: Keys, unread: Sequence[Mistake]) -> tuple[ProblemWithFiles | None, list[Mistake]]:
    """The problem, or else its mistakes, after those of the numbers that were left `unread`.

    Validation stops at a wrong part, since later checks rely on it. So each one is replaced by a
    stand-in, and the rest is checked again. The stand-ins are written into `keys`.
    """
    mistakes = list(unread)
    ambiguous = {one.place for one in unread}
    replaced: set[Place] = set()
    dropped: dict[str, set[int]] = {"constraints": set(), "controls": set()}
    for _ in range(MAX_ROUNDS):
        try:
            problem = validated(ProblemWithFiles, _without(keys, dropped))
        except InputError as error:
            found = [_in_whole_form(one, dropped) for one in error.mistakes]
        else:
            return None if mistakes else problem, mistakes
        found = [one for one in found if _part(one) not in replaced]
        mistakes += [one for one in found if one.place not in ambiguous]
        parts = set(map(_part, found))
        if not parts or not all(_replace(keys, part, dropped) for part in parts):
            break
        replaced |= parts
    return None, mistakes


def _part(mistake: Mistake) -> Place:
    """The section that it is in, or the item of a section that is a list."""
    place = mistake.place
    return place[:2] if place[1:] and isinstance(place[1], int) else place[:1]


def _without(keys: Keys, dropped: Mapping[str, set[int]]) -> Keys:
    return keys | {
        section: [part for index, part in enumerate(keys[section]) if index not in indices]
        for section, indices in dropped.items()
        if indices
    }


def _in_whole_form(mistake: Mistake, dropped: Mapping[str, set[int]]) -> Mistake:
    """With the index that its item has once the dropped ones are counted too."""
    section, index, *rest = (*mistake.place, None, None)[: max(len(mistake.place), 2)]
    if not (isinstance(section, str) and isinstance(index, int)):
        return mistake
    for gone in sorted(dropped.get(section, ())):
        index += gone <= index
    return mistake.model_copy(update={"place": (section, index, *rest)})


def _replace(keys: Keys, part: Place, dropped: dict[str, set[int]]) -> bool:
    """Puts in something valid that has the names which other parts use. False if it cannot."""
    match part:
        case ("name",):
            keys["name"] = "campaign"
        case ("search" | "pipetting" | "allowed_points" as section,):
            keys.pop(section, None)
        case ("objectives",) if isinstance(keys.get("objectives"), list):
            keys["objectives"] = [*keys["objectives"], {"name": _STAND_IN, "goal": "maximize"}]
        case ("constraints" | "controls" as section, int(index)):
            dropped[section].add(index)
        case ("variables" | "objectives" | "derived" as section, int(index)):
            old = keys[section][index]
            keys[section][index] = _stand_in(section, old if isinstance(old, dict) else {}, index)
        case _:
            return False
    return True


def _stand_in(section: str, old: Keys, index: int) -> Keys:
    name = str(old.get("name") or f"{_STAND_IN}: {section} {index}")
    if section == "objectives":
        return {"name": name} | ({"goal": "maximize"} if old.get("goal") else {})
    if section == "derived":
        return {"name": name, "formula": "1"}
    for key in ("components", "values"):
        if isinstance(old.get(key), list) and old[key]:
            return {"name": name, "type": old.get("type"), key: old[key]}
    return {"name": name, "type": "continuous", "bounds": [0, 1]}
