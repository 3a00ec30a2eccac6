"""The result table gives what the records give, whichever program wrote its pages."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evohedra import Campaign, Outcome
from evohedra.jobs.batches import current_plate
from evohedra.state import means, result_pages
from evohedra.state.ranking import rank
from evohedra.tables.source import Source
from evohedra_schemas.records import Job, Measurement, ResultPage
from helpers import NO_MODEL, category, number, spec, start

OBJECTIVES = [{"name": "y", "goal": "maximize"}, {"name": "z", "goal": "minimize", "max": 7}]


def problem(high=4, limit=7):
    variables = [number("a", 0, high, "integer"), number("b", 0, 4, "integer")]
    return spec(variables, objectives=[OBJECTIVES[0], OBJECTIVES[1] | {"max": limit}])


def import_rows(campaign, rng, count):
    def row():
        y = rng.choice([*range(10), *range(10), "<3", ">8"])
        z = rng.choice([*range(10), ""])
        return f"{rng.randrange(5)},{rng.randrange(5)},{y},{z},{rng.random()}"

    text = "\n".join(["a,b,y,z,sample", *(row() for _ in range(count))])
    campaign.import_results(Source("rows.csv", text.encode()))


def ranked_from_records(repository):
    today = repository.campaign().problem
    by_point = {}
    for result in repository.results():
        if result.point["a"] <= today.columns["a"].bounds[1]:
            by_point.setdefault(tuple(result.point.values()), []).append(result)
    rated = [
        (means.utilities(today, values), [result.id for result in group])
        for group in by_point.values()
        if means.is_acceptable(today, values := means.worst_case(today.objectives, group))
    ]
    rated.sort(key=lambda pair: pair[0], reverse=True)
    front = [
        ids[0].partition("#")[0]
        for place, ((y, z), ids) in enumerate(rated)
        if not any(a >= y and b >= z for (a, b), _ in rated[:place])
    ]
    return [ids for _, ids in rated], front


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(result_pages, "PAGE_ROWS", 5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_programs_that_take_turns_rank_as_the_records_do(location, seed):
    rng = random.Random(seed)
    with start(problem(), location) as first, Campaign.open("test", location) as second:
        import_rows(first, rng, 12)
        for _ in range(25):
            campaign = rng.choice([first, second])
            trial = rng.choice(campaign.repository.results()).trial
            match rng.choice(["import", "import", "exclude", "correct", "update"]):
                case "import":
                    import_rows(campaign, rng, rng.randint(1, 7))
                case "exclude":
                    campaign.exclude(trial)
                case "correct":
                    campaign.tell({trial: {"y": rng.randrange(10)}}, correct=True)
                case "update":
                    campaign.update(problem(rng.choice([2, 4]), rng.choice([5, 7])))
            with Campaign.open("test", location) as newcomer:
                repository = rng.choice([first, second, newcomer]).repository
                ranking = rank(repository)
                assert sorted(ranking.table.id) == repository.ids(Measurement)
                assert list(ranking.table.results.id) == [one.id for one in repository.results()]
                groups = [[result.id for result in group] for group in ranking.leading(10_000)]
                assert (groups, [one.id for one in ranking.front]) == ranked_from_records(
                    repository
                )
        assert first.repository.count(ResultPage) > 5


def test_the_status_reads_no_result_that_it_does_not_show():
    text = "a,b,y\n" + "\n".join(f"{(row + 1) // 2 / 20},0.5,{row}" for row in range(20))
    with start(spec(), "store.db") as campaign:
        campaign.import_results(Source("rows.csv", text.encode()))
        before = campaign.status()
    with closing(sqlite3.connect("store.db")) as db, db:
        spoil = "UPDATE records SET body = '' WHERE kind = 'measurements' AND id != ?"
        assert db.execute(spoil, [before.best.id]).rowcount == 19
    with Campaign.open("test", "store.db") as campaign:
        assert campaign.status() == before


def test_a_store_that_takes_no_pages_still_gives_its_status(caplog):
    with start(problem(), "store.db") as campaign:
        import_rows(campaign, random.Random(0), 12)
        with closing(sqlite3.connect("store.db")) as db:
            db.execute(
                "CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END"
            )
        assert campaign.status().imported == 12
    assert "read the results again" in caplog.text


def test_a_dump_leaves_the_pages_out():
    with start(problem()) as campaign:
        import_rows(campaign, random.Random(0), 12)
        campaign.status()
        assert campaign.repository.count(ResultPage) == 2
        campaign.dump(Path("test.dump"))
    assert ResultPage.kind not in Path("test.dump").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_stock_that_is_left_is_what_the_jobs_records_give(seed):
    rng = random.Random(seed)
    prices = {"water": {"price": 1}, "oil": {"price": 3}}
    variables = [number("a"), category("base", prices, descriptors=prices)]
    stocks = [
        {"type": "stock", "formula": 'a * base["price"]', "max": 1000, "per": per}
        for per in ("campaign", "batch")
    ]
    with start(spec(variables, stocks, **NO_MODEL), "store.db") as campaign:
        campaign.import_results(Source("rows.csv", b"a,base,y\n0.5,oil,1\n0.5,tar,1\n"))
        for _ in range(30):
            job = rng.choice(campaign.ask())
            match rng.choice(["tell", "dose", "exclude", "fail", "reject"]):
                case "fail":
                    campaign.tell(Outcome(id=job.id, error="spilled"))
                case "reject":
                    campaign.reject(job.id)
                case event:
                    dosed = {"a": rng.random()} if event == "dose" else {}
                    campaign.tell(Outcome(id=job.id, values={"y": 1}, point=dosed))
                    if event == "exclude":
                        campaign.exclude(job.id)
            told = campaign.repository.trials()
            plate = current_plate(campaign.repository)
            expected = [1000, 1000]
            for job in campaign.repository.find(Job, states=["queued", "done", "failed"]):
                point = told.get(job.id, job).point
                use = point["a"] * prices[point["base"]]["price"]
                expected = [expected[0] - use, expected[1] - use * (job.plate == plate)]
            with Campaign.open("test", "store.db") as newcomer:
                assert [one.left for one in newcomer.status().stock] == pytest.approx(expected)
        assert campaign.repository.count(ResultPage) > 1
