"""What is wrong, as data: a code, the place, the values and the remedy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

from evohedra_schemas.base import Cell, Contract

Place = tuple[str | int, ...]
Remedy = Literal[
    "skip-bad", "correct", "encoding", "decimal", "map-column", "map-amounts", "assume", "was",
    "keep-name", "variable", "force", "raise-stock", "import-fidelity", "group", "page",
    "well-plate", "map-readings", "wells", "printed-wells",
]  # fmt: skip

IN_PYTHON: dict[Remedy, str] = {
    "skip-bad": "Mend these cells, or give skip_bad=True to tell_plate or import_results to store "
    "the other rows.",
    "correct": "To replace stored results, tell them with correct=True.",
    "encoding": "Give its encoding, such as cp1252 or utf-16, or save it as CSV UTF-8.",
    "decimal": "Or give the decimal mark.",
    "map-column": "Name it with columns={{{name!r}: ...}}, or give the variable an assume.",
    "map-amounts": "Or import with columns={{{name!r}: ...}} for each.",
    "assume": "Say what it was then, with assume = ...",
    "was": 'If it is, give it was = "{name}".',
    "keep-name": "Keep that name, or give it as was.",
    "variable": "Name one as a variable.",
    "force": "Choose another file, or give force=True.",
    "raise-stock": "Raise its max, and update the problem.",
    "import-fidelity": "Reject it, and import the result with its fidelity.",
    "group": "Give one as the group.",
    "page": "Name one with page=...",
    "well-plate": "Name it with plate=...",
    "map-readings": "Say which with columns={{{name!r}: ...}}.",
    "printed-wells": "First ask again with the size that you printed, such as wells=96.",
    "wells": "Give its jobs wells by asking again with wells=96, if that is how you laid them out.",
}
"""The remedies that differ between the fronts. The command line and the pages have their own."""


class Mistake(Contract):
    """One thing that an error has to say.

    Example:
        >>> try:
        ...     campaign.import_results(Source("a.csv", b"temperature,solvent,yield\\nhot,THF,1"))
        ... except InputError as error:
        ...     print(error.mistakes[0].code, error.mistakes[0].place)
        cell (2, 'temperature')
    """

    text: str
    """All of it as a sentence."""
    code: str = ""
    """What kind it is, if that is narrower than the error's own code."""
    place: Place = ()
    """The row and the column of a cell, or the keys that lead to a part of a problem."""
    where: str = ""
    """That place in words, with the name of any file."""
    cause: str = ""
    """What is wrong there."""
    values: dict[str, Cell] = {}
    """What it is about, such as the `name` that a remedy is for."""
    remedy: Remedy | None = None
    """What to do, if the command line, Python and the pages each have their own way."""

    def in_words(self, remedies: Mapping[Remedy, str]) -> str:
        """Gives the sentence with another front's remedy.

        Args:
            remedies: The words for each, in which `{name}` stands for that value.
        """
        return _joined(remedies, self.cause, self.where, self.remedy, self.values)


class Sentence(str):
    """The text of a `Mistake` that keeps its parts, so that it can go wherever a message goes."""

    parts: dict[str, Any]

    @classmethod
    def of(
        cls,
        cause: str,
        remedy: Remedy | None = None,
        *,
        code: str = "",
        where: str = "",
        place: Place = (),
        **values: Cell,
    ) -> Self:
        sentence = cls(_joined(IN_PYTHON, cause, where, remedy, values))
        sentence.parts = {"cause": cause, "where": where, "place": place, "code": code}
        sentence.parts |= {"remedy": remedy, "values": values}
        return sentence

    @classmethod
    def at(cls, where: object, text: str, place: Place = (), code: str = "") -> Self:
        """Puts a place before any message. One that has a place already is then inside it."""
        parts = _parts(text)
        return cls.of(
            parts["cause"],
            parts.get("remedy"),
            code=parts.get("code") or code,
            where=": ".join(filter(None, [str(where), parts.get("where")])),
            place=parts.get("place") or place,
            **parts.get("values", {}),
        )

    @classmethod
    def from_mistake(cls, mistake: Mistake) -> Self:
        sentence = cls(mistake.text)
        sentence.parts = mistake.model_dump(exclude={"text"})
        return sentence


def wrong(key: str, cause: str, code: str = "") -> ValueError:
    """For a validator of a whole part, to say which of its keys is at fault."""
    return ValueError(Sentence.of(cause, code=code, place=(key,)))


@contextmanager
def within(where: str, *place: str | int) -> Iterator[None]:
    """For a validator of a whole problem, to say which of its parts is at fault."""
    try:
        yield
    except ValueError as error:
        inner = as_mistake(said_by(error))
        sentence = Sentence.of(
            inner.cause,
            inner.remedy,
            code=inner.code,
            where=": ".join(filter(None, [where, inner.where])),
            place=(*place, *inner.place),
            **inner.values,
        )
        raise ValueError(sentence) from None


def as_mistake(text: str) -> Mistake:
    # Users' text may hold halves of characters, which pydantic would refuse.
    return Mistake.model_construct(text=str(text), **_parts(text))


def said_by(error: Exception) -> str:
    """Its message, with the parts if it has any."""
    return error.args[0] if error.args and isinstance(error.args[0], Sentence) else str(error)


def _parts(text: str) -> dict[str, Any]:
    return text.parts if isinstance(text, Sentence) else {"cause": text}


def _joined(
    remedies: Mapping[Remedy, str],
    cause: str,
    where: str,
    remedy: Remedy | None,
    values: Mapping[str, Cell],
) -> str:
    advice = f" {remedies[remedy].format_map(values)}" if remedy else ""
    return f"{where}: {cause}{advice}" if where else f"{cause}{advice}"
