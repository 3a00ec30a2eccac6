"""Words that the terminal and the report share."""

from collections.abc import Mapping

from evohedra_schemas.base import Point
from evohedra_schemas.exchange import JobView, Result, Status
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture

_REASONS = {
    "budget": "the budget is spent",
    "target": "the target is reached",
    "patience": "patience ran out with no better result",
    "exhausted": "the space is exhausted: every allowed point has been tried",
    "model-only": "the generations on the model are done; `replicate` has any individual evaluated",
}


def number(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def figure(value: float, digits: int = 4) -> str:
    """So many significant digits, but a whole number in full."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {number(value)}" for name, value in values.items())


def present(problem: Problem, point: Point) -> Point:
    """A point without its absent components."""
    alone = {
        name for name, variable in problem.columns.items() if not isinstance(variable, Mixture)
    }
    return {
        name: value
        for name, value in point.items()
        if value or (value is not None and name in alone)
    }


def recipe(problem: Problem, point: Point) -> str:
    return pairs(present(problem, point))


def result(one: Result) -> str:
    return f"{pairs(one.values)} ({one.id}{f', mean of {one.replicates}' * (one.replicates > 1)})"


def state(status: Status) -> str:
    return status.state + (
        f" ({_REASONS.get(status.reason, status.reason)})" if status.reason else ""
    )


def aims(problem: Problem) -> str:
    parts = []
    for one in problem.objectives:
        parts += [f"{one.goal[:-3]}ise {one.name}"] if one.goal else []
        limits = (("at least", one.min), ("at most", one.max))
        parts += [
            f"keep {one.name} {words} {limit:g}" for words, limit in limits if limit is not None
        ]
    return f"To {' and '.join(parts)}"


def trouble(job: JobView) -> str:
    if job.flag:
        return f"it breaks {job.flag}"
    if job.state in ("leased", "overdue") and job.expires:
        return (
            f"{job.holder or 'an evaluator'} {'has' if job.state == 'leased' else 'had'} it until "
            f"{job.expires:%F %R} UTC"
        )
    return job.error or ""
