"""The Python API: a thin front for one campaign."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from evohedra.api import (
    accounts,
    backups,
    campaigns,
    evaluators,
    findings,
    notifications,
    plates,
    problems,
    sheet_files,
)
from evohedra.api import results as results_api
from evohedra.api.calling import Operations
from evohedra.api.listing import Listing
from evohedra.api.local import Local
from evohedra.client import Client
from evohedra.operations import arguments
from evohedra.runners.base import Runner
from evohedra.state import artefacts, backup, files
from evohedra.state.database import Database
from evohedra.state.repository import Repository
from evohedra.tables import frames
from evohedra.tables.source import Source
from evohedra_schemas.artefacts import Artefact, check_file
from evohedra_schemas.errors import ConflictError, InputError, using_file
from evohedra_schemas.exchange import JobView, OpenJob, Outcome, Receipt, SheetReceipt
from evohedra_schemas.explain import validated
from evohedra_schemas.findings import (
    WINDOW_PROBABILITY,
    ClusterView,
    Forecast,
    Outlook,
    RuleBook,
    Screening,
    WhatIf,
    Window,
)
from evohedra_schemas.history import HistoryEntry, HistoryFilter
from evohedra_schemas.http import RelatedCampaign
from evohedra_schemas.names import full_name
from evohedra_schemas.notifications import Subscription
from evohedra_schemas.people import TokenInfo
from evohedra_schemas.problem import Problem
from evohedra_schemas.roles import GuestRole, MemberRole
from evohedra_schemas.simulators import Simulator
from evohedra_schemas.status import Result, Revision, Status
from evohedra_schemas.worklists import Worklist

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from plotly.graph_objects import Figure


class Campaign:
    """One problem that is being optimised, with all its experiments and results.

    Get one from `Campaign.create` or `Campaign.open`. Each method stores its changes before it
    returns, so there is nothing to save. All of them work alike on a store and through a server.
    Any method raises `StoreError` if that cannot be reached, and `AccessError` if your role does
    not allow it.

    A *point* is a recipe: a dict with a value for each variable and component. A *job* is one
    experiment with a point and an id. A *generation* is one batch of suggested jobs.

    Example:
        The other examples go on from here, with three batches measured.

        >>> from evohedra import Campaign, Categorical, Continuous, Objective, Problem, Search
        >>> problem = Problem(
        ...     name="coupling",
        ...     objectives=[Objective(name="yield", goal="maximize", range=(0, 100))],
        ...     variables=[
        ...         Continuous(name="temperature", bounds=(20, 120), step=1),
        ...         Categorical(name="solvent", values=["THF", "DMF"]),
        ...     ],
        ...     search=Search(batch=8, budget=40),
        ... )
        >>> def measure(point):  # Stands in for the laboratory.
        ...     peak = 90 if point["solvent"] == "DMF" else 60
        ...     return peak - (point["temperature"] - 80) ** 2 / 100
        >>> campaign = Campaign.create(problem, store="lab.db")
        >>> for _ in range(3):
        ...     receipt = campaign.tell({job.id: measure(job.point) for job in campaign.ask()})
        >>> campaign.best().point["solvent"]
        'DMF'
    """

    def __init__(self, client: Client, name: str) -> None:
        names = Operations(client.connection, name)(campaigns.names)()
        self.name = names.name
        """The name of the campaign, which is that of its problem."""
        self.group = names.group
        """The group that it belongs to, if any."""
        self.operation = Operations(client.connection, f"@{names.key}")
        """:meta private:"""
        self._client = client
        self._key = names.key
        self._owned = ExitStack()

    @classmethod
    def create(
        cls,
        problem: Problem | Mapping[str, Any],
        store: str | os.PathLike[str] | Database | Client | None = None,
        broker: str | Runner | None = None,
        *,
        token: str | None = None,
        group: str | None = None,
        note: str | None = None,
    ) -> Self:
        """Stores a new campaign.

        Args:
            problem: A `Problem`, or a dict with the keys of a problem file.
            store: Where to keep it: the path of an SQLite file, which is made if need be, a
                `mongodb://` URL, or a server's `https://` URL. By default it is `EVOHEDRA_STORE`,
                or else `EVOHEDRA_URL`, or else `evohedra.db`.
            broker: The `redis://` URL of a farm whose workers do the computing. By default it is
                `EVOHEDRA_BROKER`. Without one, this machine computes. A server uses its own.
            token: Your token for a server. By default it is `EVOHEDRA_TOKEN`.
            group: The group that it is to belong to. By default it is the one that you work in.
            note: The reason, for the history.

        Returns:
            The campaign. Use it in a `with` statement, or `close` it when you are done.

        Raises:
            InputError: The problem has mistakes. The message names each one.
            InfeasibleError: No recipe obeys all the rules.
            ConflictError: Its group already has a campaign of this name.

        Example:
            >>> with Campaign.create(Problem.from_file("examples/hcn.toml"), "hcn.db") as hcn:
            ...     hcn.status().evaluated
            0
        """
        stated = arguments.with_files(problem)

        def created(client: Client) -> str:
            status = client.operation(campaigns.create, note)(stated, group)
            return full_name(status.group, status.name)

        return cls._connect(store, broker, token, created)

    @classmethod
    def open(
        cls,
        name: str,
        store: str | os.PathLike[str] | Database | Client | None = None,
        broker: str | Runner | None = None,
        *,
        token: str | None = None,
    ) -> Self:
        """Opens a stored campaign. Several programs may have it open at once.

        Args:
            name: Its name, or `GROUP:NAME` if several of your groups have one of that name.
            store: The file, database or server that has it, as in `create`.
            broker: The `redis://` URL of a farm, as in `create`.
            token: Your token for a server, as in `create`.

        Returns:
            The campaign. Use it in a `with` statement, or `close` it when you are done.

        Raises:
            NotFoundError: The store has no campaign of this name that you can see.

        Example:
            >>> with Campaign.open("coupling", store="lab.db") as same:
            ...     same.status().evaluated
            24
        """
        return cls._connect(store, broker, token, lambda client: name)

    @property
    def problem(self) -> Problem:
        """The newest version of the problem."""
        return self.operation(problems.problem)()

    @property
    def runner(self) -> Runner:
        """What does the computing, unless a server does."""
        return self._local().runner

    @property
    def repository(self) -> Repository:
        """The campaign's records, for Evohedra's own use.

        :meta private:
        """
        repository = self._local().repository(self._key)
        repository.campaign()  # Another program may have renamed something.
        return repository

    def ask(
        self,
        *,
        fidelity: str | None = None,
        fix: Mapping[str, object] | None = None,
        more: int | None = None,
        wells: int | None = None,
    ) -> Listing[OpenJob]:
        """Gives the experiments to do next, and computes a new batch if one is due.

        Asking again gives the same jobs until you tell their results. They are now on your
        *plate*, so no evaluator gets them. Jobs that evaluators already have are left out.

        Args:
            fidelity: Gives only the jobs of this fidelity, and leaves the rest to evaluators.
            fix: Values that every job of this batch must have, by name.
            more: How many further jobs to choose now, although others still await their results.
            wells: The size of your well plate, as in `write_plate`. Each job then has a `well`.

        Returns:
            The jobs that await results. The list is empty once the campaign is finished.

        Raises:
            InputError: The rules allow no recipe with the fixed values.
            ConflictError: The campaign is paused or cancelled, or evaluators have all open jobs,
                or none of them has that fidelity, or a plate with other values is out, or no more
                can be had.
            TaskError: The batch could not be computed.

        Example:
            >>> jobs = campaign.ask()
            >>> jobs.to_frame().shape
            (8, 3)
        """
        return Listing(self.operation(plates.ask)(fix, fidelity, more, wells))

    def tell(
        self,
        results: "Mapping[str, Mapping[str, float | str] | float | str] | Iterable[Outcome] | Outcome | DataFrame | Series",  # noqa: E501
        *,
        correct: bool = False,
        note: str | None = None,
    ) -> Receipt:
        """Stores results. If one of them is bad, none is stored.

        Telling the same result twice changes nothing.

        Args:
            results: A dict that gives, for each job's id, its value of each objective, or just a
                number if there is one objective. Text such as `"<0.1"` is a bound. An `Outcome`,
                or a list of them, can also report a failure, a changed dose, a known error or
                notes to keep. A DataFrame is read like a plate in `tell_plate`: it
                needs the ids in a column `id` or in its index, and NaN means no result yet. A
                Series gives one objective's results by id.
            correct: Whether these results replace stored ones. The old ones stay in `revisions`.
            note: A remark to store with the results, such as the reason for a correction.

        Returns:
            What became of each job. For a DataFrame or a Series it is a `SheetReceipt`.

        Raises:
            InputError: A result is no number, is outside its range, or has an unknown name.
            NotFoundError: There is no job with one of the ids.
            ConflictError: A result contradicts a stored one, and `correct` is not set.

        Example:
            >>> job = campaign.ask()[0]
            >>> receipt = campaign.tell({job.id: {"yield": measure(job.point)}})
            >>> plate = campaign.ask().to_frame()
            >>> plate["yield"] = plate.apply(measure, axis="columns")
            >>> campaign.tell(plate).summary
            '7 matched, 7 measured'
        """
        names = self.operation(campaigns.names)
        table: Any = results
        if frames.is_series(table):
            objectives = names().objectives
            table = table.to_frame(objectives[0] if len(objectives) == 1 else table.name)
        if frames.is_frame(table):
            return self.tell_plate(table, correct=correct, note=note)
        outcomes = arguments.outcomes(results, names)
        return self.operation(results_api.correct if correct else results_api.tell, note)(outcomes)

    def write_plate(
        self,
        path: str | os.PathLike[str],
        wells: int | None = None,
        force: bool = False,
        *,
        fidelity: str | None = None,
        fix: Mapping[str, object] | None = None,
        more: int | None = None,
        again: bool = False,
    ) -> Listing[OpenJob]:
        """Does what `ask` does, and writes the jobs as a sheet with empty cells for the results.

        A job that has some of its results stays on the sheet until it has all. If the problem has
        `pipetting`, `plate.xlsx` gets `plate-worklist.csv` and `plate-opentrons.py` beside it,
        which have the jobs that no earlier worklist had.

        Args:
            path: The file to write. It is a workbook if its name ends in `.xlsx`, and else CSV.
            wells: The size of your well plate: 24, 48, 96, 384 or 1536. It gives each job a well.
                A job that has one keeps it.
            force: Whether to overwrite a file even if it holds something that is not stored.
            fidelity: Writes only the jobs of this fidelity.
            fix: Values that every job of this batch must have, by name.
            more: How many further jobs to choose now, as in `ask`.
            again: Whether the worklist also has the jobs that an earlier one had.

        Returns:
            The jobs in the file that have no result.

        Raises:
            InputError: The file cannot be written, or there is no such size of plate.
            ConflictError: Overwriting the file would lose something, or `ask` would raise this.

        Example:
            >>> jobs = campaign.write_plate("plate.xlsx", wells=24)
        """
        handout, _ = sheet_files.write_plate(
            self.operation, Path(path), wells, force, fidelity, fix, more, again
        )
        return Listing(handout.jobs)

    def worklist(
        self, jobs: Iterable[OpenJob], wells: int | None = None, *, again: bool = False
    ) -> Worklist:
        """Works out what to pipette for some jobs, and how much of each liquid to prepare.

        It is recorded, so that no well is dosed twice: a job that `ask` gives as `pipetted` is
        left out.

        Args:
            jobs: The jobs, as `ask` gives them.
            wells: The size of the well plate. By default it is that of the problem's `pipetting`.
            again: Whether to include those that an earlier worklist had.

        Returns:
            The transfers, the liquids, and an Opentrons protocol.

        Raises:
            InputError: The problem has no `pipetting`.

        Example:
            >>> if campaign.problem.pipetting:
            ...     transfers = campaign.worklist(campaign.ask()).transfers
        """
        jobs = list(jobs)
        repeat = [job.id for job in jobs if again or not job.pipetted]
        return self.operation(plates.worklist)([job.id for job in jobs], wells, repeat)

    def tell_plate(
        self,
        file: "str | os.PathLike[str] | Source | DataFrame",
        *,
        dry_run: bool = False,
        skip_bad: bool = False,
        correct: bool = False,
        page: str | None = None,
        columns: Mapping[str, str] | None = None,
        plate: str | None = None,
        note: str | None = None,
    ) -> SheetReceipt:
        """Stores the results in a filled-in plate, or in a plate reader's file.

        Rows are matched by their `id`. In place of a result, a cell may be empty or say `failed`
        or `unmakeable`. An amount that differs from the plan is taken as what was really dosed.
        A file with no ids may go by wells, in a grid or a list.

        Args:
            file: A CSV, xlsx, xls or ods file, or a DataFrame. For an unusual encoding or decimal
                mark, give `Source.of(path, encoding, decimal)`.
            dry_run: Whether only to report what would be stored.
            skip_bad: Whether to store the good rows even if other rows have bad cells.
            correct: Whether these results replace stored ones.
            page: The one page of a workbook to read.
            columns: For each result that the file calls otherwise, its column or its grid's
                heading.
            plate: The plate that a file by wells is of, such as `g2-1`, if several wait.
            note: The reason, for the history.

        Returns:
            What became of each row.

        Raises:
            InputError: The table cannot be read. The message names each bad cell.
            ConflictError: A result contradicts a stored one, and `correct` is not set.

        Example:
            >>> jobs = campaign.write_plate("plate.csv")
            >>> campaign.tell_plate("plate.csv").summary
            '8 matched, 0 measured, 8 still empty'
        """
        table, pairs = frames.source_of(file, page), arguments.pairs(columns)
        return self.operation(results_api.tell_plate, note)(
            table, dry_run, skip_bad, correct, pairs, plate
        )

    def import_results(
        self,
        file: "str | os.PathLike[str] | Source | DataFrame",
        columns: Mapping[str, str] | None = None,
        *,
        dry_run: bool = False,
        skip_bad: bool = False,
        source: str | None = None,
        plate: str | None = None,
        page: str | None = None,
        note: str | None = None,
    ) -> SheetReceipt:
        """Stores the results of earlier experiments, so that the search learns from them.

        They cost no budget, and need not obey today's rules. Importing the same rows again
        changes nothing.

        Args:
            file: A CSV, xlsx, xls or ods file, a `Source`, or a DataFrame. It needs a row for each
                experiment, and a column for each variable and for at least one objective.
            columns: For each name in the problem that the table spells differently, its column.
            dry_run: Whether only to report what would be stored.
            skip_bad: Whether to store the good rows even if other rows have bad cells.
            source: A name for the related campaign that the results come from. They then teach as
                far as they prove to hold here, and are never the best. They may be in other
                units, and may lack a variable.
            plate: The column that says which rows were measured together, such as a plate or a
                day. An offset between those is then learned.
            page: The one page of a workbook to read. By default, all that have the same columns.
            note: The reason, for the history.

        Returns:
            What became of each row. Its `notes` say which columns were not used.

        Raises:
            InputError: A column is missing, or cells are bad. The message names each one.

        Example:
            >>> import pandas
            >>> earlier = pandas.DataFrame({"T": [55.5], "solvent": ["THF"], "yield": [54]})
            >>> campaign.import_results(earlier, columns={"temperature": "T"}).summary
            '1 matched, 1 measured'
        """
        table, pairs = frames.source_of(file, page), arguments.pairs(columns)
        return self.operation(results_api.import_, note)(
            table, pairs, dry_run, skip_bad, source, plate
        )

    def related(self) -> dict[str, int]:
        """The campaigns that you can see, and that `learn_from` could add.

        A campaign is related if it has results, an objective of the same name, and at least half of
        this one's variables, with some of the same values.

        Returns:
            How many results each has, by its name. Those with the most in common come first.

        Example:
            >>> next_problem = campaign.problem.model_dump() | {"name": "next"}
            >>> with Campaign.create(next_problem, "lab.db") as new:
            ...     new.related()
            {'coupling': 24}
        """
        return self.operation(results_api.related)()

    def learn_from(
        self,
        other: "Campaign | str",
        columns: Mapping[str, str] | None = None,
        *,
        source: str | None = None,
        dry_run: bool = False,
        note: str | None = None,
    ) -> SheetReceipt:
        """Copies a related campaign's results, as `import_results` does with a `source`.

        Call it again to follow what the other campaign has gained, corrected or excluded since.

        Args:
            other: The campaign, or the name of one in the same store.
            columns: For each name in this problem that the other spells differently, its name.
                If each has a single goal, those two are matched whatever they are called.
            source: What to call it. By default, by its name.
            dry_run: Whether only to report what would be stored.
            note: The reason, for the history.

        Returns:
            What became of its results.

        Raises:
            InputError: It has no results, or no objective or variable in common with this one.
            NotFoundError: The store has no campaign of that name.

        Example:
            >>> next_problem = campaign.problem.model_dump() | {"name": "next"}
            >>> with Campaign.create(next_problem, "lab.db") as new:
            ...     new.learn_from("coupling").summary
            '24 matched, 24 measured'
        """
        theirs = other.operation(results_api.origin)() if isinstance(other, Campaign) else other
        request = {"campaign": theirs, "columns": columns or {}, "source": source}
        return self.operation(results_api.learn, note)(validated(RelatedCampaign, request), dry_run)

    def forget(self, source: str, *others: str, note: str | None = None) -> None:
        """Stops learning from a related campaign. You can import it again later.

        Args:
            source: What it is called here, as `status` lists it under `earlier`.
            *others: Further ones. If any is unknown, none is forgotten.
            note: The reason, for the history.

        Raises:
            NotFoundError: There is no such source.

        Example:
            >>> import pandas
            >>> table = pandas.DataFrame({"temperature": [50, 70], "yield": [0.4, 0.6]})
            >>> receipt = campaign.import_results(table, source="2025")
            >>> campaign.forget("2025")
            >>> campaign.status().earlier
            {}
        """
        self.operation(results_api.forget, note)(source, others)

    def add(
        self,
        points: "Iterable[Mapping[str, object]] | Mapping[str, object] | DataFrame",
        *,
        fidelity: str | None = None,
        note: str | None = None,
    ) -> Listing[OpenJob]:
        """Puts recipes of your own on the open plate. They count against the budget.

        Args:
            points: One point, a list of them, or a DataFrame with a row for each. A component that
                you leave out is 0, and a shared variable gets the plate's value.
            fidelity: How they are to be evaluated. By default it is the last fidelity.
            note: The reason, for the history.

        Returns:
            The new jobs.

        Raises:
            InputError: A point lacks a value or breaks a rule. Nothing is added.
            ConflictError: A point already has a job. Use `replicate` to have it again.

        Example:
            >>> campaign.add({"temperature": 21, "solvent": "THF"})[0].id
            'coupling-u001'
        """
        problem = self.operation(problems.problem)
        stated = arguments.points(points, problem, "Nothing was added.", to_make=True)
        return Listing(self.operation(plates.add, note)(stated, fidelity))

    def replicate(
        self, ids: str | Iterable[str], times: int = 1, *, note: str | None = None
    ) -> Listing[OpenJob]:
        """Puts earlier recipes on the open plate again. They count against the budget.

        Args:
            ids: The ids of jobs, of imported rows, or of recipes that ran only on the model.
            times: How many new jobs each one gets.
            note: The reason, for the history.

        Returns:
            The new jobs.

        Raises:
            NotFoundError: One of the ids is unknown.
            InputError: A recipe breaks one of today's rules.

        Example:
            >>> [job.id for job in campaign.replicate("coupling-g1-001", times=2)]
            ['coupling-g1-001-r2', 'coupling-g1-001-r3']
        """
        return Listing(self.operation(plates.replicate, note)(arguments.ids(ids), times))

    def reject(self, ids: str | Iterable[str], *, note: str | None = None) -> list[str]:
        """Cancels open jobs, at no cost to the budget. The next `ask` has others in their places.

        A job that was retried is failed again, and what it used stays used. One that has some of
        its results keeps those, and leaves the plate.

        Args:
            ids: The id of a job, or several.
            note: The reason, for the history.

        Returns:
            Sentences that say what happened.

        Raises:
            NotFoundError: One of the ids is unknown.
            ConflictError: One of the jobs is not open.

        Example:
            >>> campaign.reject(campaign.ask()[0].id)
            ['Rejected 1 job.']
        """
        return list(self.operation(plates.reject, note)(arguments.ids(ids)).sentences)

    def exclude(
        self, ids: str | Iterable[str], note: str | None = None, undo: bool = False
    ) -> None:
        """Sets results aside. They stay on record, teach nothing and are never called the best.

        Args:
            ids: The id of a job, of an imported row or of a source's row, or several.
            note: The reason, for the record.
            undo: Whether to let excluded results count again.

        Raises:
            NotFoundError: One of the ids has no result.

        Example:
            >>> campaign.exclude("coupling-g1-004", note="contaminated")
        """
        self.operation(results_api.exclude, note)(arguments.ids(ids), undo)

    def confirm(self, ids: str | Iterable[str], note: str | None = None) -> None:
        """Vouches for results that look like slips, or that meet the target and may be luck.

        Args:
            ids: The id of a job or an imported row, or several.
            note: The reason, for the record.

        Raises:
            NotFoundError: One of the ids has no result.

        Example:
            >>> campaign.confirm(campaign.best().id, note="checked by NMR")
        """
        self.operation(results_api.confirm, note)(arguments.ids(ids))

    def revisions(self, id: str) -> Listing[Revision]:
        """Gives the history of a result: all that was ever told of it.

        Args:
            id: The id of a job or an imported row.

        Returns:
            The entries, oldest first.

        Raises:
            NotFoundError: The id has no result.

        Example:
            >>> receipt = campaign.tell({"coupling-g1-002": 55}, correct=True, note="new baseline")
            >>> [one.note for one in campaign.revisions("coupling-g1-002")]
            [None, 'new baseline']
        """
        return Listing(self.operation(results_api.revisions)(id))

    def history(
        self,
        *,
        who: str | None = None,
        action: str | None = None,
        id: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        last: int | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> Listing[HistoryEntry]:
        """Says who changed what, when and why. Nothing can edit these entries.

        Args:
            who: Gives only the changes of those whose names have this in them.
            action: Gives only those of this action, such as `"correct"`.
            id: Gives only those of this job or row.
            since: Gives only those from this time on, such as `"2027-03-01"`. Without a zone it is
                in UTC.
            until: Gives only those before this time.
            last: Gives only so many of the newest.
            path: A CSV or xlsx file to write them to as well, with a row for each value.

        Returns:
            The changes, oldest first.

        Example:
            >>> receipt = campaign.tell({"coupling-g1-002": 55}, correct=True, note="new baseline")
            >>> [(one.after, one.reason) for one in campaign.history(action="correct")]
            [({'yield': 55.0}, 'new baseline')]
        """
        wanted = {"who": who, "action": action, "id": id, "since": since, "until": until}
        found = self.operation(results_api.history_)(
            validated(HistoryFilter, wanted | {"last": last})
        )
        entries = Listing(found.entries)
        if path:
            sheet_files.write_history(entries, Path(path))
        return entries

    def attach(
        self, id: str, *paths: str | os.PathLike[str], note: str | None = None
    ) -> list[Artefact]:
        """Keeps files with a job, such as its spectra. Each may have up to 2 GiB.

        The same file twice is kept once. Another file of the same name gets a number in its own.

        Args:
            id: The id of a job or an imported row.
            paths: The files.
            note: The reason, for the history.

        Returns:
            The files as they are stored.

        Raises:
            NotFoundError: The id is unknown.
            InputError: A file cannot be read, or is too large.

        Example:
            >>> campaign.attach("coupling-g1-001", "examples/earlier.csv")[0].size > 0
            True
        """
        given = list(map(Path, paths))
        for path in given:  # So that none is stored if one cannot be.
            check_file(path.name, path)
        stored = [one.name for one in self.files(id)]
        for path in given:
            artefacts.refuse_folder_clash(id, path.name, stored)
        kept = []
        for path in given:
            with using_file(path), path.open("rb") as file:
                kept.append(self.operation(evaluators.attach, note)(id, path.name, file))
        return kept

    def detach(self, id: str, name: str, *, note: str | None = None) -> None:
        """Removes a file that is kept with a job, for good.

        Args:
            id: The id of a job or an imported row.
            name: The file's name, as `files` lists it.
            note: The reason, for the history.

        Raises:
            NotFoundError: There is no such job or file.

        Example:
            >>> kept = campaign.attach("coupling-g1-001", "examples/earlier.csv")
            >>> campaign.detach("coupling-g1-001", "earlier.csv")
        """
        self.operation(evaluators.detach, note)(id, name)

    def files(self, id: str) -> list[Artefact]:
        """Lists the files that are kept with a job.

        Args:
            id: The id of a job or an imported row.

        Returns:
            The files, by name.

        Raises:
            NotFoundError: The id is unknown.

        Example:
            >>> names = [file.name for file in campaign.files("coupling-g1-001")]
        """
        return self.operation(evaluators.files)(id)

    def fetch(self, id: str, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes the files of a job into a folder.

        Args:
            id: The id of a job or an imported row.
            folder: Where to write them. It is made if need be.

        Returns:
            The paths of the files.

        Raises:
            NotFoundError: The id is unknown.
            InputError: A file cannot be written, or another of its name is there already.

        Example:
            >>> kept = campaign.attach("coupling-g1-001", "examples/earlier.csv")
            >>> [path.name for path in campaign.fetch("coupling-g1-001", "copies")]
            ['earlier.csv']
        """
        download = self.operation(evaluators.download)
        return [
            artefacts.save(one, download(id, one.name).contents, Path(folder))
            for one in self.files(id)
        ]

    def update(self, problem: Problem | Mapping[str, Any], *, note: str | None = None) -> Status:
        """Changes the problem of a campaign that is under way. No result is lost.

        Jobs that are no longer allowed are replaced if nobody has seen them, and else flagged.

        Args:
            problem: The whole new version, as a `Problem` or a dict. A new variable needs
                `assume`, the value that it had in the earlier results. A renamed one needs `was`.
            note: The reason, for the history.

        Returns:
            The status, whose `needs` name the jobs that are no longer allowed.

        Raises:
            InputError: The problem has mistakes, or does not fit the stored results.
            InfeasibleError: No recipe obeys all the new rules.

        Example:
            >>> changed = campaign.problem.model_dump()
            >>> changed["variables"][0]["bounds"] = (20, 100)
            >>> campaign.update(changed).version
            2
        """
        self.operation(problems.update, note)(arguments.with_files(problem))
        return self.status()

    def run(
        self,
        function: Callable[[dict[str, Any]], object] | str | None = None,
        *,
        command: str | None = None,
        simulator: Simulator | None = None,
        parallel: int | None = None,
        timeout: float | None = None,
        max_failures: int | None = None,
        on_outcome: Callable[[Outcome], None] = lambda outcome: None,
        fidelity: str | None = None,
    ) -> Status:
        """Evaluates jobs with a function, a command or a simulator until the campaign is finished.

        An evaluation that crashes or runs out of time fails its job, and the campaign goes on.
        Through a server, results wait in the folder `.evohedra-outbox` while that is away.

        Args:
            function: Takes a point. It returns a dict with each objective, a number if there is
                one objective, or `{"unmakeable": True}`. A function object runs in threads, which
                cannot be stopped. One that you name as `"module:name"` or `"file.py:name"` runs
                in processes, which are killed when their time is up.
            command: A shell command to use in place of a function. It reads the point as JSON on
                its standard input, and prints the results as JSON on its last line.
            simulator: A program that works with files, in place of either. It may run on a cluster.
            parallel: How many evaluations run at once. By default it is 1, or a whole batch under
                a batch scheduler.
            timeout: How many seconds an evaluation may take. By default there is no limit.
            max_failures: After how many failures in a row to give up. By default it is 10, or 30
                once an evaluation has worked.
            on_outcome: Is called with each `Outcome`, for example to show progress.
            fidelity: Takes only the jobs of this fidelity, and waits while others are due. Without
                it, the function finds each job's fidelity in its point, under `"fidelity"`.

        Returns:
            The status at the end.

        Raises:
            InputError: Not exactly one evaluator was given, or a simulator names something that
                the problem does not have.
            EvaluatorError: The evaluations kept failing.

        Example:
            >>> status = campaign.run(measure, parallel=2)
            >>> status.state, status.reason
            ('finished', 'budget')
        """
        # Imported here, so that the other commands start without them.
        from evohedra.evaluators import clients, kinds
        from evohedra.evaluators.pool import EvaluatorPool

        evaluator = kinds.evaluator_of(function, command, simulator)
        if parallel is None:
            parallel = kinds.default_parallel(evaluator, self.problem.search.batch)
        with clients.for_run(self._client.connection, self._key, parallel, fidelity) as client:
            EvaluatorPool(client, evaluator, parallel, timeout, max_failures, on_outcome).work()
        self.front()  # So that the status has the estimate of the best result.
        return self.status()

    def status(self) -> Status:
        """Says where the campaign stands.

        Returns:
            Its state, its counts of jobs, its best result, and what waits for a person.

        Example:
            >>> campaign.status().evaluated
            24
        """
        return self.operation(campaigns.status)()

    def best(self) -> Result | None:
        """Gives the best measured recipe that obeys the rules and meets the limits.

        Returns:
            That recipe with its results, or None if there is none yet. With several goals it is
            the best by the first goal, and `front` has the other trade-offs. Until some recipe is
            known to meet every limit, it is the best so far, and `outstanding` names the results
            that it still waits for.

        Example:
            >>> round(campaign.best().values["yield"])
            90
        """
        return next(iter(self.front()), None)

    def front(self) -> Listing[Result]:
        """Gives the best measured trade-offs between the goals, which are called the Pareto front.

        Returns:
            The allowed results for which no other is as good in every goal and better in one.
            The best by the first goal comes first.

        Example:
            >>> list(campaign.front().to_frame().columns)
            ['id', 'temperature', 'solvent', 'yield', 'replicates', 'generation']
        """
        return Listing(self.operation(findings.front)())

    def best_predicted(self, context: Mapping[str, object] | None = None) -> Forecast | None:
        """Gives the allowed recipe with the best prediction, whether it was measured or not.

        With contexts or tolerances, it is the one that does best over all of them. Its point then
        has no context, and its intervals are of the true mean or worst value.

        Args:
            context: The values of contexts that it is to be for, such as one substrate. That may
                be one which only the descriptors have.

        Returns:
            That recipe with its predictions, or None if there are no results yet.

        Example:
            >>> campaign.best_predicted().point["solvent"]
            'DMF'
        """
        if context:
            return self.operation(findings.best_for)(dict(context))
        return self.operation(findings.best)().predicted

    def best_for_each(self) -> Listing[Forecast]:
        """Gives the recipe with the best prediction for each context, such as each substrate.

        Returns:
            A forecast for each context, whose point has that context.

        Raises:
            InputError: The problem has no context.
            ConflictError: There are no results to predict from yet.

        Example:
            >>> problem = campaign.problem.model_dump()
            >>> problem["variables"][1]["role"] = "context"
            >>> status = campaign.update(problem)
            >>> sorted(one.point["solvent"] for one in campaign.best_for_each())
            ['DMF', 'THF']
        """
        return Listing(self.operation(findings.best_for_each)())

    def window(
        self, point: Mapping[str, object] | None = None, probability: float = WINDOW_PROBABILITY
    ) -> Window:
        """Gives ranges within which every recipe is likely to meet every limit.

        Args:
            point: A recipe that the ranges must hold. Without it, they are the widest that have the
                labels and components of the best predicted recipe.
            probability: How likely that must be, at every point within them.

        Returns:
            The ranges, and recipes at their edges that you can `add` to confirm them.

        Raises:
            InputError: The problem has no limit.
            ConflictError: No recipe is that likely to meet the limits yet.

        Example:
            >>> limited = [{"name": "yield", "goal": "maximize", "min": 60}]
            >>> status = campaign.update(campaign.problem.model_dump() | {"objectives": limited})
            >>> campaign.window().fixed
            {'solvent': 'DMF'}
        """
        return self.operation(findings.window)(point and dict(point), probability)

    def predict(
        self, points: "Iterable[Mapping[str, object]] | Mapping[str, object] | DataFrame"
    ) -> Listing[Forecast]:
        """Predicts what a measurement of each recipe would show, from all results so far.

        Args:
            points: One point, a list of them, or a DataFrame with a row for each. A component that
                you leave out is 0. A context that you leave out stands for all its values, and a
                measured variable for its usual one. The points need not obey the constraints, and
                a DataFrame's other columns are ignored.

        Returns:
            A forecast for each point, in the same order, with a 95 % interval for each objective.

        Raises:
            InputError: A point lacks a value, or has an impossible one.
            ConflictError: There are no results to predict from yet.

        Example:
            >>> import pandas
            >>> grid = pandas.DataFrame({"temperature": [60, 80], "solvent": "DMF"})
            >>> campaign.predict(grid).to_frame()["predicted yield"].round().tolist()
            [86.0, 90.0]
        """
        stated = arguments.points(
            points, self.operation(problems.learned), "Nothing was predicted."
        )
        return Listing(self.operation(findings.predict)(stated))

    def what_if(self, point: Mapping[str, object]) -> WhatIf:
        """Says what to expect of one recipe, whether it may fail, and whether data vouch for that.

        Args:
            point: A value for each variable. A component that you leave out is 0.

        Returns:
            The prediction, the chance of failure, the nearest result, and any rule that it breaks.

        Raises:
            InputError: The point lacks a value, or has an impossible one.
            ConflictError: There are no results to predict from yet.

        Example:
            >>> campaign.what_if({"temperature": 80, "solvent": "DMF"}).chance_of_failure
            0.0
        """
        return self.operation(findings.what_if)(point)

    def outlook(self) -> list[Outlook]:
        """Says what one more batch is likely to gain, to help you decide whether to go on.

        Returns:
            An entry for each goal. There are none while the model cannot predict results that it
            has not seen, or no result is likely to meet the limits.

        Raises:
            ConflictError: There are no results to predict from yet.

        Example:
            >>> campaign.outlook()[0].objective
            'yield'
        """
        return self.operation(findings.outlook)()

    def models(self) -> list[ClusterView]:
        """Lists the models that the latest generation compared.

        Returns:
            An entry for each objective in each cluster, which is a group of similar recipes with
            its own model. The list is empty until a generation has trained models.

        Example:
            >>> campaign.models()[0].models[0].model
            'gp'
        """
        return self.operation(findings.models)()

    def pin(
        self, model: str | None, cluster: int | None = None, *, note: str | None = None
    ) -> None:
        """Makes later generations use one model, however the others compare with it.

        Args:
            model: A model as `models` lists it, such as `"gp"`. None removes all pins.
            cluster: The number of the cluster that gets the model. By default all do.
            note: The reason, for the history.

        Raises:
            InputError: There is no such model or cluster.
            ConflictError: No models have been trained yet.

        Example:
            >>> campaign.pin("gp")
        """
        self.operation(findings.pin, note)(model, cluster)

    def screen(self, objective: str | None = None, penalty: float = 0.002) -> Screening:
        """Finds the variables that matter: the set that best predicts each result from the others.

        Args:
            objective: The name of the objective. By default it is the first goal.
            penalty: By how much a variable must lower the error to be kept, as a share of the
                results' range. A higher penalty keeps fewer variables.

        Returns:
            The variables that were kept, also in order of importance.

        Raises:
            InputError: There is no such objective, or the penalty is not between 0 and 1.
            ConflictError: There are fewer than 20 results.

        Example:
            >>> screening = campaign.screen("yield", penalty=0.01)
            >>> screening.target, screening.rows
            ('yield', 24)
        """
        return self.operation(findings.screen)(objective, penalty)

    def rules(
        self,
        objective: str | None = None,
        points: "Iterable[Mapping[str, object]] | Mapping[str, object] | DataFrame" = (),
    ) -> RuleBook:
        """Describes the results by rules that a person can read, of the form IF ... THEN ....

        Args:
            objective: The name of the objective. By default it is the first goal.
            points: Recipes for which the rules should give a value, in any form that `predict`
                takes.

        Returns:
            The rules, and their answer for each of the points.

        Raises:
            InputError: There is no such objective, or a point has a mistake.
            ConflictError: There are fewer than 20 results.

        Example:
            >>> book = campaign.rules(points=[{"temperature": 80, "solvent": "DMF"}])
            >>> len(book.answers)
            1
        """
        learned = self.operation(problems.learned)
        stated = arguments.points(points, learned, "The rules were not asked.")
        return self.operation(findings.rules)(objective, stated)

    def report(self, path: str | os.PathLike[str], analyse: bool = True) -> None:
        """Writes what the campaign found, and whether to trust it, as a page that works offline.

        Args:
            path: The HTML file to write.
            analyse: Whether to work out anew which variables matter and what is predicted to be
                best. That takes most of the time. Without it, the page shows the last analysis.

        Raises:
            InputError: The file cannot be written.
            ConflictError: The file exists, and is no HTML file.

        Example:
            >>> campaign.report("report.html", analyse=False)
        """
        files.require_html(Path(path))
        with files.replacing(Path(path)) as file:
            file.writelines(self.operation(findings.report)(analyse).contents)

    def figures(
        self, axes: str | Iterable[str] = (), point: Mapping[str, object] | None = None
    ) -> "dict[str, Figure]":
        """Gives the charts of the report as Plotly figures, to show in a notebook or to restyle.

        | Name | What it shows | It needs |
        |---|---|---|
        | `pareto` | The first two objectives against each other | Two objectives |
        | `progress/GOAL` | Each result, and the best so far | One evaluated job |
        | `trust/OBJECTIVE` | Predictions against their later results | 12 such predictions |
        | `use` | How much each generation used each variable | One result |
        | `groups` | How alike the combinations of ingredients are | Two combinations |
        | `mixture/NAME` | The results in a triangle of components | Three components |
        | `contour/GOAL` | The prediction, with the results, limits and window | Two variables |
        | `controls/NAME/OBJECTIVE` | What a control gave on each plate | One result of it |

        Args:
            axes: Those of the contours: two variables, or a mixture or three of its components. By
                default they are the ones that matter most.
            point: The recipe that the contours go through. By default it is the best predicted.

        Returns:
            The figures by name. One is left out until the campaign has what it needs.

        Example:
            >>> figures = campaign.figures()
            >>> list(figures)
            ['progress/yield', 'trust/yield', 'use', 'groups', 'contour/yield']
            >>> figures["progress/yield"].write_html("progress.html")
        """
        from plotly.graph_objects import Figure

        charts = self.operation(findings.charts)()
        with contextlib.suppress(ConflictError):  # There are no results to predict from yet.
            names = [axes] if isinstance(axes, str) else list(axes)
            charts |= self.operation(findings.contours)(names, point and dict(point)).charts
        # The page has no template, and Plotly's own would change the colours.
        return {
            name: Figure(chart["data"], chart["layout"] | {"template": "none"})
            for name, chart in charts.items()
        }

    def rows(self, model_only: bool = False) -> Listing[dict[str, Any]]:
        """Gives every job, imported result and row of a source, with the columns of `export`.

        Args:
            model_only: Whether to add the recipes that ran only on the model.

        Returns:
            A flat dict for each row. `to_frame` turns the list into a DataFrame.

        Example:
            >>> table = campaign.rows().to_frame()
            >>> round(table["yield"].max())
            90
        """
        return Listing(self.operation(results_api.export_rows)(model_only))

    def export(
        self, path: str | os.PathLike[str], model_only: bool = False, force: bool = False
    ) -> None:
        """Writes every job, imported result and row of a source to a file.

        A row has the id, the recipe as it was made, the results, the generation, the status, a
        note, and the prediction that was stored before the result was known. Another campaign
        that imports the file gets all of that but the predictions and the open jobs.

        Args:
            path: The file to write. It is a workbook if its name ends in `.xlsx`, and else CSV.
            model_only: Whether to add the recipes that ran only on the model.
            force: Whether to overwrite a file even if it holds something that is not stored.

        Raises:
            InputError: The file cannot be written.
            ConflictError: Overwriting the file would lose something.

        Example:
            >>> campaign.export("all.csv")
        """
        sheet_files.write_export(self.operation, Path(path), model_only, force)

    def jobs(self) -> Listing[JobView]:
        """Lists the jobs that have no result. Unlike `ask`, it computes and changes nothing.

        Returns:
            The jobs that are queued, with an evaluator, overdue or failed.

        Example:
            >>> failed = [job.id for job in campaign.jobs() if job.state == "failed"]
        """
        return Listing(self.operation(plates.jobs)())

    def retry(self, ids: str | Iterable[str], *, note: str | None = None) -> None:
        """Queues failed or overdue jobs again, or takes jobs off your plate for an evaluator.

        Args:
            ids: The id of a job, or several.
            note: The reason, for the history.

        Raises:
            NotFoundError: One of the ids is unknown.
            ConflictError: A job has a result, is queued already, or breaks one of today's rules.

        Example:
            >>> job = campaign.ask()[0]
            >>> receipt = campaign.tell(Outcome(id=job.id, error="leak", instrument_fault=True))
            >>> campaign.retry(job.id)
        """
        self.operation(plates.retry, note)(arguments.ids(ids))

    def extend(self, evaluations: float, *, note: str | None = None) -> None:
        """Adds to the budget, and reopens a finished campaign. A target that was met is dropped.

        Args:
            evaluations: How many more jobs to allow. With fidelities, how much more they may cost.
            note: The reason, for the history.

        Raises:
            InputError: The number does not pay for a job.
            ConflictError: The campaign is cancelled, has tried every recipe, or has no budget.

        Example:
            >>> campaign.extend(16)
            >>> campaign.status().budget
            56
        """
        self.operation(campaigns.extend, note)(evaluations)

    def pause(self, *, note: str | None = None) -> None:
        """Hands out no more jobs until `resume`. Results can still be told.

        Args:
            note: The reason, for the history.

        Raises:
            ConflictError: The campaign is cancelled.

        Example:
            >>> campaign.pause()
            >>> campaign.status().state
            'paused'
        """
        self.operation(campaigns.pause, note)()

    def resume(self, *, note: str | None = None) -> None:
        """Lets a campaign go on after it was paused or has failed.

        Args:
            note: The reason, for the history.

        Raises:
            ConflictError: The campaign is cancelled.

        Example:
            >>> campaign.pause()
            >>> campaign.resume()
        """
        self.operation(campaigns.resume, note)()

    def cancel(self, *, note: str | None = None) -> None:
        """Ends the campaign for good. Its results can still be read and exported.

        Args:
            note: The reason, for the history.

        Example:
            >>> campaign.cancel()
            >>> campaign.status().state
            'cancelled'
        """
        self.operation(campaigns.cancel, note)()

    def rename(self, name: str, *, note: str | None = None) -> None:
        """Gives the campaign another name. Its jobs keep their ids, and its tokens go on working.

        Args:
            name: The new name. `GROUP:NAME` also moves the campaign to that group.
            note: The reason, for the history.

        Raises:
            InputError: That cannot be a name.
            ConflictError: The group already has a campaign of this name.

        Example:
            >>> campaign.rename("Suzuki coupling")
            >>> campaign.status().name
            'Suzuki coupling'
        """
        self.operation(campaigns.rename, note)(name)
        names = self.operation(campaigns.names)()
        self.name, self.group = names.name, names.group

    def copy(self, name: str, results: bool = False, *, note: str | None = None) -> Self:
        """Starts another campaign with this one's problem.

        Args:
            name: Its name, or `GROUP:NAME` for another group.
            results: Whether it imports this one's results and sources. They cost it no budget.
            note: The reason, for the history.

        Returns:
            The new campaign. It uses this one's connection, so keep this one open meanwhile.

        Raises:
            ConflictError: The group already has a campaign of this name.

        Example:
            >>> campaign.copy("second try", results=True).status().imported
            24
        """
        status = self.operation(campaigns.copy, note)(name, results)
        return type(self)(self._client, full_name(status.group, status.name))

    def archive(self, undo: bool = False, *, note: str | None = None) -> None:
        """Takes the campaign off the list. It can still be read and copied, but not changed.

        Args:
            undo: Whether to take it out of the archive, in the state that it had.
            note: The reason, for the history.

        Raises:
            ConflictError: An evaluator is working on one of its jobs.

        Example:
            >>> campaign.archive()
            >>> campaign.status().state
            'archived'
        """
        self.operation(campaigns.archive, note)(undo)

    def delete(self, undo: bool = False, *, note: str | None = None) -> None:
        """Deletes the campaign. That can be undone for 30 days, also with `Client.undelete`.

        Args:
            undo: Whether to bring it back.
            note: The reason, for the history.

        Raises:
            ConflictError: An evaluator is working on one of its jobs, or another campaign has
                taken the name of the one that is to come back.

        Example:
            >>> campaign.delete()
            >>> campaign.delete(undo=True)
        """
        if undo:
            self._client.undelete(f"@{self._key}", note=note)
        else:
            self.operation(campaigns.delete, note)()

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole campaign to one file, for `Client.restore`. It may run meanwhile.

        Args:
            path: The file to write.

        Raises:
            ConflictError: The file exists, and is no dump.

        Example:
            >>> campaign.dump("coupling.dump")
            >>> with Client("laptop.db") as laptop:
            ...     laptop.restore("coupling.dump").campaigns
            ('coupling',)
        """
        backup.save(lambda: self.operation(backups.dump)().contents, Path(path))

    def share(self, user: str, role: GuestRole | None = "look", *, note: str | None = None) -> None:
        """Lets someone outside its group into this campaign, as a guest.

        Args:
            user: Their mail address, or the name that the server knows them by.
            role: Whether they may `"look"` or also `"work"`. None ends it.
            note: The reason, for the history.

        Example:
            >>> campaign.share("referee@example.org")
        """
        self.operation(accounts.share, note)(user, role)

    def guests(self) -> dict[str, MemberRole]:
        """Lists those whom it is shared with.

        Returns:
            The role of each.

        Example:
            >>> campaign.share("referee@example.org")
            >>> campaign.guests()
            {'referee@example.org': 'look'}
        """
        return self.operation(accounts.guests)()

    def issue_token(
        self,
        label: str,
        read_only: bool = False,
        days: float | None = None,
        *,
        note: str | None = None,
    ) -> str:
        """Makes a token with which a robot can only take this campaign's jobs and report on them.

        Args:
            label: Who has it. The history calls them that.
            read_only: Whether it is instead for someone who may look, and change nothing.
            days: How long it lasts. By default it lasts until it is revoked.
            note: The reason, for the history.

        Returns:
            The token. It cannot be had again.

        Raises:
            ConflictError: A token of this label is in use.

        Example:
            >>> token = campaign.issue_token("pipetting robot")
        """
        return self.operation(accounts.issue_token, note)(label, read_only, days).token

    def revoke_token(self, label: str, *, note: str | None = None) -> None:
        """Makes one of its tokens useless.

        Args:
            label: The label that it was issued with.
            note: The reason, for the history.

        Raises:
            NotFoundError: No token of this label is in use.

        Example:
            >>> token = campaign.issue_token("pipetting robot")
            >>> campaign.revoke_token("pipetting robot")
        """
        self.operation(accounts.revoke_token, note)(label)

    def tokens(self) -> list[TokenInfo]:
        """Lists its tokens.

        Returns:
            What is known of each, oldest first.

        Example:
            >>> campaign.tokens()
            []
        """
        return self.operation(accounts.campaign_tokens)()

    def notify(
        self,
        url: str,
        on: str | Iterable[str] = ("plate", "needs", "finished"),
        *,
        note: str | None = None,
    ) -> Subscription:
        """Has an address told when a plate is ready, something needs a person, or it ends.

        Args:
            url: An `https://` URL for a signed webhook, `mailto:` and a mail address, or the
                Apprise URL of a chat. On a server, an administrator must have allowed it.
            on: Any of the events `"plate"`, `"needs"` and `"finished"`.
            note: The reason, for the history.

        Returns:
            The subscription. That of a webhook has the `secret` for checking its signatures.

        Raises:
            InputError: That is no address, or no event.
            AccessError: The address is not allowed.

        Example:
            >>> campaign.notify("http://127.0.0.1:9000/hooks", on="finished").secret[:6]
            'whsec_'
        """
        events = [on] if isinstance(on, str) else list(on)
        return self.operation(notifications.notify, note)(url, events)

    def subscriptions(self) -> list[Subscription]:
        """Lists who is notified.

        Returns:
            The subscriptions, each with what has not reached it yet.

        Example:
            >>> campaign.subscriptions()
            []
        """
        return self.operation(notifications.list_subscriptions)()

    def stop_notifying(self, subscription: str, *, note: str | None = None) -> None:
        """Ends a subscription.

        Args:
            subscription: Its id or its URL.
            note: The reason, for the history.

        Raises:
            NotFoundError: There is no such subscription.

        Example:
            >>> campaign.stop_notifying(campaign.notify("http://127.0.0.1:9000/hooks").id)
        """
        self.operation(notifications.stop_notifying, note)(subscription)

    def close(self) -> None:
        """Closes the connections to the store and the broker. A `with` statement does it for you.

        Example:
            >>> campaign.close()
        """
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Campaign {full_name(self.group, self.name)!r} in {self._client.location}>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from evohedra.report import page

        return page.summary(self.problem, self.status())

    @classmethod
    def _connect(
        cls,
        store: str | os.PathLike[str] | Database | Client | None,
        broker: str | Runner | None,
        token: str | None,
        name_in: Callable[[Client], str],
    ) -> Self:
        """The campaign closes what is opened here, but not what its caller has opened."""
        with ExitStack() as owned:
            if not isinstance(store, Client):
                store = owned.enter_context(Client(store, broker, token=token))
            elif broker or token:
                raise InputError("A Client has its own broker and token. Give them to that.")
            campaign = cls(store, name_in(store))
            campaign._owned = owned.pop_all()
        return campaign

    def _local(self) -> Local:
        if not isinstance(self._client.connection, Local):
            raise AttributeError("A server does this campaign's computing and keeps its records.")
        return self._client.connection
