"""Models and batches that the first release stored, which hold a minimised goal negated."""

import numpy as np
import pytest

from evohedra import Campaign
from evohedra.engine.reading import read_models, read_observations
from evohedra.state import backup
from evohedra_schemas.records import Individual
from evohedra_worker import Surrogate
from helpers import ROOT

# What that release went on to suggest first, and the cost and the std that it predicted there.
POINT = {"a": 0.745922025019, "s": "p"}
COST = 55.904068452978535
STD = 1.2609725121581228


def cost(point):
    return 50 + 40 * (point["a"] - 0.4) ** 2 + 5 * (point["s"] == "q")


def stopped_at(stage, database):
    path = ROOT / f"tests/formats/1-minimised-at-{stage}.dump"
    backup.restore(database, path, backup.verify(path))
    return Campaign.open("minimised", database)


def test_a_stored_model_predicts_what_it_did(database):
    with stopped_at("evolve", database) as campaign:
        repository = campaign.repository
        generation = repository.generation(2)
        observations = read_observations(repository, repository.campaign(), generation)
        (trained,) = read_models(repository, generation).clusters
        surrogate = Surrogate(campaign.problem, observations.surrogates([trained.model]))
    median, std, low, high = np.array(surrogate.forecast(observations.encode([POINT])))[:, 0]
    assert (median[0], std[0]) == pytest.approx((COST, STD))
    assert median[1] == pytest.approx(POINT["a"], abs=0.05)
    assert ((low < median) & (median < high)).all()


def test_a_stored_batch_keeps_its_predictions(database):
    with stopped_at("emit", database) as campaign:
        job = campaign.ask()[0]
        predicted = campaign.repository.one(Individual, job.id).predicted["cost"]
    assert job.point == POINT
    assert predicted.mean == pytest.approx(COST)
    assert predicted.low < COST - STD < COST + STD < predicted.high


@pytest.mark.parametrize("stage", ["evolve", "emit"])
def test_the_search_goes_on_downhill(stage, database):
    with stopped_at(stage, database) as campaign:
        for _ in range(2):
            jobs = campaign.ask()
            assert np.median([cost(job.point) for job in jobs]) < 56
            campaign.tell(
                {job.id: {"cost": cost(job.point), "purity": job.point["a"]} for job in jobs}
            )
            assert [view.objective for view in campaign.models()] == ["cost", "purity"]
        assert campaign.best().values["cost"] < 50.05
