"""Predictions use stored models where those are current, and never where they are not."""

import pytest

from evohedra import Campaign, Problem
from evohedra.analysis.stored_models import Basis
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


def test_only_new_results_are_tolerated():
    basis = Basis(problem_version=1, measurements=5000, amendments=3)
    assert basis.serves(Basis(1, 5100, 3), tolerated=100)
    assert not basis.serves(Basis(1, 5101, 3), tolerated=100)
    assert not basis.serves(Basis(1, 5001, 4), tolerated=100)
    assert not basis.serves(Basis(2, 5000, 3), tolerated=100)
