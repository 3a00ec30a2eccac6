"""The errors that Evohedra raises on purpose. Their messages are written for the user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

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


class InputError(EvohedraError, ValueError):
    """A problem, a sheet or a result was refused, and nothing was changed."""


class InfeasibleError(InputError):
    """No recipe obeys all the rules of a problem. The message names the rules that conflict."""


class NotFoundError(EvohedraError, LookupError):
    """There is no such campaign, job or result."""


class ConflictError(EvohedraError):
    """The request contradicts what is stored, or the campaign is paused or cancelled."""


class StoreError(EvohedraError):
    """The store cannot be reached, read or written. It is safe to try again."""


class TaskError(EvohedraError):
    """A generation or an analysis could not be computed."""


class EvaluatorError(EvohedraError):
    """The evaluator kept failing, or a server refused it."""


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
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{error.filename or place}: {error.strerror}.") from None


def refuse(problems: Iterable[str], advice: str = "Nothing was stored.") -> None:
    """Raises one error that lists all the problems, if there are any."""
    lines = list(problems)
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"... and {len(lines) - _MAX_LINES:,} more."]
    if lines:
        raise InputError("\n".join([*lines, advice]))
