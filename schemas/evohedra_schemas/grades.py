"""Results that are one of a few levels, such as clear, hazy or precipitate.

Such a result is stored and learned as the place of its level in the list, from 0.
"""

import re
from collections.abc import Mapping, Sequence
from numbers import Real

from evohedra_schemas.explain import suggest

MAX_LEVELS = 20
_YES = {"yes", "y", "true", "1", "+", "pass", "passed", "ok", "✓", "✔"}
_NO = {"no", "n", "false", "0", "-", "fail", "✗", "✘"}


def as_text(told: object) -> str:
    """A spreadsheet makes a number of the level 3, and Python a truth value of yes."""
    if isinstance(told, Real) and not isinstance(told, bool):
        return f"{float(told):.15g}"
    return " ".join(str(told).split())


def place_of(levels: Sequence[str], told: object) -> int:
    """In any letter case. Of two levels such as no and yes, the other usual words count too."""
    text = as_text(told)
    folded = [as_text(level).casefold() for level in levels]
    if text.casefold() in folded:
        return folded.index(text.casefold())
    if whole := re.fullmatch(r"(\d+)[.,]0+", text):  # As pandas writes a column with gaps.
        return place_of(levels, whole[1])
    is_yes_or_no = len(levels) == 2 and _YES & {*folded} and _NO & {*folded}
    for words in (_YES, _NO):
        if is_yes_or_no and text.casefold() in words:
            return int(folded[1] in words)
    listed = f"{', '.join(levels[:-1])} or {levels[-1]}"
    raise ValueError(f"{text[:60]!r} is not one of its levels: {listed}.{suggest(text, levels)}")


def no_and_yes(labels: Sequence[str]) -> list[str] | None:
    """Two of the labels in that order, if all of them say one or the other."""
    no, yes = ([one for one in labels if one.casefold() in words] for words in (_NO, _YES))
    return [no[0], yes[0]] if no and yes and len(no + yes) == len(labels) else None


def read_results(
    levels: Mapping[str, Sequence[str]], told: Mapping[str, float | str]
) -> tuple[dict[str, float], list[str]]:
    """As they are stored, with a sentence on each that cannot be. `levels` are by objective."""
    values = {}
    mistakes = []
    for name, value in told.items():
        try:
            if name in levels:
                values[name] = float(place_of(levels[name], value))
            elif isinstance(value, str):
                raise ValueError(f"expected a number, not the text {value[:40]!r}")
            else:
                values[name] = value
        except ValueError as error:
            mistakes.append(f"{name}: {error}")
    return values, mistakes


def level_at(levels: Sequence[str], place: float) -> str:
    """The nearest one, for the mean of replicates."""
    return levels[min(max(int(place + 0.5), 0), len(levels) - 1)]
