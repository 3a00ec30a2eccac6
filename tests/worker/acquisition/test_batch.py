"""The routine that picks every batch, with scores that are given by hand."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra_schemas.problem import Problem
from evohedra_worker.acquisition.batch import AcquisitionFunction, Budget, Candidates, pick_batch
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.keys import NO_KEYS, keys
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.success import PROBE_SHARE, SuccessPredictor
from helpers import category, number, spec

VARIABLES = [number("a"), category("s", "xyz")]
SPACE = space_of(Problem.from_dict(spec(VARIABLES)))
COSTS = {"coarse": 1, None: 4}


class Scores(AcquisitionFunction):
    def __init__(self, scores, spacing=0.0):
        self._scores = np.array(scores, float)
        self.spacing = spacing
        self.added = []

    def scores(self, eligible):
        return self._scores

    def add(self, fidelity, row):
        self.added.append((fidelity, row))


class Chances(SuccessPredictor):
    def __init__(self, chances):
        super().__init__(SPACE, None)
        self._chances = np.array(chances)

    def chance(self, points):
        return self._chances


def along_a(count):
    return np.c_[np.linspace(0, 1, count), np.zeros(count)]


def pick(
    function,
    points,
    count,
    *,
    rules=(),
    jobs_each=1,
    on_plate=(),
    budget=None,
    taken=NO_KEYS,
    chances=None,
    seed=0,
):
    problem = Problem.from_dict(spec(VARIABLES, rules))
    points = np.array(points, float)
    stocks = problem.stocks
    limits = BatchLimits(
        SPACE,
        points,
        count,
        [(rule, jobs_each) for rule in problem.distinct],
        np.reshape(on_plate, (-1, 2)).astype(float),
        stocks,
        np.array([stock.max for stock in stocks]),
        {j: rule for j, stock in enumerate(stocks) if (rule := problem.sample_of(stock))},
    )
    success = Chances(chances or [1.0] * len(points))
    candidates = Candidates(SPACE, points, success, {"coarse": taken}, limits)
    rng = np.random.default_rng(seed)
    rows, fidelities = pick_batch(function, candidates, budget or Budget.unlimited(), count, rng)
    return rows.tolist(), fidelities


def distinct(name, most):
    return {"type": "distinct", "of": [name], "max": most}


def stock(most):
    return {"type": "stock", "formula": "a", "max": most}


def test_the_best_scores_are_picked_in_order_and_the_function_hears_of_each():
    function = Scores([1, 4, 2, 3])
    assert pick(function, along_a(4), 3) == ([1, 3, 2], [None] * 3)
    assert function.added == [(0, 1), (0, 3), (0, 2)]


def test_a_batch_ends_when_the_candidates_do():
    assert pick(Scores([1, 2]), along_a(2), 5)[0] == [1, 0]


def test_a_point_is_picked_once_even_if_no_score_is_finite():
    rows, _ = pick(Scores([-np.inf, np.nan, -np.inf]), along_a(3), 3)
    assert sorted(rows) == [0, 1, 2]


def test_a_near_copy_waits_until_nothing_else_is_left():
    points = [[0.5, 0], [0.501, 0], [0.9, 0]]
    assert pick(Scores([3, 2, 1]), points, 3)[0] == [0, 1, 2]
    assert pick(Scores([3, 2, 1], spacing=0.01), points, 3)[0] == [0, 2, 1]


def test_the_same_amounts_with_another_label_are_no_near_copy():
    points = [[0.5, 0], [0.5, 1], [0.9, 0]]
    assert pick(Scores([3, 2, 1], spacing=0.9), points, 2)[0] == [0, 1]


def test_a_point_that_probably_fails_is_picked_only_to_fill_the_batch():
    chances = [0.1, 1, 1]
    assert pick(Scores([9, 2, 1]), along_a(3), 2, chances=chances)[0] == [1, 2]
    assert len(pick(Scores([9, 2, 1]), along_a(3), 3, chances=chances)[0]) == 3


def test_a_share_of_the_picks_probes_the_edge_of_what_works():
    count = 400
    chances = [0.6] * count + [1] * count
    rows, _ = pick(Scores([2] * count + [1] * count), along_a(2 * count), count, chances=chances)
    assert np.mean(np.array(rows) < count) == pytest.approx(PROBE_SHARE, abs=0.06)


def test_settings_are_limited_and_share_the_batch_evenly():
    points = [[a, label] for label in range(3) for a in (0.1, 0.2, 0.3, 0.4)]
    rows, _ = pick(Scores(-np.arange(12)), points, 4, rules=[distinct("s", 2)], jobs_each=2)
    assert rows == [0, 1, 4, 5]


def test_the_settings_on_the_plate_count():
    points = [[0.1, 0], [0.2, 1], [0.3, 2]]
    rows, _ = pick(Scores([3, 2, 1]), points, 2, rules=[distinct("s", 1)], on_plate=[[0.9, 2]])
    assert rows == [2]


def test_the_best_point_is_passed_over_if_the_stock_could_not_then_fill_the_batch():
    points = [[0.9, 0], [0.5, 0], [0.2, 0], [0.2, 1]]
    assert pick(Scores([4, 3, 2, 1]), points, 3, rules=[stock(1)])[0] == [1, 2, 3]


def test_round_off_does_not_waste_the_last_dose():
    points = [[0.1, label] for label in range(3)]
    assert len(pick(Scores([3, 2, 1]), points, 3, rules=[stock(0.3)])[0]) == 3


def test_a_sample_uses_its_stock_once_however_many_jobs_test_it():
    points = [[0.6, label] for label in range(3)]
    rules = [distinct("a", 1), stock(1)]
    assert len(pick(Scores([3, 2, 1]), points, 3, rules=rules, jobs_each=3)[0]) == 3


def test_a_cheaper_job_leaves_the_cost_of_one_of_the_last():
    budget = Budget(COSTS, last_cost=4, left=6)
    rows, fidelities = pick(Scores([[9, 8, 7, 6], [1, 2, 3, 4]]), along_a(4), 4, budget=budget)
    assert (rows, fidelities) == ([0, 1], ["coarse", "coarse"])


def test_the_last_of_the_budget_goes_to_the_fidelity_that_counts():
    budget = Budget(COSTS, last_cost=4, left=4)
    assert pick(Scores([[9, 8], [1, 2]]), along_a(2), 2, budget=budget) == ([1], [None])


def test_a_point_that_a_cheaper_fidelity_has_had_may_still_get_the_last():
    points = along_a(2)
    budget = Budget(COSTS, last_cost=4, left=np.inf)
    picked = pick(Scores([[9, 1], [5, 0]]), points, 2, budget=budget, taken=keys(SPACE, points[:1]))
    assert picked == ([0, 1], [None, "coarse"])


def test_rules_about_batches_do_not_bind_cheaper_jobs():
    budget = Budget({"coarse": 1}, last_cost=4, left=np.inf)
    rows, _ = pick(Scores([1, 2, 3]), along_a(3), 3, rules=[stock(0.1)], budget=budget)
    assert rows == [2, 1, 0]


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 8), st.integers(1, 3), st.floats(0.1, 4))
def test_no_batch_repeats_a_point_or_breaks_a_rule(seed, count, labels, amount):
    rng = np.random.default_rng(seed)
    points = np.c_[rng.random(20), rng.integers(3, size=20)]
    rows, _ = pick(
        Scores(rng.normal(size=20), spacing=0.05),
        points,
        count,
        rules=[distinct("s", labels), stock(amount)],
        chances=rng.random(20).tolist(),
        seed=seed,
    )
    assert len(set(rows)) == len(rows) <= count
    assert len(set(points[rows, 1])) <= labels
    assert points[rows, 0].sum() <= amount + 1e-8


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 6))
def test_a_batch_is_full_whenever_the_stock_allows(seed, count):
    rng = np.random.default_rng(seed)
    points = np.c_[rng.uniform(0.1, 1, 12), np.zeros(12)]
    enough = np.sort(points[:, 0])[:count].sum() * rng.uniform(1, 1.5)
    rows, _ = pick(Scores(points[:, 0]), points, count, rules=[stock(enough)])
    assert len(rows) == count


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(0, 30))
def test_no_batch_overspends_or_strands_its_cheaper_jobs(seed, left):
    scores = Scores(np.random.default_rng(seed).normal(size=(2, 10)))
    _, fidelities = pick(scores, along_a(10), 10, budget=Budget(COSTS, last_cost=4, left=left))
    counts = Counter(fidelities)
    reserve = 4 if counts["coarse"] else 0
    assert counts["coarse"] + 4 * counts[None] + reserve <= left
    assert bool(fidelities) == (left >= 4)
