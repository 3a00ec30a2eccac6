"""Words that the terminal and the report share."""

import itertools
from collections.abc import Iterator, Mapping

from evohedra_schemas.base import Meta, Point
from evohedra_schemas.exchange import JobView
from evohedra_schemas.findings import Outlook, Prediction, Window
from evohedra_schemas.problem import Problem
from evohedra_schemas.status import Counts, Result, Revision, Status, StockLeft
from evohedra_schemas.variables import Mixture

MAX_META_SHOWN = 5
MAX_LINE_CHARS = 60
_REASONS = {
    "budget": "the budget is spent",
    "target": "the target is reached",
    "patience": "patience ran out with no better result",
    "exhausted": "the space is exhausted: every allowed point has been tried",
    "stock": "the stock is too low for another recipe",
    "none-found": "none found: no further recipe was found that obeys the rules",
    "outage": "the evaluator fails also where it once worked",
    "model-only": "the generations on the model are done; `replicate` has any individual evaluated",
}
MAX_NAMED_CAMPAIGNS = 10
DESCRIPTOR_KINDS = {
    "given": "your descriptors",
    "molecule": "the descriptors from SMILES",
    "element": "the properties of the elements",
}


def number(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def figure(value: float, digits: int = 4) -> str:
    """So many significant digits, but a whole number in full."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def well(plate: str, name: str) -> str:
    return f"well {name} of {plate}"


def job(id: str, place: str | None, name: str | None = None) -> str:
    """An imported row goes by its own name, and commands by its id."""
    if name:
        return f"{_one_line(name)} ({id})"
    return f"{id} in {place}" if place else id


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


def values(numbers: Mapping[str, float | str], bounds: Mapping[str, str]) -> str:
    return ", ".join(
        f"{name} {bounds.get(name, '=')} {number(one)}" for name, one in numbers.items()
    )


def meta(told: Meta) -> dict[str, str]:
    """The first few entries, each on one short line."""
    first = itertools.islice(told.items(), MAX_META_SHOWN)
    return {_one_line(name): _one_line(number(value)) for name, value in first}


def _one_line(text: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in text)
    return printable if len(text) <= MAX_LINE_CHARS else f"{printable[: MAX_LINE_CHARS - 3]}..."


def stock(one: StockLeft) -> str:
    whose = " for the open batch" if one.per == "batch" else ""
    return f"Stock of {one.formula}{whose}: {figure(one.left)} of {figure(one.max)} left."


def result(one: Result) -> str:
    source = job(one.id, one.place)
    if one.replicates > 1:
        source += f", mean of {one.replicates}"
    if one.meta:
        source = f"{pairs(meta(one.meta))}; {source}"
    estimates = "".join(
        f"; allowing for noise, its estimated {name} is {interval(estimate, of_true_value=True)}"
        for name, estimate in one.estimate.items()
    )
    waiting = f"; {outstanding(one)}" if one.outstanding else ""
    adjusted = {name: float(f"{value:.4g}") for name, value in one.adjusted.items()}
    on_average = f"; on an average plate, {values(adjusted, one.bounds)}" if adjusted else ""
    return f"{told(one)} ({source}){waiting}{on_average}{estimates}"


def told(one: Result | Revision) -> str:
    return values({**one.values, **one.grades}, one.bounds)


def outstanding(one: Result) -> str:
    verb = "is" if len(one.outstanding) == 1 else "are"
    return f"its {' and '.join(one.outstanding)} {verb} outstanding"


def interval(prediction: Prediction, of_true_value: bool = False) -> str:
    if prediction.levels:
        return levels(prediction)
    subject = "the true value" if of_true_value else "the next measurement"
    return (
        f"{prediction.mean:.4g} (95 % for {subject}: {prediction.low:.4g} to {prediction.high:.4g})"
    )


def levels(prediction: Prediction) -> str:
    """The likeliest first, and the others that are worth a word."""
    ranked = sorted(prediction.levels.items(), key=lambda pair: -pair[1])
    return " or ".join(f"{level} ({chance(one)})" for level, one in ranked if one >= 0.05)


def plate_effects(effects: Mapping[str, Mapping[str, tuple[float, float]]]) -> Iterator[str]:
    """From each objective's offset and factor on each plate."""
    for name, by_plate in effects.items():
        offsets, factors = zip(*by_plate.values(), strict=True)
        kind, sizes = ("offsets", offsets) if any(offsets) else ("factors", factors)
        yield (
            f"{name} differs between plates, by {kind} from {figure(min(sizes), 3)} to "
            f"{figure(max(sizes), 3)}. The ranking and the models allow for that."
        )


def window(found: Window) -> list[str]:
    """A line for each range, and for what is fixed."""
    lines = [
        f"{name}: {number(low)} to {number(high)}" for name, (low, high) in found.ranges.items()
    ]
    lines += [f"{name}: the rest of its mixture" for name in found.balance]
    return lines + [f"{name}: {number(value)}" for name, value in found.fixed.items()]


def judged(problem: Problem) -> str:
    """What a recommendation is for, if that is more than one experiment. It follows a noun."""
    parts = []
    if problem.contexts:
        parts.append(f"for every {' and '.join(one.name for one in problem.contexts)}")
    if problem.tolerances:
        parts.append("within the tolerances")
    return "".join(f" {part}" for part in parts)


def over(problem: Problem, name: str) -> str:
    """An objective's name, with how its contexts and tolerances are taken together."""
    objective = next(one for one in problem.objectives if one.name == name)
    if not problem.is_robust:
        return name
    return f"{name} at worst" if objective.counts_worst else f"{name} on average"


def chance(probability: float) -> str:
    """No more exactly than a model can know it."""
    if probability < 0.05:
        return "under 5 %"
    return "over 95 %" if probability > 0.95 else f"about {5 * round(20 * probability)} %"


def no_outlook(problem: Problem) -> str:
    has_limits = any((one.min, one.max) != (None, None) for one in problem.objectives)
    or_limits = ", or no result is likely to meet the limits" if has_limits else ""
    return (
        "It is too early to say what another batch may gain: the model cannot yet predict results "
        f"that it has not seen{or_limits}."
    )


def outlook(one: Outlook) -> str:
    if not one.batch:
        return f"There is no further recipe to try for {one.objective}."
    # Where a gain is rare, the batch that is luckier than nine others has none.
    luck = f", or with luck {figure(one.at_best, 2)}" if one.at_best > one.expected else ""
    best = (
        f"move the Pareto front in {one.objective}"
        if one.of_front
        else f"improve the best {one.objective}"
    )
    return (
        f"One more batch of {one.batch:,} has a chance of {chance(one.chance)} to {best} by more "
        f"than {figure(one.noticeable, 2)}. Expect a gain of {figure(one.expected, 2)}{luck}."
    )


def state(status: Status) -> str:
    return state_with(status.state, status.reason)


def state_with(state: str, reason: str | None) -> str:
    return state + (f" ({_REASONS.get(reason, reason)})" if reason else "")


def counts(one: Status | Counts, budget: float | None = None) -> str:
    evaluated = f"{one.evaluated:,} evaluated" + (f" of {budget:,}" if budget else "")
    others = {
        "pending": one.pending,
        "failed": one.failed,
        "unmakeable": one.unmakeable,
        "imported": one.imported,
    }
    return ", ".join([evaluated, *(f"{count:,} {word}" for word, count in others.items() if count)])


def cost(status: Status) -> str:
    budget = f" of {figure(status.budget)}" if status.budget else ""
    return f"jobs so far cost {figure(status.spent)}{budget}"


def earlier_campaigns(status: Status) -> str:
    return f"It also learns from {campaigns(status.earlier)}."


def campaigns(results: Mapping[str, int]) -> str:
    """From each one's number of results."""
    listed = [f"{name} ({plural(count, 'result')})" for name, count in results.items()]
    others = len(listed) - MAX_NAMED_CAMPAIGNS
    more = f" and {others} more" if others > 0 else ""
    return ", ".join(listed[:MAX_NAMED_CAMPAIGNS]) + more


def aims(problem: Problem) -> str:
    parts = []
    for one in problem.objectives:
        if one.value is not None:
            parts.append(f"bring {one.name} to {one.text(one.value)}")
        elif one.goal:
            parts.append(f"{one.goal.replace('ize', 'ise')} {one.name}")
        limits = (("at least", one.min), ("at most", one.max))
        parts += [
            f"keep {one.name} {words} {one.text(limit)}"
            for words, limit in limits
            if limit is not None
        ]
    return f"To {' and '.join(parts)}"


def trouble(job: JobView) -> str:
    if job.flag:
        return "; ".join(filter(None, [job.error, f"it breaks {job.flag}"]))
    if job.state == "queued" and job.holder == "a plate":
        return "a plate has it"
    if job.state in ("leased", "overdue") and job.scheduler_id:
        return f"the scheduler has it as {job.scheduler_id}"
    if job.state in ("leased", "overdue") and job.expires:
        return (
            f"{job.holder or 'an evaluator'} {'has' if job.state == 'leased' else 'had'} it until "
            f"{job.expires:%F %R} UTC"
        )
    return job.error or ""
