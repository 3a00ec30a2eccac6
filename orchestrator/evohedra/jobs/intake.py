"""Takes in the outcomes of jobs. A result is on disk before its job is closed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

from evohedra.jobs.changes import as_cells, differences
from evohedra.jobs.outcomes import as_stored, in_todays_names, outside_bounds
from evohedra.jobs.revisions import Comparison, Revisions, compare, revisions
from evohedra.jobs.transitions import OPEN, after, answered, change
from evohedra.state import plates, suspects, versions
from evohedra.state.repository import Repository, now
from evohedra_schemas import wording
from evohedra_schemas.base import Cell, Point
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.exchange import MAX_CHANGES, Change, Outcome, Receipt
from evohedra_schemas.field_types import repeated
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.outcomes import std_name
from evohedra_schemas.points import PointReader
from evohedra_schemas.records import Job, Measurement

OnConflict = Literal["refuse", "keep", "correct"]
"""A result that contradicts the stored one is refused, is kept beside it, or takes its place."""

MAX_LISTED_CONFLICTS = 20


def take(
    repository: Repository,
    outcomes: Sequence[Outcome],
    on_conflict: OnConflict = "refuse",
    dry_run: bool = False,
    note: str | None = None,
) -> Receipt:
    """Stores all the outcomes or, if one is bad, none."""
    if twice := repeated(outcome.id for outcome in outcomes):
        raise InputError(f"{twice} is given twice. Nothing was stored.")
    intake = _Intake(repository, outcomes, on_conflict, note)
    new = intake.measurements() + intake.retractions()
    comparisons = intake.compare(new, intake.stored)
    if on_conflict == "refuse":
        intake.refuse_conflicts(comparisons)
    if not dry_run:
        comparisons = intake.store(new, comparisons)
    receipt = intake.receipt(comparisons)
    if dry_run:
        return receipt.model_copy(update={"changes": intake.changes(comparisons, receipt)})
    intake.close_jobs(comparisons, receipt.failed)
    change(repository, intake.without_result, intake.with_told_doses)
    return receipt


class _Intake:
    """Some outcomes, and what the store holds of their jobs."""

    def __init__(
        self,
        repository: Repository,
        outcomes: Sequence[Outcome],
        on_conflict: OnConflict,
        note: str | None,
    ) -> None:
        self.repository = repository
        self.on_conflict = on_conflict
        self.note = note
        self.campaign = repository.campaign()
        ids = [outcome.id for outcome in outcomes]
        self.jobs = repository.get(Job, ids)
        self.stored = self._revisions(ids)
        named = (in_todays_names(self.campaign.renames, outcome) for outcome in outcomes)
        self.outcomes = {
            one.id: self._with_kept_values(one) for one in as_stored(self.campaign.problems, named)
        }
        self.errors = {
            k: one for k, one in self.outcomes.items() if one.error and not one.unmakeable
        }
        self.without_result: dict[str, Point] = {}
        """What was really made for each job that is told a dose, a note or an error."""
        self.received = now()

    def measurements(self) -> list[Measurement]:
        """A record for each outcome that has a result. Raises one error for all the mistakes."""
        problems = self.campaign.problems
        reader = PointReader(versions.widened(problems, []) if len(problems) > 1 else problems[0])
        # A job that was handed out under an earlier version of the problem answers in its terms.
        ever = {objective.name for problem in problems for objective in problem.measured}
        retired = ever - {objective.name for objective in problems[-1].measured}
        measurements = []
        sentences = []
        for id, outcome in self.outcomes.items():
            origin = self._result(id) or self.jobs.get(id) or self._last(id)
            if not origin:
                sentences.append(f"{id}: the campaign {self.campaign.name} has no such job.")
                continue
            point, mistakes = reader.dosed(self._made(id), outcome.point)
            values = {name: value for name, value in outcome.values.items() if name not in retired}
            mistakes |= reader.results(values)
            for name in set(outcome.retract) - ever - set(map(std_name, ever)):
                mistakes[name] = f"{name!r} is not an objective."
            if outcome.retract and self.on_conflict != "correct":
                mistakes[""] = "only a correction can take a result back."
            sentences += [f"{id}: {sentence}" for sentence in mistakes.values()]
            if id not in self.errors and (outcome.values or outcome.unmakeable):
                measurements.append(self._measurement(outcome, origin, point))
            elif id in self.jobs:
                self.without_result[id] = point
        refuse(sentences)
        return measurements

    def with_told_doses(self, job: Job) -> Job | None:
        """The job with the real doses and the notes that it was told, if those are new."""
        planned = versions.in_todays_columns(self.campaign.problems, job.point)
        dosed = {
            k: value for k, value in self.without_result[job.id].items() if value != planned.get(k)
        }
        new = job.model_copy(update={"dosed": dosed, "meta": job.meta | self.outcomes[job.id].meta})
        return None if new == job or job.state == "done" else new

    def retractions(self) -> list[Measurement]:
        """An error that is told for a job with a result contradicts that result."""
        retractions = []
        for id, outcome in self.errors.items():
            # An evaluator's late error, or an old sheet from before a retry, changes nothing.
            has_failed_before = id in self.jobs and self.jobs[id].failures > 0
            is_outdated = self.on_conflict == "keep" or (
                self.on_conflict == "refuse" and has_failed_before
            )
            result = self._result(id)
            if result and not is_outdated:
                note = self.note or outcome.error
                changes = {"id": id, "retracted": True, "note": note, "received": self.received}
                changes["meta"] = result.meta | outcome.meta
                changes["point"] = result.point | outcome.point
                retractions.append(result.model_copy(update=changes))
        return retractions

    def compare(self, new: Sequence[Measurement], stored: Revisions) -> list[Comparison]:
        correcting = self.on_conflict == "correct"
        return [
            compare(
                result,
                stored.get(result.trial, []),
                correcting=correcting,
                retried=self._is_open(result.trial),
                retract=self.outcomes[result.trial].retract,
                observed=self.campaign.problem.observed,
            )
            for result in new
        ]

    def refuse_conflicts(self, comparisons: Sequence[Comparison]) -> None:
        conflicts = [one.record for one in comparisons if one.verdict == "conflicts"]
        if not conflicts:
            return
        wells = plates.wells_of(self.repository, [one.trial for one in conflicts])
        lines = [
            f"{wording.job(new.trial, wells.get(new.trial))} is already stored with "
            f"{differences(self.campaign.problem, new, self.stored[new.trial][-1])}."
            for new in conflicts[:MAX_LISTED_CONFLICTS]
        ]
        raise ConflictError(*lines, Sentence.of("Nothing was stored.", "correct"))

    def store(self, new: Sequence[Measurement], comparisons: list[Comparison]) -> list[Comparison]:
        """Returns the final comparisons: a result that lost a race is compared with the winner."""
        to_write = [one for one in comparisons if one.verdict != "repeated" or one.adds_meta]
        written = self.repository.insert([one.record for one in to_write])
        overtaken = {one.record.trial for one in to_write if one.verdict != "conflicts"}
        overtaken -= {result.trial for result in written}
        if not overtaken:
            return comparisons
        settled = [one for one in comparisons if one.record.trial not in overtaken]
        again = [result for result in new if result.trial in overtaken]
        return settled + self.store(again, self.compare(again, self._revisions(overtaken)))

    def receipt(self, comparisons: Sequence[Comparison]) -> Receipt:
        fields: defaultdict[str, list[str]] = defaultdict(list)
        unmeasured: Point = dict.fromkeys(self.campaign.problem.observed)
        for comparison in comparisons:
            result = comparison.record
            field = "measured" if comparison.verdict == "completed" else comparison.verdict
            fields[field].append(result.trial)
            if comparison.verdict in ("measured", "unmakeable") and result.trial in self.jobs:
                if result.late:
                    fields["late"].append(result.trial)
                if result.point | unmeasured != self._planned(result.trial) | unmeasured:
                    fields["dosed_differently"].append(result.trial)
        compared = {one.record.trial for one in comparisons}
        for id in (id for id in self.outcomes if id not in compared):
            if id in self.errors and self._is_open(id) and not self._result(id):
                fields["failed"].append(id)
            else:
                is_new = id in self.without_result and self.with_told_doses(self.jobs[id])
                fields["noted" if is_new else "repeated"].append(id)
            is_dosed = (
                id in self.without_result
                and self.without_result[id] | unmeasured != self._made(id) | unmeasured
            )
            if is_dosed and not self._result(id):
                fields["dosed_differently"].append(id)
        with_new_values = ("measured", "completed", "corrected")
        changed = [one.record for one in comparisons if one.verdict in with_new_values]
        if found := suspects.among(self.repository, changed, self.campaign):
            fields["suspect"] = [one.result.trial for one in found]
            fields["warnings"] += suspects.warnings(self.repository, found)
        repeated = set(fields["repeated"])
        told = {id: one.point for id, one in self.outcomes.items() if id not in repeated}
        fields["warnings"] += outside_bounds(self.campaign.problem, told)
        return Receipt.model_validate(fields)

    def changes(self, comparisons: Sequence[Comparison], receipt: Receipt) -> tuple[Change, ...]:
        """For a preview."""
        found = []
        for id in (*receipt.failed, *receipt.noted):
            made = self._made(id)
            cells: dict[str, Cell] = {
                k: v for k, v in self.without_result[id].items() if v != made.get(k)
            }
            cells |= {"result": "failed"} if id in receipt.failed else {}
            found.append(Change(id=id, old=None, new=self.outcomes[id].meta | cells))
        for one in comparisons:
            if len(found) < MAX_CHANGES and (one.verdict != "repeated" or one.adds_meta):
                new = one.record
                old = self._last(new.trial)
                cells = as_cells(
                    self.campaign.problem, new, old.point if old else self._planned(new.trial)
                )
                found.append(
                    Change(
                        id=new.trial,
                        old=old and as_cells(self.campaign.problem, old, new.point),
                        new=cells,
                    )
                )
        wells = plates.wells_of(self.repository, [one.id for one in found[:MAX_CHANGES]])
        return tuple(
            one.model_copy(update={"place": wells.get(one.id)}) for one in found[:MAX_CHANGES]
        )

    def close_jobs(self, comparisons: Sequence[Comparison], failed: Sequence[str]) -> None:
        measured = []
        retracted = []
        for comparison in comparisons:
            trial = comparison.record.trial
            is_new = comparison.verdict not in ("repeated", "conflicts")
            if is_new and comparison.record.retracted:
                retracted.append(trial)
            elif is_new or trial not in self.stored or self._result(trial):
                measured.append(trial)
        for job in self.jobs.values():
            if job.state == "leased" and job.started:
                self.repository.demand.note_duration((self.received - job.started).total_seconds())
        # If a crash loses this write, the plan makes it again from the results.
        change(self.repository, measured, answered, durable=False, read=self.jobs)
        change(self.repository, retracted, lambda job: self._failed(job, "retract"))
        change(self.repository, failed, lambda job: self._failed(job, "fail"))

    def _with_kept_values(self, outcome: Outcome) -> Outcome:
        """An outcome that only changes a dose, or takes a value back, gets the values that stay."""
        result = self._result(outcome.id)
        if not result or outcome.values or outcome.error or outcome.unmakeable:
            return outcome
        values = {name: one for name, one in result.values.items() if name not in outcome.retract}
        if result.values and not values:
            failure = {"error": "its result was taken back", "instrument_fault": True}
            return outcome.model_copy(update=failure)
        bounds = {name: side for name, side in result.bounds.items() if name in values}
        kept = {"values": values, "bounds": bounds, "unmakeable": result.unmakeable}
        return outcome.model_copy(update=kept)

    def _revisions(self, trials: Collection[str]) -> Revisions:
        """With today's variables, so that new results can be compared with them."""

        def restated(result: Measurement) -> Measurement:
            point = versions.in_todays_columns(self.campaign.problems, result.point)
            return result if point is result.point else result.model_copy(update={"point": point})

        stored = revisions(self.repository, trials)
        return {trial: list(map(restated, results)) for trial, results in stored.items()}

    def _planned(self, id: str) -> Point:
        return versions.in_todays_columns(self.campaign.problems, self.jobs[id].point)

    def _made(self, id: str) -> Point:
        """What is known so far to have been made for a trial."""
        job = self.jobs.get(id)
        last = self._last(id)
        # A job whose result was retracted knows its own dose, and may have been made anew since.
        if last and not (job and last.retracted):
            return last.point
        return self._planned(id) | self.jobs[id].dosed

    def _measurement(
        self, outcome: Outcome, origin: Job | Measurement, point: Point
    ) -> Measurement:
        job = self.jobs.get(outcome.id)
        has_expired = job and job.hold and job.hold.expires <= self.received
        has_changed_hands = job and outcome.lease not in (None, job.lease)
        return Measurement(
            campaign=origin.campaign,
            id=outcome.id,
            trial=outcome.id,
            generation=origin.generation,
            individual=origin.individual,
            point=point,
            cheaper_fidelity=origin.cheaper_fidelity,
            is_blank=origin.is_blank,
            values=outcome.values,
            bounds=outcome.bounds,
            std=outcome.std,
            meta=job.meta | outcome.meta if job and not job.failures else outcome.meta,
            unmakeable=outcome.unmakeable,
            note=self.note or outcome.error,
            problem_version=len(self.campaign.problems),
            received=self.received,
            late=bool(has_expired or has_changed_hands),
        )

    def _failed(self, job: Job, event: Literal["fail", "retract"]) -> Job | None:
        outcome = self.errors[job.id]
        return after(
            job,
            event,
            error=outcome.error,
            instrument_fault=outcome.instrument_fault,
            failures=job.failures + 1,
            meta=job.meta | outcome.meta,
        )

    def _last(self, trial: str) -> Measurement | None:
        return self.stored[trial][-1] if trial in self.stored else None

    def _result(self, trial: str) -> Measurement | None:
        """The trial's stored result, unless that has been retracted."""
        last = self._last(trial)
        return last if last and not last.retracted else None

    def _is_open(self, id: str) -> bool:
        return id in self.jobs and self.jobs[id].state in OPEN
