"""Finds a problem's mistakes with their places, and what a new version would rule out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from evohedra.jobs.transitions import OPEN, is_unseen
from evohedra.operations import steering
from evohedra.state import ranking, rules
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.drafts import Mistake
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain_details
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job

_NAMED_SECTIONS = ("objectives", "variables", "derived")
MAX_REASONS = 10

Place = tuple[str | int, ...]


def prepared_or_mistakes(
    data: Mapping[str, Any], previous: Problem | None = None
) -> Problem | list[Mistake]:
    """For a problem that came over HTTP, and so may name no files."""
    try:
        problem = Problem.model_validate(data)
        steering.refuse_files(problem)
        return steering.prepared(problem, previous)
    except ValidationError as error:
        details = [one for one in error.errors() if one["type"] != "too_short" or not one["input"]]
        return [
            mistake
            for detail in details or error.errors()
            for mistake in placed(
                explain_details([detail], data)[0], data, _field(detail["loc"], data)
            )
        ]
    except InputError as error:
        return placed(str(error), data)


def consequences(repository: Repository, problem: Problem) -> list[str]:
    """What making this the newest version would do, in sentences. It raises if `update` would."""
    campaign = repository.campaign()
    changed = campaign.model_copy(update=steering.new_version(repository, campaign, problem))
    if changed.problems == campaign.problems:
        return ["Nothing changes."]
    before = ranking.rank(repository, campaign)
    after = ranking.rank_as_if(repository, changed)
    was_out = before.ruled_out()
    will_be_out = after.ruled_out()
    newly = Counter(rule for id, rule in will_be_out.items() if id not in was_out)
    sentences = [
        "Results that go on teaching, but can no longer be the best, "
        f"since they break {rule}: {count:,}."
        for rule, count in newly.most_common(MAX_REASONS)
    ] or ["No rule newly rules a result out."]
    if again := len(was_out.keys() - will_be_out.keys()):
        sentences.append(f"Results that are allowed again: {again:,}.")
    old, new = (next((one.id for one in each.front), None) for each in (before, after))
    if old != new:
        best = f"will be {wording.result(after.front[0])}" if new else "will be none"
        sentences.append(f"The best result {best}" + f", in place of {old}." * bool(old))
    jobs = repository.find(Job, states=OPEN)
    for job, rule in zip(jobs, rules.broken_by_jobs(changed, jobs), strict=True):
        if rule and not is_unseen(job) and not job.flag:
            sentences.append(f"{job.id} has been handed out, and breaks {rule}.")
    return sentences


def _field(location: Place, data: Mapping[str, Any]) -> Place:
    """Pydantic's location, without the name of the class that an item's `type` has chosen."""
    match location:
        case (str(section), int(index), *rest) if isinstance(data.get(section), list):
            item = data[section][index]
            kind = item.get("type") if isinstance(item, dict) else None
            return section, index, *[key for key in rest if key != kind or key in item][:1]
    return location[:2]


def placed(text: str, data: Mapping[str, Any], place: Place = ()) -> list[Mistake]:
    """A conflict is shown beside each rule that has a part in it."""
    places = [place] if place else list(dict.fromkeys(_named_in(text, data))) or [()]
    return [Mistake(place=one, text=text) for one in places]


def _named_in(text: str, data: Mapping[str, Any]) -> Iterator[Place]:
    for number in re.findall(r"^\s*constraint (\d+)", text, re.MULTILINE):
        yield "constraints", int(number) - 1
    for section in _NAMED_SECTIONS:
        for index, item in enumerate(data.get(section) or ()):
            name = str(item["name"]).strip()
            begins = re.search(rf"^\s*{re.escape(name)}(:| \()", text, re.MULTILINE)
            if begins or f"the name {name!r}" in text:
                yield section, index
    for section in ("objectives", "search"):
        if text.startswith(f"{section}:"):
            yield (section,)
