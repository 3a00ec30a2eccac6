"""Reads the rows of a filled-in plate as the outcomes of their jobs."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from evohedra.import_export import namesakes
from evohedra.jobs.transitions import OPEN
from evohedra.sheets import columns, exported, slots
from evohedra.sheets.exported import NO_MARKS
from evohedra.sheets.results import ResultReader, Told, meta, meta_columns, std_names
from evohedra.state import sources, versions
from evohedra.state.repository import Repository
from evohedra.tables import layout
from evohedra.tables.cells import FAULT, UNMAKEABLE, fold, shown
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra_schemas.base import Point
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.points import PointReader, same_value
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, CampaignRecord, Job, Measurement


class PlateRows(NamedTuple):
    outcomes: list[Outcome]
    empty: int
    """How many rows have nothing to tell yet."""
    mistakes: list[str]
    """Those of the rows that are left out."""


def read(repository: Repository, problem: Problem, table: Table, correct: bool) -> PlateRows:
    """`problem` has the variables and results of all its versions."""
    reader = _Reader(repository, problem, table, correct)
    for position in range(len(reader.rows)):
        reader.read_row(position)
    if not correct:
        stated = reader.stated_recipes
        jobs = [one for one in reader.planned.values() if isinstance(one, Job) and one.id in stated]
        namesakes.refuse_foreign(repository, problem, jobs, stated)
    outcomes = [outcome for _, outcome in reader.told.values() if outcome]
    return PlateRows(outcomes, reader.empty, reader.mistakes)


def has_result(outcome: Outcome | None) -> bool:
    """One that could not be read counts as having one."""
    return not outcome or bool(
        outcome.values or outcome.grades or outcome.error or outcome.unmakeable
    )


def job_id(campaign: CampaignRecord, text: str) -> str:
    """Undoes a change of letter case. A job keeps the name that its campaign had at the time."""
    names = [campaign.name, *campaign.earlier_names]
    fitting = [name for name in names if text[: len(name) + 1].casefold() == f"{name}-".casefold()]
    if name := max(fitting, key=lambda name: (len(name), text.startswith(name)), default=None):
        return name + text[len(name) :].lower()
    return text.lower() if text.lower().startswith(IMPORTED) else text


class _Reader:
    def __init__(
        self, repository: Repository, problem: Problem, table: Table, correct: bool
    ) -> None:
        """Finds the columns, and drops the rows that are no experiments of this campaign."""
        self._campaign = campaign = repository.campaign()
        self._problem = problem
        self._table = table
        self._correct = correct

        self._id_column = id_column = table.require("id")
        objectives = [objective.name for objective in problem.measured]
        found = table.columns(objectives) or {objectives[0]: table.require(objectives[0])}
        self._fidelity = columns.fidelity(problem, table)
        found |= table.columns([*problem.columns, *std_names(problem)])
        columns.take_units(table, problem, found)
        found = slots.unfold(table, problem, found | {"id": id_column})
        self._results = columns.result_columns(problem, found)
        self._doses = columns.variable_columns(problem, found)

        self._ids = {row: job_id(campaign, shown(table.cell(row, id_column))) for row in table.rows}
        ids = set(self._ids.values())
        self.planned: dict[str, Job | Measurement] = {
            **repository.get(Job, ids),
            **repository.get(Measurement, [id for id in ids if id.startswith(IMPORTED)]),
        }
        """The job or the imported row of each id that the campaign knows."""
        # An export that is told back has the rows of sources, which are no jobs.
        of_sources = {one.id for one in sources.find(repository, ids - self.planned.keys())}
        table.drop([row for row, id in self._ids.items() if id in of_sources])
        self._marks = exported.marks(table)
        layout.keep_data(
            table,
            columns.numeric(self._results),
            names_point=lambda row: False,
            is_data=lambda row: self._ids[row] in self.planned,
        )
        self.rows = list(table.rows)

        self._points = PointReader(problem)
        self._dose_reader = RowReader(table, self._doses)
        # People write "failed" across all the empty cells of a row, a measured variable's too.
        chosen = {name: one for name, one in self._doses.items() if name not in problem.observed}
        self._failed_dose_reader = RowReader(table, chosen)
        result_reader = ResultReader(table, problem, self._results, found)
        self._told_results, self._bad_results = result_reader.read(self.rows)
        self._meta_columns = self._other_columns(found)

        self.told: dict[str, tuple[int, Outcome | None]] = {}
        """For each id its first row, and its outcome unless that has a mistake."""
        self.stated_recipes: dict[str, Point] = {}
        """What the plate says of each open job that it has a result for."""
        self.empty = 0
        self.mistakes: list[str] = []

    def read_row(self, position: int) -> None:
        table, row = self._table, self.rows[position]
        id = self._ids[row]
        planned = self.planned.get(id)
        word = columns.result_word(table, row, self._results.values())
        if self._marks.get(row, NO_MARKS).status == "retracted":
            word = FAULT  # Its numbers are only on record.
        is_empty = word == ""

        if planned is None:
            if not is_empty:
                name = self._campaign.name
                text = f"{name} has no job {id!r}." if id else "the id is missing."
                self.mistakes.append(table.message(row, self._id_column, text))
        elif is_empty and not isinstance(planned, Job):
            self.empty += 1
            if mistake := table.row_mistake(row):  # Its result may have been pushed out of place.
                self.mistakes.append(mistake)
        else:
            outcome, mistakes = self._outcome(position, planned, word)
            self.mistakes += mistakes
            if not is_empty or (outcome and id not in self.told):
                self._keep(id, row, outcome)
            elif not mistakes:
                self.empty += 1

    def _other_columns(self, found: Mapping[str, int]) -> dict[int, str]:
        has_controls = any(version.controls for version in self._campaign.problems)
        places = columns.place_columns(self._table, self._id_column, has_controls)
        fidelity = [one.index for one in self._fidelity.values()]
        # A plate from before a variable was dropped still has its column.
        planned_names = {name for one in self.planned.values() for name in one.point}
        former = self._table.columns(planned_names - found.keys())
        used = [*found.values(), *places, *fidelity, *former.values()]
        return meta_columns(self._table, self._problem, used)

    def _outcome(
        self, position: int, planned: Job | Measurement, word: str | None
    ) -> tuple[Outcome | None, list[str]]:
        """None for a row that has mistakes, or says nothing. `word` is from `result_word`."""
        table, row = self._table, self.rows[position]
        plan = versions.in_todays_columns(self._campaign.problems, planned.point)
        doses, mistakes = (self._failed_dose_reader if word else self._dose_reader).read(row, plan)
        if isinstance(planned, Job) and planned.state in OPEN and word != "":
            self.stated_recipes[planned.id] = doses
        superseded = self._superseded(planned, plan, is_empty=word == "")
        doses = {
            name: value
            for name, value in doses.items()
            if not (name in superseded and same_value(value, plan.get(name)))
        }

        result = self._told_results[position]
        if not word:
            mistakes += self._bad_results.get(position, [])
        wrong = self._points.results(result.values)
        if not mistakes:  # A bad cell would be reported again, as a missing value.
            wrong |= self._points.dosed(plan, doses)[1]
        mistakes += columns.by_cell(table, row, self._doses | self._results, wrong)
        mistakes += self._other_fidelity(row, planned)
        if mistakes:
            return None, mistakes

        other_cells = meta(table, row, self._meta_columns)
        if word == "" and not (doses or other_cells):
            return None, []
        outcome = Outcome(
            id=self._ids[row],
            **(Told() if word else result).for_outcome(self._problem),
            meta=other_cells,
            point=doses,
            error="marked as failed on the plate" if word == FAULT else None,
            instrument_fault=word == FAULT,
            unmakeable=word == UNMAKEABLE,
        )
        return outcome, []

    def _superseded(
        self, planned: Job | Measurement, plan: Point, is_empty: bool
    ) -> Collection[str]:
        """The variables whose real doses may have been told since the sheet was written.

        Such a sheet still shows the plan, which must not undo them.
        """
        if not isinstance(planned, Job):
            return ()
        if planned.state == "done":
            return plan if is_empty else ()
        return () if self._correct else planned.dosed

    def _other_fidelity(self, row: int, planned: Job | Measurement) -> list[str]:
        """The result would be learned as that of another fidelity, or even be called the best."""
        due = str(self._problem.fidelity_name(planned.cheaper_fidelity))
        return [
            self._table.message(
                row, column.index, Sentence.of(f"this job is {due}.", "import-fidelity")
            )
            for column in self._fidelity.values()
            if fold(self._table.cell(row, column.index)) not in ("", fold(due))
        ]

    def _keep(self, id: str, row: int, outcome: Outcome | None) -> None:
        """An id may have several rows, if those that have a result differ only in their notes."""
        if id in self.told and not has_result(self.told[id][1]):
            del self.told[id]
            self.empty += 1
        first, known = self.told.setdefault(id, (row, outcome))
        if known and outcome and known == outcome.model_copy(update={"meta": known.meta}):
            self.told[id] = first, known.model_copy(update={"meta": outcome.meta | known.meta})
        elif known != outcome:
            self.told[id] = first, None
            text = f"{self._table.row_name(first)} has this id and other values."
            self.mistakes.append(self._table.message(row, self._id_column, text))
