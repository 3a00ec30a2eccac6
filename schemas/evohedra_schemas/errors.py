"""The errors that Evohedra raises on purpose. Their messages are written for the user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from evohedra_schemas.mistakes import Mistake, Sentence, as_mistake

_MAX_LINES = 100


class EvohedraError(Exception):
    """The base of every error that you can act on. Its message says what to do.

    Example:
        >>> try:
        ...     campaign.extend(0)
        ... except EvohedraError as error:
        ...     print(error)
        A campaign cannot be extended by 0. Give 1 or more.
    """

    code: ClassVar[str] = "error"
    """Names the class of the error, also in a server's answer."""

    def __init__(self, *sentences: str) -> None:
        super().__init__("\n".join(sentences))
        self._sentences = sentences

    @property
    def mistakes(self) -> list[Mistake]:
        """The message as data, with an entry for each thing that it says."""
        return list(map(as_mistake, self._sentences))


class InputError(EvohedraError, ValueError):
    """A problem, a sheet or a result was refused, and nothing was changed."""

    code = "input"


class InfeasibleError(InputError):
    """No recipe obeys all the rules of a problem. The message names the rules that conflict."""

    code = "infeasible"


class NotFoundError(EvohedraError, LookupError):
    """There is no such campaign, job or result."""

    code = "not-found"


class ConflictError(EvohedraError):
    """The request contradicts what is stored, or the campaign is paused or cancelled."""

    code = "conflict"


class NotReadyError(ConflictError):
    """A server has waited long enough for a batch. Ask again, with any `values` as arguments."""

    code = "not-ready"


class AccessError(EvohedraError):
    """A server does not know your token, or you may not do this."""

    code = "access"


class StoreError(EvohedraError):
    """The store or its server cannot be reached, read or written. It is safe to try again."""

    code = "store"


class TaskError(EvohedraError):
    """A generation or an analysis could not be computed."""

    code = "task"


class EvaluatorError(EvohedraError):
    """The evaluator kept failing, or a server refused it."""

    code = "evaluator"


@contextmanager
def using_file(path: object, advice: str = "") -> Iterator[None]:
    """Says why the system refused a file or a folder, under the name that the user knows it by."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {advice}".rstrip()) from None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Says where a mistake is, or which file could not be used."""
    try:
        yield
    except InputError as error:
        sentences = map(Sentence.from_mistake, error.mistakes)
        raise type(error)(Sentence.at(place, next(sentences)), *sentences) from None
    except OSError as error:
        raise InputError(f"{error.filename or place}: {error.strerror}.") from None


@contextmanager
def about(*place: str | int) -> Iterator[None]:
    """Gives each mistake the part of a problem that it is about, and leaves its text as it is."""
    try:
        yield
    except InputError as error:
        mistakes = (
            one.model_copy(
                update={
                    "place": place,
                    "where": "",
                    "cause": ": ".join(filter(None, [one.where, one.cause])),
                }
            )
            for one in error.mistakes
        )
        raise type(error)(*map(Sentence.from_mistake, mistakes)) from None


def refuse(problems: Iterable[str], advice: str = "Nothing was stored.") -> None:
    """Raises one error that lists all the problems, if there are any."""
    lines = list(problems)
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"... and {len(lines) - _MAX_LINES:,} more."]
    if lines:
        raise InputError(*lines, advice)
