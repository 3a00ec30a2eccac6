"""Generations that earlier releases left unfinished, with their models and batches."""

import pytest

from evohedra import Campaign, Client
from evohedra_schemas.records import Individual
from helpers import ROOT, hill

# The first release held a minimised goal negated. What it went on to suggest first, and the cost
# and the std that it predicted there:
POINT = {"a": 0.745922025019, "s": "p"}
COST = 55.904068452978535
STD = 1.2609725121581228


def cost(point):
    return 50 + 40 * (point["a"] - 0.4) ** 2 + 5 * (point["s"] == "q")


def stopped_at(stage, database):
    path = ROOT / f"tests/formats/1-minimised-at-{stage}.dump"
    Client(database).restore(path)
    return Campaign.open("minimised", database)


@pytest.mark.slow
def test_stored_models_of_every_kind_are_shown_and_then_trained_anew(database):
    path = ROOT / "tests/formats/1-global-and-source-at-evolve.dump"
    Client(database).restore(path)
    top = {"a": 0.3, "b": 0.6}
    with Campaign.open("kept", database) as campaign:
        assert [one.model for one in campaign.models()[0].models] == ["transfer"]
        campaign.report("report.html", analyse=False)
        assert campaign.predict(top)[0].predicted["y"].mean == pytest.approx(0, abs=0.02)
        jobs = campaign.ask()
        assert [job.generation for job in jobs] == [2] * 4
        assert max(hill(job.point) for job in jobs) > -0.01
        assert {one.model for one in campaign.models()[0].models} == {"gp", "global"}


def test_a_stored_batch_keeps_its_predictions(database):
    with stopped_at("emit", database) as campaign:
        job = campaign.ask()[0]
        predicted = campaign.repository.one(Individual, job.id).predicted["cost"]
    assert job.point == POINT
    assert predicted.mean == pytest.approx(COST)
    assert predicted.low < COST - STD < COST + STD < predicted.high


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["evolve", "emit"])
def test_the_search_goes_on_downhill(stage, database):
    with stopped_at(stage, database) as campaign:
        for _ in range(2):
            jobs = campaign.ask()
            assert min(cost(job.point) for job in jobs) < 50.5
            campaign.tell(
                {job.id: {"cost": cost(job.point), "purity": job.point["a"]} for job in jobs}
            )
            assert [view.objective for view in campaign.models()] == ["cost", "purity"]
        assert campaign.best().values["cost"] < 50.05
