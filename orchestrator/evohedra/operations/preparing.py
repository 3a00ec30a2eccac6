"""Turns a problem as its user wrote it into the one that is stored, or refuses it."""

import evohedra_worker as worker
from evohedra.jobs import controls
from evohedra.operations.idle_settings import refuse_idle_settings
from evohedra.state import renaming, versions
from evohedra_schemas import consistency
from evohedra_schemas.constraints import Stock
from evohedra_schemas.errors import about
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord
from evohedra_schemas.submissions import ProblemWithFiles


def prepared(problem: Problem, campaign: CampaignRecord | None = None) -> Problem:
    """With its tables and volumes worked out. `campaign` is the one that it is to update, if any.

    It is refused if no point obeys its rules.
    """
    files = problem.files if isinstance(problem, ProblemWithFiles) else {}
    if isinstance(problem, ProblemWithFiles):
        problem = problem.problem()
    previous = None
    if campaign:
        previous = renaming.renamed(campaign.problem, renaming.renames_in(campaign, problem))
        problem = _counting_stock_as(previous, problem)
    else:
        problem = renaming.without_former_names(problem)
    refuse_idle_settings(problem, previous)
    if problem.described:
        from evohedra.operations import descriptors  # It needs numpy, and most commands do not.

        problem = descriptors.computed(problem, previous, files)
    if problem.allowed_points:
        from evohedra.operations import point_lists

        with about("allowed_points"):
            problem = point_lists.with_table(problem, files)
    if problem.pipetting and not (previous and versions.same_space(problem, previous)):
        from evohedra.operations import pipetting  # Pint takes half a second to load.

        with about("pipetting"):
            problem = pipetting.with_volumes(problem, problem.pipetting, files)
    consistency.refuse_rules_on_measured(problem)
    if not (previous and versions.same_space(problem, previous)):
        worker.require_feasible(worker.space_of(problem))
    if problem.contexts:
        worker.require_contexts(worker.space_of(problem))
    controls.check(problem)
    return problem


def _counting_stock_as(previous: Problem, problem: Problem) -> Problem:
    """A stock keeps its `each_job` by default, or stock that was spent would count as left."""
    formulas = {stock.formula for stock in previous.stocks if stock.each_job}
    constraints = tuple(
        rule.model_copy(update={"each_job": True})
        if isinstance(rule, Stock)
        and rule.formula in formulas
        and "each_job" not in rule.model_fields_set
        else rule
        for rule in problem.constraints
    )
    if constraints == problem.constraints:
        return problem
    return versions.changed(problem, constraints=constraints)
