"""A job keeps its well, and a well is pipetted once."""

import pytest

from evohedra import Campaign, Outcome
from evohedra.engine.freezing import freeze
from evohedra.engine.plan import plan
from evohedra.engine.snapshots import snapshot
from evohedra.operations import asking, handouts
from evohedra.state.ranking import rank
from evohedra.state.repository import now
from evohedra_schemas.errors import ConflictError
from helpers import NO_MODEL, category, number, read_csv, spec, start, write_csv

PIPETTING = {
    "stocks": [{"name": "a", "concentration": "100 mM"}],
    "units": {"a": "mM"},
    "well_volume": 100,
    "min_volume": 1,
    "solvent": "water",
}
TWO_RESULTS = [{"name": "y", "goal": "maximize"}, {"name": "z", "max": 5}]


def pipetted(**search):
    return spec([number("a", 2, 60, step=1)], **NO_MODEL | search) | {"pipetting": PIPETTING}


def wells(jobs):
    return {job.id: (job.well_plate, job.well) for job in jobs}


def test_a_full_plate_keeps_its_wells_whatever_is_added_told_or_asked_for(store):
    with start(spec(batch=24, **NO_MODEL), store) as campaign:
        first = wells(campaign.ask(wells=24))
        (again,) = campaign.replicate("test-g1-001")
        campaign.tell({"test-g1-002": 1})
        later = wells(campaign.ask(wells=96))
        assert later.pop(again.id) not in first.values()
        assert later == {id: well for id, well in first.items() if id != "test-g1-002"}
        exported = {row["id"]: (row["plate"], row["well"]) for row in campaign.rows()}
        assert first.items() <= exported.items()
        assert first["test-g1-002"][1] in campaign.best().place
        with pytest.raises(ConflictError, match=first["test-g1-002"][1]):
            campaign.tell({"test-g1-002": 2})


@pytest.mark.slow
def test_a_plate_of_1536_has_as_many_wells():
    with start(spec(batch=1536, **NO_MODEL)) as campaign:
        names = [job.well for job in campaign.ask(wells=1536)]
    assert len(set(names)) == 1536
    assert {"A1", "AF48"} <= set(names)


def test_more_recipes_can_be_had_while_a_plate_is_half_told():
    with start(spec(budget=7)) as campaign:
        a, b, *rest = campaign.ask(wells=24)
        campaign.tell({a.id: 1, b.id: 2})
        jobs = campaign.ask(more=3, wells=24)
        assert jobs[:2] == rest
        assert len({(job.well_plate, job.well) for job in [a, b, *jobs]}) == 7
        with pytest.raises(ConflictError, match="whole budget"):
            campaign.ask(more=1)


def test_a_row_stays_until_all_its_results_are_in_or_it_is_rejected():
    with start(spec(objectives=TWO_RESULTS, **NO_MODEL)) as campaign:
        a, b, c, d = campaign.write_plate("plate.csv")
        campaign.tell({a.id: {"y": 1}, b.id: {"y": 2}, c.id: {"y": 3, "z": 1}})
        assert "Taken off the plate" in campaign.reject(b.id)[0]
        campaign.write_plate("plate.csv")
        rows = read_csv("plate.csv")
        assert [(row["id"], row["y"]) for row in rows] == [(a.id, "1"), (d.id, "")]
        write_csv("plate.csv", [rows[0] | {"z": 2}])
        campaign.tell_plate("plate.csv")
        assert [row["z"] for row in campaign.rows()] == [2, None, 1, None]


def test_the_rest_of_a_result_can_be_told_after_a_variable_was_added():
    data = spec(objectives=TWO_RESULTS, **NO_MODEL)
    with start(data) as campaign:
        id = campaign.ask()[0].id
        campaign.tell({id: {"y": 1}})
        data["variables"].append(number("c", assume=0.5))
        campaign.update(data)
        assert campaign.tell({id: {"y": 1}}).repeated == (id,)
        campaign.tell({id: {"z": 2}})
        assert campaign.best().values == {"y": 1, "z": 2}


def test_a_confirmation_outlasts_a_retraction_and_covers_no_later_value():
    with start(spec(objectives=TWO_RESULTS, **NO_MODEL)) as campaign:
        id = campaign.ask()[0].id
        campaign.tell({id: {"y": 1, "z": 2}})
        campaign.confirm(id)
        campaign.tell(Outcome(id=id, retract=["z"]), correct=True)
        campaign.tell({id: {"z": 3}})
        assert [one.confirmed for one in campaign.revisions(id)] == [False, True, True, False]


def test_a_worklist_has_only_what_no_earlier_one_had(store):
    with start(pipetted(), store) as campaign:
        first = campaign.write_plate("plate.csv")
        assert {row["id"] for row in read_csv("plate-worklist.csv")} == {job.id for job in first}
        campaign.reject(first[0].id)
        (new,) = [job for job in campaign.write_plate("plate.csv") if not job.pipetted]
        assert {row["id"] for row in read_csv("plate-worklist.csv")} == {new.id}
        assert new.well not in {job.well for job in first}  # The rejected one's is not empty.
        assert campaign.worklist(campaign.ask()).transfers == ()
        again = campaign.worklist(campaign.ask(), again=True)
        assert len({one.id for one in again.transfers}) == 4
        assert "Pipette each only once" in again.notes[0]


def test_a_real_dose_is_kept_before_its_result_and_on_a_failed_row():
    with start(pipetted()) as campaign:
        a, b, *_ = campaign.write_plate("plate.csv")
        rows = read_csv("plate.csv")
        write_csv("plate.csv", [rows[0] | {"a": 7.5}, rows[1] | {"a": 8.5, "y": "failed"}])
        receipt = campaign.tell_plate("plate.csv")
        assert (receipt.noted, receipt.failed) == ((a.id,), (b.id,))
        campaign.tell({a.id: 1})
        assert [row["a"] for row in campaign.rows()[:2]] == [7.5, 8.5]


def test_what_a_failed_job_used_stays_used():
    stock = {"type": "stock", "formula": "a", "max": 30}
    with start(spec([number("a", 0, 10)], [stock], **NO_MODEL)) as campaign:
        (job,) = campaign.add({"a": 8})
        campaign.tell(Outcome(id=job.id, error="cracked", point={"a": 10}))
        campaign.retry(job.id)
        assert campaign.status().stock[0].left == 12
        campaign.reject(job.id)
        status = campaign.status()
        assert (status.stock[0].left, status.spent, status.failed) == (20, 1, 1)


@pytest.mark.parametrize(("each_job", "left"), [(False, 95), (True, 85)])
def test_tests_of_one_sample_use_its_stock_once(each_job, left):
    rules = [
        {"type": "distinct", "of": ["a"], "max": 2},
        {"type": "stock", "formula": "a", "max": 100, "each_job": each_job},
    ]
    with start(spec([number("a", 0, 10), number("b")], rules, **NO_MODEL)) as campaign:
        campaign.add([{"a": 5, "b": b} for b in (0.1, 0.2, 0.3)])
        assert campaign.status().stock[0].left == left
        del rules[1]["each_job"]
        changed = spec([number("a", 0, 20), number("b")], rules, **NO_MODEL)
        assert campaign.update(changed).stock[0].left == left


def test_a_plate_shares_its_value_when_the_stock_runs_short():
    variables = [
        number("a", 1, 9, "integer"),
        category("c", "abcd"),
        number("T", 300, 600, step=100, shared=True),
    ]
    stock = {"type": "stock", "formula": "a", "max": 10}
    with start(spec(variables, [stock], batch=6)) as campaign:
        assert len({job.point["T"] for job in campaign.ask()}) == 1


def test_a_job_that_was_made_keeps_its_cost():
    def costing(coarse):
        fidelities = [{"name": "coarse", "cost": coarse}, {"name": "fine", "cost": 1}]
        return spec(budget=20) | {"fidelities": fidelities}

    with Campaign.create(costing(0.5), "lab.db") as campaign:
        made, _ = campaign.add([{"a": 0, "b": 0}, {"a": 1, "b": 1}], fidelity="coarse")
        campaign.tell({made.id: 1})
        campaign.update(costing(0.1))
        assert campaign.status().spent == pytest.approx(0.6)


def test_a_retry_says_which_well_to_clean_and_the_old_sheet_does_not_fail_it_again():
    with start(pipetted()) as campaign:
        a, *_ = campaign.write_plate("plate.csv")
        first, second, *_ = read_csv("plate.csv")
        write_csv("told.csv", [first | {"y": "failed"}, second | {"y": 1}])
        campaign.tell_plate("told.csv")
        campaign.retry(a.id)
        assert "has been retried" in campaign.tell_plate("told.csv").warnings[0]
        worklist = campaign.worklist(campaign.ask())
        assert all("clean these wells" in text for text in (worklist.protocol, worklist.notes[-1]))
        assert campaign.tell_plate("told.csv").failed == ()
        write_csv("again.csv", [first | {"y": "failed"}])
        assert campaign.tell_plate("again.csv").failed == (a.id,)


def test_a_row_in_another_jobs_well_is_named():
    with start(spec(**NO_MODEL)) as campaign:
        campaign.write_plate("plate.csv", wells=24)
        rows = zip(read_csv("plate.csv"), ["A2", "a02", "", "A4"], strict=True)
        write_csv("plate.csv", [row | {"well": well, "y": 1} for row, well in rows])
        (warning,) = campaign.tell_plate("plate.csv").warnings
        assert "test-g1-001 is in well A1, and its row says A2" in warning


def test_only_the_very_last_worklist_is_repeated_in_another_form():
    def listed(format):
        ids = [job.id for job in campaign.ask()]
        worklist = handouts.worklist(campaign.repository, ids, None, [format], ())
        return {one.id for one in worklist.transfers}

    with start(pipetted()) as campaign:
        first = listed("transfers")
        more = {job.id for job in campaign.ask(more=2)} - first
        assert [listed("transfers"), listed("protocol"), listed("protocol")] == [more, more, set()]


def test_more_jobs_come_on_top_of_a_batch_that_a_server_began_just_before(monkeypatch):
    with start() as campaign:
        repository = campaign.repository
        state = snapshot(repository)
        begun = freeze(repository, state, plan(state, now()), rank(repository, state.campaign))
        monkeypatch.setattr(asking, "finish_generation", lambda *_: repository.insert([begun]))
        assert len(campaign.ask(more=3)) == 4 + 3
