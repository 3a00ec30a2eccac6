"""Turns what an evaluator has answered into the outcome of its job."""

from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from evohedra.evaluators.backends import Evaluation
from evohedra.sheets.rows import distinct_names
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Cell
from evohedra_schemas.errors import EvaluatorError
from evohedra_schemas.exchange import MAX_ERROR_CHARS, Offer, OpenJob, Outcome
from evohedra_schemas.explain import explain
from evohedra_schemas.grades import read_results
from evohedra_schemas.outcomes import result_cells, split_answer
from evohedra_schemas.points import outside_range


def outcome_of(job: OpenJob, offer: Offer, evaluation: Evaluation) -> Outcome:
    """An answer that is no valid result is the job's error."""
    error = evaluation.error
    if error is None:
        try:
            return _result(job, offer, evaluation.answer)
        except EvaluatorError as mistake:
            error = str(mistake)
    return Outcome(
        id=job.id,
        error=error.encode(errors="replace").decode()[:MAX_ERROR_CHARS],
        instrument_fault=evaluation.instrument_fault,
        lease=offer.lease,
    )


def _result(job: OpenJob, offer: Offer, answer: object) -> Outcome:
    if not isinstance(answer, Mapping) and len(offer.objectives) == 1:
        answer = {offer.objectives[0]: answer}
    given = answer if isinstance(answer, Mapping) else {}
    parts = split_answer(given, offer.objectives)
    if parts["meta"].pop("unmakeable", None) is True:
        return Outcome(id=job.id, unmakeable=True, meta=parts["meta"], lease=offer.lease)
    if not parts["values"]:
        wanted = " or ".join(map(repr, offer.objectives))
        raise EvaluatorError(f"its answer has no value for {wanted}: {repr(answer)[:200]}")
    try:
        outcome = Outcome.model_validate({"id": job.id, "lease": offer.lease, **parts})
    except ValidationError as error:
        raise EvaluatorError(explain(error, parts)[0].removeprefix("values: ")) from None
    values, mistakes = read_results(offer.levels, {**outcome.values, **outcome.grades})
    if mistakes:
        raise EvaluatorError(mistakes[0])
    for name, value in values.items():
        if mistake := outside_range(name, value, offer.ranges.get(name)):
            raise EvaluatorError(mistake)
    return outcome


def as_plate(outcomes: Sequence[Outcome]) -> str:
    told = [
        result_cells({**one.values, **one.grades}, one.bounds, one.std) | one.meta
        for one in outcomes
    ]
    objectives = list(
        dict.fromkeys(name for one in outcomes for name in (*one.values, *one.grades))
    )
    for outcome, cells in zip(outcomes, told, strict=True):
        if outcome.unmakeable:
            cells |= dict.fromkeys(objectives or [""], "unmakeable")
    names = list(dict.fromkeys([*objectives, *(name for cells in told for name in cells)]))
    rows: list[list[Cell]] = [
        [one.id, *map(cells.get, names)] for one, cells in zip(outcomes, told, strict=True)
    ]
    return Sheet(["id", *distinct_names(names, ["id"])], rows).csv().decode("utf-8-sig").rstrip()
