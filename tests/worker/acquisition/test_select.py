"""The whole choice of a batch while there is no model, from a task that is made by hand."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evohedra_schemas.messages import CheaperJobs, SelectTask
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import pack, unpack
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.keys import keys
from evohedra_worker.space.layout import space_of
from evohedra_worker.steps.select import select
from helpers import category, number, spec

LABELS = spec([category("s", "wxyz")])
FIDELITIES = {"fidelities": [{"name": "coarse", "cost": 1}, {"name": "fine", "cost": 10}]}


def batch_of(data, count, tried=(), tried_coarsely=(), **request):
    problem = Problem.from_dict(data)
    space = space_of(problem)
    tried, tried_coarsely = (
        np.reshape(one, (-1, space.size)).astype(float) for one in (tried, tried_coarsely)
    )
    no_points = pack(tried[:0])
    coarse = CheaperJobs(pending=no_points, taken=pack(keys(space, tried_coarsely)))
    task = SelectTask(
        problem=problem,
        generation=1,
        surrogate=None,
        count=count,
        pending=no_points,
        crashed_once=no_points,
        tried=pack(tried),
        taken=pack(keys(space, tried)),
        cheaper=dict.fromkeys(problem.cheaper_fidelities, coarse),
        **{"offspring": (), "shared": {}} | request,
    )
    batch = select(task, np.random.default_rng(0))
    return unpack(batch.chosen.points), batch


def test_a_first_batch_covers_the_space_better_than_nearly_all_random_ones():
    rng = np.random.default_rng(1)
    everywhere = rng.random((500, 2))

    def mean_gap(points):
        return cdist(everywhere, points).min(1).mean()

    points, batch = batch_of(spec(), 8)
    assert mean_gap(points) < np.quantile([mean_gap(one) for one in rng.random((100, 8, 2))], 0.05)
    assert batch.forecasts is None
    assert not batch.exhausted


def test_offspring_fill_the_batch_but_none_that_was_tried():
    bred = np.array([[0.1, 0.1], [0.2, 0.2], [0.3, 0.3]])
    offspring = (Population.without_parents(bred).packed(),)
    points, _ = batch_of(spec(), 2, tried=bred[:1], offspring=offspring)
    assert sorted(points.tolist()) == bred[1:].tolist()


def test_the_last_untried_points_are_found_and_the_space_is_exhausted():
    points, batch = batch_of(LABELS, 3, tried=[0, 2])
    assert sorted(points[:, 0]) == [1, 3]
    assert (batch.exhausted, batch.shortage) == (True, None)


def test_a_shared_variable_has_one_value():
    points, _ = batch_of(spec([number("a"), number("b", shared=True)]), 4)
    assert [len(set(column)) for column in points.T] == [4, 1]


def test_the_jobs_of_a_setting_are_equally_many_and_stand_together():
    points, _ = batch_of(spec(constraints=[{"type": "distinct", "of": ["b"], "max": 2}]), 6)
    assert list(Counter(points[:, 1]).values()) == [3, 3]
    assert len(set(points[:3, 1])) == 1


def test_a_batch_keeps_stock_for_later_ones():
    data = spec(constraints=[{"type": "stock", "formula": "a", "max": 2}])
    points, _ = batch_of(data, 4, stock_left=(2,), jobs_left=40)
    assert len(points) == 4
    assert points[:, 0].sum() <= 0.4 + 1e-6


def test_a_stock_that_is_too_low_is_named_as_the_reason():
    data = spec([number("a", 0.5, 1)], [{"type": "stock", "formula": "a", "max": 2}])
    points, batch = batch_of(data, 2, stock_left=(0.4,))
    assert (len(points), batch.exhausted, batch.shortage) == (0, True, "stock")


@pytest.mark.parametrize(
    ("state", "fidelities"),
    [
        ({}, ("coarse", "coarse")),
        ({"budget_left": 10}, (None,)),
        ({"tried_coarsely": [0, 1, 2, 3]}, (None,)),
    ],
    ids=["at first", "with the last of the budget", "once all is tried coarsely"],
)
def test_with_no_model_jobs_have_the_cheapest_fidelity_while_they_can(state, fidelities):
    _, batch = batch_of(LABELS | FIDELITIES, 2, **state)
    assert batch.fidelities == fidelities
