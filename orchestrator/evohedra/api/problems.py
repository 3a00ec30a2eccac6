"""Operations for writing a problem: drafting it from a table, checking it, and changing it."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from evohedra.api.base import Context, Download, on_campaign, on_store, persons, viewers
from evohedra.operations import preparing, reviewing, updating
from evohedra.operations import typed as typed_values
from evohedra.operations.consequences import consequences as what_follows
from evohedra.state import versions
from evohedra.tables.source import Source
from evohedra_schemas import files
from evohedra_schemas.drafts import Draft, Review, stated_roles
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.http import MAX_PROBLEM_BYTES, RecipeFields, WrittenProblem
from evohedra_schemas.mistakes import Mistake
from evohedra_schemas.problem import Problem
from evohedra_schemas.renames import Renames
from evohedra_schemas.roles import LOOK, WORK
from evohedra_schemas.submissions import ProblemWithFiles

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
    return problem_files.as_written(problem)


@on_store("POST", "/problems/file", viewers, changes=False)
def write(context: Context, body: Problem) -> Download:
    """The problem as a TOML file."""
    from evohedra.operations import problem_files

    text = problem_files.as_toml(problem_files.as_written(body))
    return Download(f"{body.name}.toml", [text.encode()], "application/toml")


@on_store("GET", "/problems/schema", viewers)
def schema(context: Context) -> dict[str, Any]:
    """The JSON Schema of a problem file."""
    return _schema()


@functools.cache
def _schema() -> dict[str, Any]:
    return Problem.model_json_schema()


@on_store(
    "POST", "/problems/review", persons, changes=False, is_costly=True, max_bytes=MAX_PROBLEM_BYTES
)
def review(context: Context, body: Keys) -> Review:
    """A problem's mistakes with their places, or else some recipes that it allows."""
    return _review(context, body)


def _review(context: Context, form: dict[str, Any]) -> Review:
    from evohedra.analysis import survey

    unread: list[Mistake] = []
    keys = typed_values.read(form, unread)
    given, mistakes = reviewing.checked(keys, unread)
    if not given:
        return Review(mistakes=tuple(mistakes))
    keys.pop("files", None)  # The page has them, and they may be large.
    try:
        problem = preparing.prepared(given, context.admitted_to)
        sentences = what_follows(context.repository, problem) if context.admitted_to else []
        found = survey.review(problem)
    except InputError as error:
        return Review(mistakes=tuple(error.mistakes), problem=keys)
    return found.model_copy(update={"problem": keys, "consequences": tuple(sentences)})


@on_store("POST", "/problems/rename", persons, changes=False, max_bytes=MAX_PROBLEM_BYTES)
def with_names(context: Context, problem: Keys, renames: Renames) -> dict[str, Any]:
    """The problem, which may be unfinished, with other names, in every rule and formula too."""
    try:
        return renames.problem(problem)
    except (AttributeError, KeyError, TypeError):
        raise InputError("That does not have the form of a problem file.") from None


@on_campaign("GET", "/problem", LOOK)
def problem(context: Context) -> Problem:
    """The newest version of the problem."""
    return context.campaign.problem


@on_campaign("GET", "/problem/written", LOOK)
def written(context: Context) -> WrittenProblem:
    """The newest version as one would write it: without defaults or anything computed."""
    from evohedra.operations import problem_files

    problems = context.campaign.problems
    return WrittenProblem(version=len(problems), problem=problem_files.as_written(problems[-1]))


@on_campaign("GET", "/problem/learned", LOOK)
def learned(context: Context) -> Problem:
    """As the models know it: also with the labels of imported results and earlier versions."""
    return versions.widened(context.campaign.problems, context.repository.everything_learned())


@on_campaign(
    "POST", "/problem/review", WORK, changes=False, is_costly=True, max_bytes=MAX_PROBLEM_BYTES
)
def review_change(context: Context, body: Keys) -> Review:
    """As for a new problem, and with all that the change would do. It stores nothing."""
    return _review(context, body)


@on_campaign("POST", "/recipe", LOOK, changes=False)
def recipe(
    context: Context, typed: Mapping[str, Any], leaves_roles_open: bool = False
) -> RecipeFields:
    """Reads the fields of one recipe, fills in the others, and says which of them it has."""
    return typed_values.recipe(context.campaign.problem, typed, leaves_roles_open)


@on_campaign(
    "POST", "/problem/consequences", WORK,
    changes=False, is_costly=True, max_bytes=MAX_PROBLEM_BYTES,
)  # fmt: skip
def consequences(context: Context, body: ProblemWithFiles) -> list[str]:
    """All that the change would do, or the error that it would meet. It stores nothing."""
    return what_follows(context.repository, preparing.prepared(body, context.campaign))


@on_campaign("PUT", "/problem", WORK, is_costly=True, max_bytes=MAX_PROBLEM_BYTES)
def update(
    context: Context,
    body: ProblemWithFiles,
    version: Annotated[int | None, Field(description="Refuse if this is not the newest.")] = None,
) -> None:
    """Makes this the problem's newest version."""
    updating.update(context.repository, body, version)


@on_campaign(
    "PUT", "/problem/search", WORK, action="update", is_costly=True, max_bytes=MAX_PROBLEM_BYTES
)
def adopt_search(context: Context, body: ProblemWithFiles) -> bool:
    """Takes this problem's `search`, if that is new. All else must be as it is stored."""
    return updating.adopt_search(context.repository, body)
