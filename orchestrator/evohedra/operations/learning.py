"""Finds the stored campaigns that a campaign could learn from, and lets it learn from one."""

from collections.abc import Iterable, Mapping

from evohedra.engine import driver
from evohedra.import_export import earlier
from evohedra.sheets import exported
from evohedra.state import versions
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra.tables.cells import Row
from evohedra.tables.source import FrameSource
from evohedra_schemas.errors import InputError, NotFoundError, StoreError
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.http import Origin
from evohedra_schemas.names import full_name
from evohedra_schemas.objectives import Side
from evohedra_schemas.outcomes import result_cells, std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Measurement
from evohedra_schemas.renames import Renames
from evohedra_schemas.variables import Categorical, Mixture, Variable

_OPPOSITE: dict[Side, Side] = {"<": ">", ">": "<"}


def related(repository: Repository, others: Iterable[Repository]) -> dict[str, int]:
    """How many results each has, the most alike first. Those that it learns from are left out."""
    campaign = repository.campaign()
    ours = campaign.problem
    if not ours.search.method.models.candidates:
        return {}
    in_use = {one.table for one in repository.earlier("counts", "excluded")}
    found = []
    for other in others:
        try:
            theirs = other.campaign()
        except (StoreError, NotFoundError):  # One of a later release is no reason to offer none.
            continue
        if _origin(campaign, theirs) in in_use:
            continue
        likeness = _likeness(ours, theirs.problem)
        if likeness and (count := int(rank(other).table.results.has_values.sum())):
            found.append((-likeness, -count, _name_from_here(campaign, theirs, theirs.name)))
    return {name: -count for _, count, name in sorted(found)}


def _likeness(ours: Problem, theirs: Problem) -> int:
    """How many variables they share. It is 0 unless that is half of ours, and an objective too."""
    by_name = {variable.name: variable for variable in theirs.variables}
    shared = sum(
        one.name in by_name and _are_alike(one, by_name[one.name]) for one in ours.variables
    )
    objectives = {one.name for one in ours.measured} & {one.name for one in theirs.measured}
    return shared if objectives and 2 * shared >= len(ours.variables) else 0


def _are_alike(ours: Variable, theirs: Variable) -> bool:
    if isinstance(ours, Mixture) and isinstance(theirs, Mixture):
        return not set(ours.components).isdisjoint(theirs.components)
    return versions.share_values(ours, theirs)


def _name_from_here(ours: CampaignRecord, theirs: CampaignRecord, name: str) -> str:
    """With its group, if that is not ours."""
    return name if ours.group == theirs.group else full_name(theirs.group, name)


def _origin(ours: CampaignRecord, theirs: CampaignRecord) -> str:
    return f"campaign {_name_from_here(ours, theirs, theirs.first_name)}"


def _label(repository: Repository, origin: str, name: str) -> str:
    """What it was called the last time, so that a rename does not make it a second source."""
    rows = repository.earlier("counts", "excluded")
    return next((one.label or one.source for one in rows if one.table == origin), name)


def as_origin(repository: Repository) -> Origin:
    campaign = repository.campaign()
    ranking = rank(repository, campaign)
    told = ranking.records(ranking.believed)
    return Origin.model_construct(
        campaign=campaign.model_copy(update={"subscriptions": (), "log": ()}), results=tuple(told)
    )


def learn_from(
    repository: Repository,
    other: Origin,
    columns: Mapping[str, str],
    source: str | None = None,
    dry_run: bool = False,
) -> SheetReceipt:
    """Copies the results that count there, so that a dump of this campaign alone is whole."""
    campaign = repository.campaign()
    if (other.campaign.key, other.campaign.created) == (campaign.key, campaign.created):
        raise InputError(f"{repository.name} already learns from its own results.")
    name = _name_from_here(campaign, other.campaign, other.campaign.name)
    results = _without_copies(other.results, repository.trials())
    shared = len(other.results) - len(results)
    if not results:
        but = f" but those that {repository.name} has already" * bool(shared)
        raise InputError(f"{name} has no results to learn from{but}.")
    ours = campaign.problem
    theirs = versions.widened(other.campaign.problems, results)
    # What has been renamed there is found by the name that it still has here.
    former = other.campaign.renames
    own = [*ours.columns, *(one.name for one in ours.measured)]
    columns = {name: former.name(name) for name in own if name in former.names} | dict(columns)
    notes = [f"results left out because this campaign has them too: {shared:,}"] * bool(shared)
    names = {objective.name for objective in theirs.objectives}
    is_matched = any(one.name in names or one.name in columns for one in ours.measured)
    if not is_matched and len(ours.goals) == len(theirs.goals) == 1 and not ours.goals[0].formula:
        columns[ours.goals[0].name] = theirs.goals[0].name
        notes.append(f"its goal {theirs.goals[0].name} stands for {ours.goals[0].name}")

    goals = {objective.name: objective.goal for objective in theirs.goals}
    # Another quantity that is best at the other end, such as an overpotential for an activity.
    negated = {
        columns[one.name]
        for one in ours.goals
        if {goals.get(columns.get(one.name, "")), one.goal} == {"maximize", "minimize"}
    }
    notes += [f"{name} was negated, since its goal is the opposite" for name in sorted(negated)]
    relabelled = _in_our_labels(ours, former, columns)
    results = [one.model_copy(update={"point": relabelled.point(one.point)}) for one in results]
    table = _as_table(name, theirs, results, negated)
    origin = _origin(campaign, other.campaign)
    label = source or _label(repository, origin, name)
    receipt = earlier.import_results(repository, table, label, columns, dry_run, origin=origin)
    driver.tidy(repository)
    return receipt.model_copy(update={"notes": (*notes, *receipt.notes)})


def _without_copies(
    theirs: Iterable[Measurement], ours: Mapping[str, Measurement]
) -> list[Measurement]:
    """Those that are no copy of one of ours, and of which we have none. `ours` are by trial."""
    copied_here = {id for one in ours.values() for id in exported.former_ids(one.meta)}
    return [
        one
        for one in theirs
        if one.trial not in copied_here and ours.keys().isdisjoint(exported.former_ids(one.meta))
    ]


def _in_our_labels(ours: Problem, theirs: Renames, columns: Mapping[str, str]) -> Renames:
    labels = {}
    for variable in (one for one in ours.variables if isinstance(one, Categorical)):
        name = columns.get(variable.name, variable.name)
        former = theirs.labels.get(name, {})
        labels[name] = {
            new: old
            for old, new in former.items()
            if old in variable.values and new not in variable.values
        }
    return Renames(labels=labels)


def _as_table(
    name: str, problem: Problem, results: list[Measurement], negated: set[str]
) -> FrameSource:
    objectives = [objective.name for objective in problem.objectives]
    objectives += dict.fromkeys(std_name(name) for result in results for name in result.std)
    rows: list[Row] = [[*problem.columns, *objectives]]
    for result in results:
        values = {key: -one if key in negated else one for key, one in result.values.items()}
        bounds = {
            key: _OPPOSITE[side] if key in negated else side for key, side in result.bounds.items()
        }
        told = result_cells(problem.shown(values), bounds, result.std)
        cells = [*versions.restated(problem, result.point).values(), *map(told.get, objectives)]
        rows.append(
            ["" if one is None else one if isinstance(one, str) else float(one) for one in cells]
        )
    return FrameSource(name, b"", rows=rows, row_names=[result.trial for result in results])
