"""Which things a new version of the problem renames, and stored records in today's names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evohedra.state import versions
from evohedra.store.base import R
from evohedra_schemas.errors import refuse
from evohedra_schemas.explain import suggest, validated
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    CampaignRecord,
    EarlierResult,
    Generation,
    Individual,
    Job,
    Measurement,
)
from evohedra_schemas.renames import Renames
from evohedra_schemas.variables import Categorical, Mixture

Kinds = Mapping[str, str]
"""For each name, what kind of thing has it."""

_AMOUNT_OR_LABEL = "a variable or component"


def renames_in(campaign: CampaignRecord, new: Problem) -> Renames:
    """From the campaign's names to those of its next version."""
    stated = {one.name: one.was for one in (*new.variables, *new.objectives) if one.was}
    for mixture in (one for one in new.variables if isinstance(one, Mixture)):
        stated |= mixture.were
    known = {name: kind for one in campaign.problems for name, kind in _kinds(one).items()}
    names, mistakes = _matched(stated, _kinds(new), known, campaign.renames.names)

    labels = {}
    so_far = {new_name: old for old, new_name in names.items()}
    for variable in (one for one in new.variables if isinstance(one, Categorical)):
        name = so_far.get(variable.name, variable.name)
        former = campaign.renames.labels.get(name, {})
        if variable.were or former:
            known = dict.fromkeys(_labels(campaign.problems, name), "a label")
            # Labels that come with descriptors are checked once they are read.
            listed = dict.fromkeys(variable.values or variable.were, "a label")
            labels[variable.name], wrong = _matched(variable.were, listed, known, former)
            mistakes += [f"{variable.name}: {sentence}" for sentence in wrong]
    refuse(mistakes, "Nothing was changed.")
    return Renames(names=names, labels={name: one for name, one in labels.items() if one})


def renamed(problem: Problem, renames: Renames) -> Problem:
    if not renames:
        return problem
    return validated(Problem, renames.problem(problem.model_dump(mode="json")))


def without_former_names(problem: Problem) -> Problem:
    """As it is stored. The campaign itself remembers what was renamed."""

    def cleared(part: Any) -> Any:
        if part.was is None and not getattr(part, "were", None):
            return part
        return part.model_copy(
            update={"was": None} | ({"were": {}} if "were" in vars(part) else {})
        )

    variables = tuple(map(cleared, problem.variables))
    objectives = tuple(map(cleared, problem.objectives))
    if (variables, objectives) == (problem.variables, problem.objectives):
        return problem
    return versions.changed(problem, variables=variables, objectives=objectives)


def in_todays_names(renames: Renames, record: R) -> R:
    changes: dict[str, Any] = {}
    match record:
        case Measurement() | EarlierResult():
            changes = {
                key: renames.keyed(getattr(record, key)) for key in ("values", "bounds", "std")
            }
            changes["point"] = renames.point(record.point)
        case Individual():
            changes["point"] = renames.point(record.point)
            changes["predicted"] = renames.keyed(record.predicted)
        case Job():
            changes = {key: renames.point(getattr(record, key)) for key in ("point", "dosed")}
            changes["spoiled"] = tuple(map(renames.point, record.spoiled))
        case Generation():
            changes = {key: renames.point(getattr(record, key)) for key in ("shared", "fixed")}
    return record.model_copy(update=changes) if changes else record


def _matched(
    stated: Mapping[str, str], new: Kinds, known: Kinds, former: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """For each thing whose name changes its new one, and the mistakes.

    `stated` says what some of the `new` names were. To give a thing a `former` name of its own
    again needs no such word.
    """
    renames: dict[str, str] = {}
    mistakes = []
    for name, was in ({name: name for name in former if name in new} | dict(stated)).items():
        thing = former.get(was, was)
        if name == thing or (name in known and thing not in known):
            continue  # It was done in an earlier update, or before the campaign began.
        if name not in new:
            mistakes.append(f"were names {name!r}, which it does not have.{suggest(name, new)}")
        elif known.get(thing) != new[name]:
            alike = [one for one, kind in known.items() if kind == new[name]]
            mistakes.append(f"{name}: {was!r} was never {new[name]} here.{suggest(was, alike)}")
        elif name in known or former.get(name, thing) != thing or (was == name and thing in new):
            mistakes.append(
                f"{name}: something else has had this name, and printed plates still have it. "
                "Choose another."
            )
        elif thing in new or thing in renames:
            mistakes.append(f"{name}: it was {was!r}, but so is {renames.get(thing, thing)!r}.")
        else:
            renames[thing] = name
    return renames, mistakes


def _kinds(problem: Problem) -> dict[str, str]:
    return {
        **{one.name: "a mixture" for one in problem.variables},
        **dict.fromkeys(problem.columns, _AMOUNT_OR_LABEL),
        **{one.name: "an objective" for one in problem.objectives},
        **{one.name: "a derived value" for one in problem.derived},
        **dict.fromkeys(problem.slots, "a slot"),
    }


def _labels(problems: Sequence[Problem], name: str) -> Iterator[str]:
    for variable in (one.columns.get(name) for one in problems):
        if isinstance(variable, Categorical):
            yield from variable.values
