"""What to expect of a recipe, of the best one, and of one more batch."""

import numpy as np
import pandas
import pytest

from evohedra import Outcome
from helpers import category, drive, hill, linear, mixture, number, spec, start, write_csv


def test_a_recipe_far_from_the_data_or_against_a_rule_is_called_so():
    corner = [{"a": a / 20, "b": b / 20} for a in range(7) for b in range(7)]
    write_csv("earlier.csv", [point | {"y": hill(point)} for point in corner])
    with start(spec(constraints=[linear("ab", max=1.5)])) as campaign:
        campaign.import_results("earlier.csv")
        near = campaign.what_if({"a": 0.12, "b": 0.17})
        far = campaign.what_if({"a": 0.9, "b": 0.9})
    assert near.predicted["y"].low < hill(near.point) < near.predicted["y"].high
    assert (near.far_from_data, near.breaks, near.chance_of_failure) == (None, None, 0)
    assert far.far_from_data
    assert "constraint 1" in far.breaks


def test_a_mixture_that_is_empty_or_far_from_its_total_is_far():
    with start(spec([mixture("abcdefgh", total=100, active=[3, 8])], batch=16)) as campaign:
        (batch,) = drive(campaign, lambda point: point["a"], 1)
        even = min(batch, key=lambda point: max(point.values()))
        far = {
            share: campaign.what_if({name: share * one for name, one in even.items()}).far_from_data
            for share in (0, 0.5, 0.99, 1.3)
        }
    assert far == {
        0: "No result has mix that sums to 0.",
        0.5: "No result has mix that sums to 50.",
        0.99: None,
        1.3: "No result has mix that sums to 130.",
    }


def test_the_chance_of_failure_is_high_where_jobs_have_failed():
    with start(spec(batch=40)) as campaign:
        campaign.tell(
            Outcome(id=job.id, unmakeable=True)
            if job.point["a"] > 0.6
            else Outcome(id=job.id, values={"y": hill(job.point)})
            for job in campaign.ask()
        )
        chances = [campaign.what_if({"a": a, "b": 0.5}).chance_of_failure for a in (0.2, 0.9)]
    assert chances[0] < 0.2 < 0.7 < chances[1]


@pytest.mark.slow
def test_another_batch_promises_much_at_first_and_nothing_on_the_top():
    with start(spec(batch=5)) as campaign:
        drive(campaign, generations=1)
        assert campaign.outlook() == []
        drive(campaign, generations=1)
        (early,) = campaign.outlook()
        drive(campaign, generations=4)
        (late,) = campaign.outlook()
        assert campaign.status().pending == 0
    assert late.chance < 0.15 < 0.4 < early.chance
    assert late.expected < early.expected / 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_nothing_near_or_far_is_predicted_better_than_the_best_predicted(seed):
    rng = np.random.default_rng(seed)

    def points(amounts):
        return pandas.DataFrame(amounts, columns=[*"abcd"]).assign(
            gas=rng.choice([*"xyz"], len(amounts))
        )

    top = rng.uniform(0.2, 0.8, 4)
    table = points(rng.random((50, 4)))
    table["y"] = 0.1 * (table.gas == "y") - ((table[[*"abcd"]] - top) ** 2).sum(axis=1)
    with start(spec([*map(number, "abcd"), category("gas", "xyz")], seed=seed)) as campaign:
        campaign.import_results(table)
        best = campaign.best_predicted()
        near = rng.normal([best.point[name] for name in "abcd"], 0.02, (300, 4)).clip(0, 1)
        rivals = campaign.predict(points(np.vstack([near, rng.random((300, 4))])))
    assert best.point["gas"] == "y"
    assert max(one.predicted["y"].mean for one in rivals) < best.predicted["y"].mean + 2e-4


@pytest.mark.slow
def test_the_search_for_the_best_does_not_grow_with_a_large_batch():
    grid = [{"a": a / 4, "b": b / 4} for a in range(5) for b in range(5)]
    write_csv("earlier.csv", [point | {"y": hill(point)} for point in grid])
    found = []
    for batch in (100, 400):
        with start(spec(batch=batch), f"{batch}.db") as campaign:
            campaign.import_results("earlier.csv")
            found.append(campaign.best_predicted().point)
            assert campaign.outlook()[0].batch == batch
    assert found[0] == found[1]


@pytest.mark.slow
@pytest.mark.parametrize("count", [6, 12, 24])
def test_random_numbers_get_no_outlook(count):
    for seed in range(6):
        numbers = np.random.default_rng(seed).random((count, 3))
        with start() as campaign:
            campaign.import_results(pandas.DataFrame(numbers, columns=["a", "b", "y"]))
            assert campaign.outlook() == []
