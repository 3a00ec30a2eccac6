"""Says what a new version of the problem would do, before it is stored."""

from collections import Counter
from collections.abc import Iterator

from evohedra.jobs import batches, budget
from evohedra.jobs.review import verdicts
from evohedra.jobs.transitions import OPEN, is_unseen
from evohedra.operations import updating
from evohedra.operations.updating import NewVersion
from evohedra.state import ranking
from evohedra.state.plates import wells_of
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job
from evohedra_schemas.variables import Mixture
from evohedra_schemas.wording import figure, plural

MAX_REASONS = 10


def consequences(repository: Repository, problem: Problem) -> list[str]:
    """In sentences. It raises if `update` would."""
    campaign = repository.campaign()
    change = updating.new_version(repository, campaign, problem)
    if change.campaign == campaign:
        return ["Nothing changes."]
    after = repository.as_if(change.campaign)
    return [
        *_of_names(change),
        *_of_columns(after, change),
        *_of_ranking(repository, after, change),
        *_of_jobs(after),
        *_of_use(repository, after),
    ]


def _of_names(change: NewVersion) -> Iterator[str]:
    for old, new in change.renames.names.items():
        yield f"{old} is renamed to {new}. Its jobs and results follow it, with the same values."
    for name, labels in change.renames.labels.items():
        for old, new in labels.items():
            yield f"The label {old} of {name} is renamed to {new}. Its jobs and results follow it."


def _of_columns(after: Repository, change: NewVersion) -> Iterator[str]:
    *_, old, new = change.campaign.problems
    stored = after.trials()
    results = stored | {one.trial: one for one in change.promoted}
    jobs = [job.point for job in updating.handed_out(after) if job.id not in results]

    promoted = Counter(
        name
        for one in change.promoted
        for name in {*one.point, *one.values}
        - {*stored[one.trial].point, *stored[one.trial].values}
    )
    for name, count in sorted(promoted.items()):
        yield f"Results that take their {name} from the column that was kept as text: {count:,}."
    for name, variable in new.columns.items():
        if name not in old.columns and variable.assume is not None:
            lacking = sum(name not in one.point for one in results.values())
            yield (
                f"{name} is new. It counts as {wording.number(variable.assume)} in "
                f"{plural(lacking, 'result')}, and in {plural(len(jobs), 'job')} handed out."
            )
    for name, variable in old.columns.items():
        if name not in new.columns and not isinstance(variable, Mixture):
            yield (
                f"{name} is removed. Results and jobs keep their values of it, and the model takes "
                "its effect for noise."
            )
    for objective in old.measured:
        told = sum(objective.name in one.values for one in results.values())
        if told and objective.name not in {one.name for one in new.measured}:
            yield f"{objective.name} is no longer measured. Values that stay on record: {told:,}."
    for objective in new.learned:
        lacking = sum(
            bool(one.values) and objective.name not in one.values for one in results.values()
        )
        if lacking and objective.name not in {one.name for one in old.learned}:
            yield f"Results that have no {objective.name}: {lacking:,}."


def _of_ranking(repository: Repository, after: Repository, change: NewVersion) -> Iterator[str]:
    before = ranking.rank(repository)
    then = ranking.rank_with(after, change.promoted)
    was_out, will_be_out = before.ruled_out(), then.ruled_out()
    newly = Counter(rule for id, rule in will_be_out.items() if id not in was_out)
    for rule, count in newly.most_common(MAX_REASONS):
        yield (
            "Results that go on teaching, but can no longer be the best, "
            f"since they break {rule}: {count:,}."
        )
    if not newly:
        yield "No rule newly rules a result out."
    if again := len(was_out.keys() - will_be_out.keys()):
        yield f"Results that are allowed again: {again:,}."
    old, new = (next((one.id for one in each.front), None) for each in (before, then))
    if old != new:
        best = f"will be {wording.result(then.front[0])}" if new else "will be none"
        yield f"The best result {best}" + (f", in place of {old}." if old else ".")


def _of_jobs(after: Repository) -> Iterator[str]:
    jobs = after.find(Job, states=OPEN)
    rule_of, replaced = verdicts(after, after.campaign(), jobs)
    flagged = [job.id for job in jobs if rule_of[job.id] and not (is_unseen(job) or job.flag)]
    wells = wells_of(after, flagged)
    for id in flagged:
        yield f"{wording.job(id, wells.get(id))} has been handed out, and breaks {rule_of[id]}."
    if cleared := sum(bool(job.flag) and not rule_of[job.id] for job in jobs):
        yield f"Jobs that are allowed again: {cleared:,}."
    if replaced:
        yield f"Jobs that nobody has yet, and that are taken back: {len(replaced):,}."


def _of_use(repository: Repository, after: Repository) -> Iterator[str]:
    old, new = repository.campaign(), after.campaign()
    before = {one.formula: one for one in batches.stocks_left(repository, old)}
    for one in batches.stocks_left(after, new):
        if (was := before.get(one.formula)) != one:
            yield wording.stock(one) + (f" So far {figure(was.left)} were left." if was else "")
    spent = budget.spent(after, new)
    budgets = [one.problem.search.budget for one in (old, new)]
    if budgets[0] and budgets[0] != budgets[1]:
        yield f"The budget of {figure(budgets[0])}, with all that `extend` added, is replaced."
    if budgets[1] and (budgets[0], budget.spent(repository, old)) != (budgets[1], spent):
        yield f"The jobs so far take {figure(spent)} of the budget of {figure(budgets[1])}."
