"""The errors that Evohedra raises on purpose. Their messages are written for the user."""

from collections.abc import Iterable


class EvohedraError(Exception):
    """The base of every error that the user can act on."""


class InputError(EvohedraError, ValueError):
    """A problem, a sheet or a result was refused, and nothing was changed."""


class InfeasibleError(InputError):
    """No point obeys all the rules of a problem."""


class NotFoundError(EvohedraError, LookupError):
    """There is no such campaign or job."""


class ConflictError(EvohedraError):
    """The request contradicts what is stored."""


class StoreError(EvohedraError):
    """The store cannot be reached, read or written."""


class TaskError(EvohedraError):
    """A task could not be computed."""


class EvaluatorError(EvohedraError):
    """An evaluator gave no result."""


def refuse(problems: Iterable[str], advice: str = "Nothing was stored.") -> None:
    """Raises one error that lists all the problems, if there are any."""
    if lines := list(problems):
        more = [f"... and {len(lines) - 100:,} more."] if len(lines) > 100 else []
        raise InputError("\n".join([*lines[:100], *more, advice]))
