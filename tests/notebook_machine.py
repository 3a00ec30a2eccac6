"""A state machine that works on a campaign in random order, and holds it against a notebook."""

import itertools
import tempfile
import uuid
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from evohedra import Campaign, Client, Source
from evohedra.state.database import Database
from fronts import InPython, OverHttp, RefusedError, client_of, rows_of, text_of
from helpers import GP_ONLY, NO_MODEL, category, number, spec
from lab_notebook import SLIP, STOCK, Entry, Names, Notebook

WAYS = st.sampled_from(["python", "http", "http twice"])
PICKS = st.integers(0, 999)
YIELDS = st.integers(40, 90)
DOSES = st.integers(2, 20)
LABELS = ("water", "ethanol", "toluene")
PLACE = ("plate", "well")
RESULTS = ("yield", "impurity")
RECIPES = st.fixed_dictionaries(
    {"base": DOSES, "heat": st.integers(20, 120), "solvent": st.sampled_from(LABELS)}
)
VALUES = st.fixed_dictionaries({"yield": YIELDS}, optional={"impurity": YIELDS}) | st.sampled_from(
    [{"impurity": 50}, {"yield": SLIP, "impurity": 50}]
)
REAL_DOSES = st.fixed_dictionaries({}, optional={"base": DOSES})


@contextmanager
def machine_on(location, steps=None):
    """The class of a machine on this store. It counts in `steps` what was done and refused."""
    with ExitStack() as opened:
        # The server has a connection and caches of its own, as another program would.
        ours, servers = (
            opened.enter_context(closing(Database.open(location, create=True))) for _ in range(2)
        )
        shared = {
            "database": ours,
            "client": opened.enter_context(client_of(servers)),
            "steps": Counter() if steps is None else steps,
        }
        yield type("Laboratory", (Laboratory,), shared)


@contextmanager
def scratch():
    """A folder, and an empty store in it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database.open(Path(folder, "other.db"), create=True)) as database,
    ):
        yield Path(folder), database


def recipe_in(row):
    amounts = {name: float(row[name]) for name in ("base", "heat", "minutes") if name in row}
    return amounts | {"solvent": row["solvent"]}


def record_in(rows):
    """What an import must keep of an export."""
    kept = ("base", "heat", "solvent", "minutes", *RESULTS, *PLACE, "source", "confirmed")
    return sorted(
        (row["status"].replace("imported", "done"), *(row.get(name, "") for name in kept))
        for row in rows
        if row["status"] not in ("queued", "cancelled")
    )


def having(*states, imported=False):
    return precondition(lambda self: self.book.ids(*states, imported=imported))


class Laboratory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.name = f"c{uuid.uuid4().hex[:8]}"
        self.book, self.names = Notebook(budget=24), Names()
        self.way = "python"
        self.is_paused = False
        self.printed = []
        """The rows of the last sheet, under the names of its day."""
        self.tables = []
        self.fractions = (number / 1024 for number in itertools.count(1))
        self.last_record = self.last_dumped = None

    @initialize(has_model=st.sampled_from([False, False, True]))
    def create(self, has_model):
        self.has_model = True
        self.first_problem, self.follower = self.problem(f"{self.name}-follower"), None
        self.has_model = has_model
        self.campaign = Campaign.create(self.problem(), self.database)

    def problem(self, name=None, renamed=None):
        def named(thing):
            if thing != renamed:
                return {"name": self.names[thing]}
            return {"name": self.names.next_for(thing), "was": self.names[thing]}

        base = named("base")["name"]
        were = {self.names.next_for(one): self.names[one] for one in LABELS if one == renamed}
        variables = [
            number("", 2, 20, step=1) | named("base"),
            number("", 20, self.book.hottest, "integer") | named("heat"),
            category("", [named(one)["name"] for one in LABELS], were=were) | named("solvent"),
        ]
        if self.book.usual_minutes:
            variables.append(number("minutes", 10, 60, "integer", assume=self.book.usual_minutes))
        objectives = [{"goal": "maximize"} | named("yield"), {"max": 1000} | named("impurity")]
        stock = {"type": "stock", "formula": base, "max": STOCK}
        search = (GP_ONLY if self.has_model else NO_MODEL) | {"budget": self.book.budget}
        data = spec(variables, [stock], name=name or self.name, objectives=objectives, **search)
        liquids = {"stocks": [{"name": base, "concentration": "100 mM"}], "units": {base: "mM"}}
        volumes = {"well_volume": 100, "min_volume": 1, "solvent": "buffer", "wells": 96}
        return data | {"pipetting": liquids | volumes}

    def front(self, way):
        if way == "python":
            return InPython(self.campaign)
        return OverHttp(self.client, self.name, twice=way == "http twice")

    def do(self, way, operation, may_refuse=(), **arguments):
        """The answer in a list, which is empty if it was refused for one of the given reasons."""
        self.way = way
        try:
            answer = self.front(way).do(operation, **arguments)
        except RefusedError as error:
            if not any(reason in str(error) for reason in may_refuse):
                raise
            self.steps[f"{operation}, refused"] += 1
            return []
        self.steps[operation] += 1
        return [answer]

    def pick(self, number, *states, imported=False):
        ids = self.book.ids(*states, imported=imported)
        return ids[number % len(ids)], self.book.entries[ids[number % len(ids)]]

    def see(self, id, point, place):
        """A job is what it was when it was first seen, and in the well where it first was."""
        point = self.names.first(point)
        entry = self.book.entries.setdefault(id, Entry(point))
        assert {name: point[name] for name in entry.planned} == entry.planned
        assert entry.place.items() <= (entry.place | place).items()
        entry.place |= place

    def see_jobs(self, answers):
        for job in (job for jobs in answers for job in jobs):
            place = {"plate": job["well_plate"], "well": job["well"]}
            self.see(job["id"], job["point"], place if job["well"] else {})
            assert self.book.entries[job["id"]].state == "open"

    def outcome(self, id, values=None, dose=None, **others):
        told = {"values": self.names.today(values or {}), "point": self.names.today(dose or {})}
        return [{"id": id, **told, **others}]

    @rule(way=WAYS, more=st.sampled_from([None, None, 2]), wells=st.sampled_from([None, 96, 384]))
    def ask(self, way, more, wells):
        reasons = ["paused"] * self.is_paused + ["no more jobs"] * bool(more)
        answers = self.do(way, "ask", reasons, more=more, wells=wells)
        self.see_jobs(answers)
        for jobs in answers:
            assert {job["id"] for job in jobs} == set(self.book.ids("open"))
            for job in jobs:
                self.book.entries[job["id"]].is_on_plate = True

    @rule(way=WAYS)
    def print_and_pipette(self, way):
        for rows, transfers in self.do(way, "sheet", ["paused"] * self.is_paused):
            for row in rows:
                recipe = recipe_in(self.names.first(row))
                entry = self.book.entries.setdefault(row["id"], Entry(recipe))
                assert recipe == self.book.recipe(entry)
                self.see(row["id"], entry.planned, {k: row[k] for k in PLACE if row.get(k)})
            self.printed = [row for row in rows if self.book.entries[row["id"]].state == "open"]
            assert {row["id"] for row in self.printed} == set(self.book.ids("open"))
            for id, *place in {(one["id"], one["plate"], one["well"]) for one in transfers}:
                entry = self.book.entries[id]
                assert entry.state == "open"
                self.see(id, entry.planned, dict(zip(PLACE, place, strict=True)))
                assert len(entry.earlier_doses) not in entry.pipetted
                entry.pipetted.add(len(entry.earlier_doses))
            for entry in (self.book.entries[row["id"]] for row in self.printed):
                entry.is_on_plate = True
                is_allowed = entry.planned["heat"] <= self.book.hottest
                assert len(entry.earlier_doses) in entry.pipetted or not is_allowed

    @precondition(lambda self: self.printed)
    @rule(way=WAYS, pick=PICKS, values=VALUES)
    def tell_from_the_printed_sheet(self, way, pick, values):
        row = self.printed.pop(pick % len(self.printed))
        entry = self.book.entries[row["id"]]
        cells = self.names.first(row)
        if entry.state == "open" and int(cells["base"]) == entry.made["base"]:
            printed_names = dict(zip(cells, row, strict=True))
            row = row | {printed_names[name]: value for name, value in values.items()}
            self.do(way, "tell_sheet", text=text_of([row]))
            entry.state, entry.values, entry.excluded = "done", values, False

    @having("open")
    @rule(way=WAYS, pick=PICKS, values=VALUES, dose=REAL_DOSES)
    def tell(self, way, pick, values, dose):
        id, entry = self.pick(pick, "open")
        self.do(way, "results", results=self.outcome(id, values, dose))
        entry.state, entry.values, entry.excluded = "done", values, False
        entry.dosed |= dose

    @having("open")
    @rule(way=WAYS, yields=st.lists(YIELDS, min_size=4, max_size=4))
    def tell_several(self, way, yields):
        told = {
            id: {"yield": y, "impurity": y}
            for id, y in zip(self.book.ids("open"), yields, strict=False)
        }
        self.do(way, "results", results=[self.outcome(id, one)[0] for id, one in told.items()])
        for id, values in told.items():
            entry = self.book.entries[id]
            entry.state, entry.values, entry.excluded = "done", values, False

    @having("done")
    @rule(way=WAYS, pick=PICKS, value=YIELDS)
    def tell_the_rest(self, way, pick, value):
        id, entry = self.pick(pick, "done")
        # One that was retracted would be taken for an old sheet's, so it is a number of its own.
        values = dict.fromkeys(RESULTS, value + next(self.fractions)) | entry.values
        self.do(way, "results", results=self.outcome(id, values))
        entry.confirmed &= values == entry.values
        entry.values = values

    @having("open")
    @rule(way=WAYS, pick=PICKS, base=DOSES)
    def note_a_dose(self, way, pick, base):
        id, entry = self.pick(pick, "open")
        self.do(way, "results", results=self.outcome(id, dose={"base": base}))
        entry.dosed |= {"base": base}

    @having("open")
    @rule(way=WAYS, pick=PICKS, dose=REAL_DOSES, unmakeable=st.sampled_from([False, False, True]))
    def fail(self, way, pick, dose, unmakeable):
        id, entry = self.pick(pick, "open")
        why = {"unmakeable": True} if unmakeable else {"error": "spilt"}
        self.do(way, "results", results=self.outcome(id, dose=dose, **why))
        entry.state, entry.values = "unmakeable" if unmakeable else "failed", {}
        entry.dosed |= dose
        entry.excluded &= not unmakeable

    @precondition(lambda self: self.book.ids("open") and not self.is_paused)
    @rule(pick=PICKS, values=st.none() | VALUES)
    def hand_to_a_robot(self, pick, values):
        self.ask("python", None, None)
        id, entry = self.pick(pick, "open")
        is_allowed = entry.planned["heat"] <= self.book.hottest
        if not self.do("http", "retry", ["now breaks"] * (not is_allowed), ids=[id]):
            return
        (offer,) = self.do("http twice", "leases", count=100, wait=0)
        assert id in [job["id"] for job in offer["jobs"]]
        if values:
            self.do("http twice", "results", results=self.outcome(id, values, lease=offer["lease"]))
            entry.state, entry.values, entry.excluded = "done", values, False
        self.do("http twice", "leases/release", lease=offer["lease"])
        self.ask("python", None, None)

    @having("done", "open", imported=True)
    @rule(way=WAYS, pick=PICKS, name=st.sampled_from(["nmr.txt", "log.txt"]))
    def attach_or_remove_a_file(self, way, pick, name):
        id, entry = self.pick(pick, "done", "open", imported=True)
        self.do(way, "remove_file" if name in entry.files else "add_file", id=id, name=name)
        entry.files ^= {name}
        assert {file.name for file in self.campaign.files(id)} == entry.files

    @precondition(lambda self: any(one.counts for one in self.book.entries.values()))
    @rule()
    def teach_another_campaign(self):
        """It keeps the first names, and must hold just what counts here."""
        self.follower = self.follower or Campaign.create(self.first_problem, self.database)
        suspects = {row["id"] for row in self.campaign.rows() if row["status"] == "suspect"}
        entries = [
            one for id, one in self.book.entries.items() if one.counts and id not in suspects
        ]
        self.follower.learn_from(self.name)
        self.steps["learn_from"] += 1
        learned = [
            (
                row["base"],
                row["heat"],
                row["solvent"],
                *(row.get(f"source {one}") for one in RESULTS),
            )
            for row in self.follower.rows()
        ]
        told = [
            (one.made["base"], one.made["heat"], one.made["solvent"], *map(one.values.get, RESULTS))
            for one in entries
        ]
        assert Counter(learned) == Counter(told)

    @having("failed")
    @rule(way=WAYS, pick=PICKS)
    def retry(self, way, pick):
        id, entry = self.pick(pick, "failed")
        is_allowed = entry.planned["heat"] <= self.book.hottest
        if self.do(way, "retry", ["now breaks"] * (not is_allowed), ids=[id]):
            entry.retry()
            self.ask(way, None, None)

    @having("open")
    @rule(way=WAYS, pick=PICKS)
    def reject(self, way, pick):
        id, entry = self.pick(pick, "open")
        self.do(way, "reject", ids=[id])
        entry.reject()

    @rule(way=WAYS, recipe=RECIPES)
    def add(self, way, recipe):
        recipe |= {"minutes": 20} if self.book.usual_minutes else {}
        reasons = ["is the same as"] + ["heat"] * (recipe["heat"] > self.book.hottest)
        for (job,) in self.do(way, "add", reasons, points=[self.names.today(recipe)]):
            self.book.entries[job["id"]] = Entry(recipe)
            self.see_jobs([[job]])
            self.ask(way, None, None)

    @having("done", "open", imported=True)
    @rule(way=WAYS, pick=PICKS)
    def replicate(self, way, pick):
        id, entry = self.pick(pick, "done", "open", imported=True)
        reasons = ["but must be from 20"] * (entry.planned["heat"] > self.book.hottest)
        for (job,) in self.do(way, "replicate", reasons, ids=[id]):
            self.book.entries[job["id"]] = Entry(entry.made if entry.imported else entry.planned)
            self.see_jobs([[job]])
            self.ask(way, None, None)

    @having("done", imported=True)
    @rule(way=WAYS, pick=PICKS, values=VALUES, dose=REAL_DOSES)
    def correct(self, way, pick, values, dose):
        id, entry = self.pick(pick, "done", imported=True)
        dose = {} if entry.imported else dose
        self.do(way, "correct", results=self.outcome(id, values, dose))
        if (entry.values | values, entry.made | dose) != (entry.values, entry.made):
            entry.confirmed = False
        entry.values = entry.values | values
        entry.dosed |= dose

    @having("done", imported=True)
    @rule(way=WAYS, pick=PICKS, result=st.sampled_from(RESULTS))
    def retract(self, way, pick, result):
        id, entry = self.pick(pick, "done", imported=True)
        if result in entry.values:
            self.do(way, "correct", results=self.outcome(id, retract=[self.names[result]]))
            entry.values = {name: one for name, one in entry.values.items() if name != result}
            entry.state = "done" if entry.values else "failed"

    @having("done", imported=True)
    @rule(way=WAYS, pick=PICKS)
    def exclude_or_let_back(self, way, pick):
        id, entry = self.pick(pick, "done", imported=True)
        self.do(way, "exclude", ids=[id], undo=entry.excluded)
        entry.excluded = not entry.excluded

    @having("done", imported=True)
    @rule(way=WAYS, pick=PICKS)
    def confirm(self, way, pick):
        id, entry = self.pick(pick, "done", imported=True)
        self.do(way, "confirm", ids=[id])
        entry.confirmed = True

    @rule(way=WAYS, recipe=RECIPES, value=st.integers(4000, 9000))
    def import_a_row(self, way, recipe, value):
        if all(value != known for known, _ in self.tables):
            values = {"yield": value / 100, "impurity": 50}
            self.tables.append((value, text_of([self.names.today(recipe | values)])))
            (receipt,) = self.do(way, "import_table", text=self.tables[-1][1])
            (id,) = receipt["measured"]
            self.book.entries[id] = Entry(recipe, "done", values=values, imported=True)

    @precondition(lambda self: self.tables)
    @rule(way=WAYS, pick=PICKS)
    def import_a_table_again(self, way, pick):
        self.do(way, "import_table", text=self.tables[pick % len(self.tables)][1])

    @precondition(lambda self: self.has_model)
    @rule(way=WAYS, source=st.sampled_from(["2024", "2025"]), slip=YIELDS)
    def import_or_mend_a_source(self, way, source, slip):
        rows = [(3, 30, 1), (4, 40, 2), (5, 50, slip)]
        table = [
            self.names.today(dict(zip(("base", "heat", "yield"), row, strict=True))) for row in rows
        ]
        self.do(way, "import_table", text=text_of(table), source=source)
        self.book.sources[source] = rows

    @precondition(lambda self: self.book.sources)
    @rule(way=WAYS)
    def forget_a_source(self, way):
        self.do(way, "forget", source=self.book.sources.popitem()[0])

    @rule(way=WAYS, thing=st.sampled_from(["base", "heat", "solvent", *RESULTS, *LABELS]))
    def rename(self, way, thing):
        self.do(way, "update", problem=self.problem(renamed=thing))
        self.names.history[thing].append(self.names.next_for(thing))

    @rule(way=WAYS, hottest=st.sampled_from([70, 100, 120]))
    def move_a_bound(self, way, hottest):
        self.book.hottest = hottest
        self.do(way, "update", problem=self.problem())
        for entry in map(self.book.entries.get, self.book.ids("open")):
            if entry.planned["heat"] > hottest and not entry.is_on_plate:
                entry.reject()

    @precondition(lambda self: not self.book.usual_minutes)
    @rule(way=WAYS)
    def add_a_variable(self, way):
        self.book.usual_minutes = 30
        self.do(way, "update", problem=self.problem())

    @rule(way=WAYS)
    def extend(self, way):
        status = self.front(way).status()
        self.do(way, "extend", evaluations=4)
        self.book.budget = (
            status["spent"] if status["state"] == "finished" else self.book.budget
        ) + 4

    @rule(way=WAYS, pick=PICKS)
    def pause_or_resume(self, way, pick):
        if self.is_paused or pick % 4 == 0:
            self.do(way, "resume" if self.is_paused else "pause")
            self.is_paused = not self.is_paused

    @precondition(lambda self: self.way != "python")
    @rule()
    def reopen(self):
        self.campaign = Campaign.open(self.name, self.database)
        self.way = "python"

    @precondition(lambda self: self.last_record and self.last_record != self.last_dumped)
    @rule()
    def dump_and_restore(self):
        self.last_dumped = self.last_record
        with scratch() as (folder, elsewhere):
            self.campaign.dump(path := folder / "copy.dump")
            Client(elsewhere).restore(path)
            with Campaign.open(self.name, elsewhere) as restored:
                assert restored.rows() == self.campaign.rows()
                assert restored.status().stock == self.campaign.status().stock

    @invariant()
    def agrees_with_the_notebook(self):
        self.steps["all"] += 1
        front = self.front(self.way)
        export, status = front.export(), front.status()
        rows = [self.names.first(row) for row in rows_of(export)]
        own = {row["id"]: row for row in rows if not row.get("source")}
        for id, entry in self.book.entries.items():
            self.check_row(own[id], entry)
        filled = [own[id] for id, one in self.book.entries.items() if one.place and one.used()]
        wells = [(row["plate"], row["well"]) for row in filled]
        assert len(set(wells)) == len(wells)

        unseen = [row for id, row in own.items() if id not in self.book.entries]
        assert all(row["status"] == "queued" and not row.get("well") for row in unseen)
        assert status["budget"] == self.book.budget
        assert status["spent"] == self.book.spent() + len(unseen)
        used = self.book.used() + sum(float(row["base"]) for row in unseen)
        assert status["stock"][0]["left"] == STOCK - used
        suspects = {id for id, row in own.items() if row["status"] == "suspect"}
        self.check_best_and_sources(status, rows, suspects)

        if (record := record_in(rows)) and record != self.last_record:
            theirs, status = self.imported_elsewhere(export)
            assert record_in(theirs) == record
            self.check_best_and_sources(status, theirs, suspects)
        self.last_record = record

    def check_row(self, row, entry):
        recipe = self.book.recipe(entry)
        assert recipe_in(row) == recipe
        assert entry.place.items() <= row.items()
        statuses = {
            "open": {"queued"},
            "rejected": {"cancelled"},
            "failed": {"failed", "retracted"},
            "unmakeable": {"unmakeable"},
            "done": {"excluded"} if entry.excluded else {"imported" if entry.imported else "done"},
        }[entry.state]
        may_be_suspect = entry.counts and not entry.confirmed
        assert row["status"] in statuses | ({"suspect"} if may_be_suspect else set())
        if row["status"] != "retracted":
            assert {name: float(row[name]) for name in RESULTS if row[name]} == entry.values

    def check_best_and_sources(self, status, rows, suspects):
        best = status["best"] and self.names.first(status["best"]["values"]).get("yield")
        assert best == pytest.approx(self.book.best_yield(suspects))
        assert status["earlier"] == {name: len(one) for name, one in self.book.sources.items()}
        for name, told in self.book.sources.items():
            columns = ("base", "heat", f"source {self.names['yield']}")
            found = [
                tuple(int(row[one]) for one in columns) for row in rows if row.get("source") == name
            ]
            assert sorted(found) == told

    def imported_elsewhere(self, export):
        with scratch() as (_, store), Campaign.create(self.problem("other"), store) as elsewhere:
            elsewhere.import_results(Source("export.csv", export))
            front = InPython(elsewhere)
            return [self.names.first(row) for row in rows_of(front.export())], front.status()
