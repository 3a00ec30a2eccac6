"""Predictions use stored models where those are current, and never where they are not."""

import numpy as np
import pandas
import pytest

from evohedra import Campaign, Problem
from evohedra.engine.stored_models import Basis
from evohedra.runners.local import LocalRunner
from helpers import drive, number, spec, start

MIDDLE = {"a": 0.5, "b": 0.5}


def predicted(location):
    """By a program of its own: the prediction, and whether it had to train."""
    with Campaign.open("test", location) as campaign:
        (forecast,) = campaign.predict(MIDDLE)
        return forecast.predicted["y"].mean, "train" in campaign.runner.seconds


def test_a_generations_models_answer_and_later_ones_are_trained_once(location):
    with start(spec(batch=8), location) as campaign:
        drive(campaign, generations=1)
        first, *_ = campaign.ask()
        before, trained = predicted(location)
        assert not trained
        campaign.tell({first.id: -0.3})
        after, trained = predicted(location)
        assert (trained, after != before) == (True, True)
        assert predicted(location) == (after, False)


def test_the_outlook_is_of_the_open_plate_also_after_the_budget_has_grown():
    with start(spec(batch=12, budget=48), "store.db") as campaign:
        drive(campaign, generations=2)
        campaign.ask()
        before = campaign.outlook()
        campaign.extend(12)
    with Campaign.open("test", "store.db") as campaign:
        assert campaign.outlook() == before != []
        assert not campaign.runner.seconds


@pytest.mark.parametrize("change", ["correct", "exclude", "update"])
def test_a_change_reaches_the_next_prediction_of_the_same_program(change):
    with start(spec(batch=8)) as campaign:
        drive(campaign, generations=1)
        before = campaign.predict(MIDDLE)[0].predicted
        if change == "correct":
            campaign.tell({"test-g1-001": -0.4}, correct=True)
        elif change == "exclude":
            campaign.exclude("test-g1-001")
        else:
            campaign.update(Problem.model_validate(spec([number("a", 0, 9), number("b")])))
        assert campaign.predict(MIDDLE)[0].predicted != before


class RecordingRunner(LocalRunner):
    def __init__(self):
        super().__init__(processes=1)
        self.steps = []

    def execute(self, tasks, wanted):
        self.steps += [task.step for task in tasks]
        return super().execute(tasks, wanted)


@pytest.mark.slow
def test_an_amendment_trains_only_the_models_that_it_touches():
    a = np.random.default_rng(0).random(3000).round(6)
    runner = RecordingRunner()
    with start(spec([number("a")]), broker=runner) as campaign:
        campaign.import_results(pandas.DataFrame({"a": a, "y": np.sin(5 * a)}))
        campaign.ask()
        clusters = runner.steps.count("train")

        runner.steps.clear()
        campaign.import_results(pandas.DataFrame({"a": [0.0], "y": [0.0]}))
        campaign.predict({"a": 0.5})
        assert 0 < runner.steps.count("train") < clusters
        assert "learn" not in runner.steps

        runner.steps.clear()
        campaign.exclude(campaign.best().id)
        campaign.predict({"a": 0.5})
        assert "learn" in runner.steps
        assert runner.steps.count("train") >= clusters


def test_only_new_results_are_tolerated():
    basis = Basis(problem_version=1, measurements=5000, amendments=3)
    assert basis.serves(Basis(1, 5100, 3), tolerated=100)
    assert not basis.serves(Basis(1, 5101, 3), tolerated=100)
    assert not basis.serves(Basis(1, 5001, 4), tolerated=100)
    assert not basis.serves(Basis(2, 5000, 3), tolerated=100)
