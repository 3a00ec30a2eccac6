"""Operations for writing a problem: drafting it from a table, checking it, and changing it."""

from typing import Annotated, Any

from pydantic import Field

from evohedra.api.base import Context, Download, on_campaign, on_store, persons, viewers
from evohedra.operations import reviewing, steering
from evohedra.operations.consequences import consequences as what_follows
from evohedra.operations.idle_settings import refuse_idle_settings
from evohedra.state import versions
from evohedra.tables.source import Source
from evohedra_schemas import files
from evohedra_schemas.drafts import Draft, Review, stated_roles
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.http import MAX_PROBLEM_BYTES, WrittenProblem
from evohedra_schemas.problem import Problem
from evohedra_schemas.renames import Renames
from evohedra_schemas.roles import LOOK, WORK
from evohedra_schemas.submissions import ProblemWithFiles, named_tables

Columns = list[str] | None
Keys = Annotated[dict[str, Any], Field(description="The keys of a problem file.")]


@on_store("POST", "/problems/draft", persons, changes=False, is_costly=True)
def draft(
    context: Context,
    body: Source,
    maximize: Columns = None,
    minimize: Columns = None,
    result: Columns = None,
    variable: Columns = None,
    ignore: Columns = None,
) -> Draft:
    """Drafts a problem from the table in the body, and stores nothing."""
    from evohedra.drafts import drafting

    return drafting.draft(body, stated_roles(maximize, minimize, result, variable, ignore))


@on_store("POST", "/problems/read", persons, changes=False, max_bytes=files.MAX_FILE_BYTES)
def read(context: Context, body: Source) -> dict[str, Any]:
    """The keys of the problem file in the body, if it has no mistakes."""
    from evohedra.operations import problem_files

    problem = validated(Problem, files.parse_bytes(body.data, body.name), where=body.name)
    for name in named_tables(problem):
        raise InputError(f"{body.name} cannot name a file here, as it does with {name!r}.")
    refuse_idle_settings(problem)  # The form has no fields in which to mend them.
    return problem_files.as_written(problem)


@on_store("POST", "/problems/file", viewers, changes=False)
def write(context: Context, body: Problem) -> Download:
    """The problem as a TOML file."""
    from evohedra.operations import problem_files

    text = problem_files.as_toml(problem_files.as_written(body))
    return Download(f"{body.name}.toml", [text.encode()], "application/toml")


@on_store("POST", "/problems/review", persons, changes=False, is_costly=True)
def review(context: Context, body: Keys) -> Review:
    """A problem's mistakes with their places, or else some recipes that it allows."""
    from evohedra.analysis import survey

    try:
        return survey.review(steering.prepared(validated(ProblemWithFiles, body)))
    except InputError as error:
        return Review(mistakes=tuple(reviewing.placed(error, body)))


@on_store("POST", "/problems/rename", persons, changes=False)
def with_names(context: Context, problem: Keys, renames: Renames) -> dict[str, Any]:
    """The problem, which may be unfinished, with other names, in every rule and formula too."""
    try:
        return renames.problem(problem)
    except (AttributeError, KeyError, TypeError):
        raise InputError("That does not have the form of a problem file.") from None


@on_campaign("GET", "/problem", LOOK)
def problem(context: Context) -> Problem:
    """The newest version of the problem."""
    assert context.campaign
    return context.campaign.problem


@on_campaign("GET", "/problem/written", LOOK)
def written(context: Context) -> WrittenProblem:
    """The newest version as one would write it: without defaults or anything computed."""
    from evohedra.operations import problem_files

    assert context.campaign
    problems = context.campaign.problems
    return WrittenProblem(version=len(problems), problem=problem_files.as_written(problems[-1]))


@on_campaign("GET", "/problem/learned", LOOK)
def learned(context: Context) -> Problem:
    """As the models know it: also with the labels of imported results and earlier versions."""
    assert context.campaign
    return versions.widened(context.campaign.problems, context.repository.everything_learned())


@on_campaign("POST", "/problem/review", WORK, changes=False, is_costly=True)
def review_change(context: Context, body: Keys) -> Review:
    """As for a new problem, and with all that the change would do. It stores nothing."""
    from evohedra.analysis import survey

    try:
        new = steering.prepared(validated(ProblemWithFiles, body), context.campaign)
        sentences = tuple(what_follows(context.repository, new))
    except InputError as error:
        return Review(mistakes=tuple(reviewing.placed(error, body)))
    return survey.review(new).model_copy(update={"consequences": sentences})


@on_campaign(
    "POST", "/problem/consequences", WORK,
    changes=False, is_costly=True, max_bytes=MAX_PROBLEM_BYTES,
)  # fmt: skip
def consequences(context: Context, body: ProblemWithFiles) -> list[str]:
    """All that the change would do, or the error that it would meet. It stores nothing."""
    return what_follows(context.repository, steering.prepared(body, context.campaign))


@on_campaign("PUT", "/problem", WORK, is_costly=True, max_bytes=MAX_PROBLEM_BYTES)
def update(
    context: Context,
    body: ProblemWithFiles,
    version: Annotated[int | None, Field(description="Refuse if this is not the newest.")] = None,
) -> None:
    """Makes this the problem's newest version."""
    steering.update(context.repository, body, version)


@on_campaign(
    "PUT", "/problem/search", WORK, action="update", is_costly=True, max_bytes=MAX_PROBLEM_BYTES
)
def adopt_search(context: Context, body: ProblemWithFiles) -> bool:
    """Takes this problem's `search`, if that is new. All else must be as it is stored."""
    return steering.adopt_search(context.repository, body)
