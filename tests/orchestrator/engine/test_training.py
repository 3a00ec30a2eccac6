"""Campaigns with more results than an exact Gaussian process takes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from evohedra import InputError, Problem
from evohedra.engine import driver
from evohedra.engine.clusters import latest
from evohedra.engine.snapshots import snapshot
from evohedra.runners.local import LocalRunner
from evohedra_schemas.messages import ClusterTask
from evohedra_worker import Features, pack, space_of
from evohedra_worker.models.choice import is_clearly_better
from evohedra_worker.models.global_model.blend import Blend
from evohedra_worker.models.warp import untransform
from evohedra_worker.steps.cluster import cluster
from helpers import category, number, spec, start

VARIABLES = [number("a"), number("b"), number("c")]
FEW_ROWS = {"max_rows": 50}
"""Brings the global model in early, where it trains quickly."""


def truth(table):
    return np.sin(4 * table["a"]) + 2 * table["b"] * (1 - table["c"])


def results(count, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((count, 3)), columns=list("abc"))
    return table.assign(y=truth(table) + rng.normal(0, noise, count))


def predicted(campaign, table, name="y"):
    return np.array([one.predicted[name].mean for one in campaign.predict(table[list("abc")])])


def error(campaign):
    tests = results(200, noise=0, seed=1)
    return np.sqrt(np.mean((predicted(campaign, tests) - tests["y"]) ** 2))


def finish_batch(campaign):
    campaign.tell({job.id: truth(job.point) for job in campaign.ask()})


def chosen(campaign):
    return [next(one.model for one in view.models if one.chosen) for view in campaign.models()]


class Recording(LocalRunner):
    def __init__(self):
        super().__init__()
        self.labels = []

    def execute(self, tasks, wanted):
        self.labels += [f"{task.step}: {task.label}" for task in tasks]
        return super().execute(tasks, wanted)


@pytest.mark.slow
def test_every_result_teaches_in_clusters_that_are_trained_apart_and_kept():
    runner = Recording()
    with start(spec(VARIABLES, preset="auto", batch=1), broker=runner) as campaign:
        campaign.import_results(results(3000, noise=0.5))
        campaign.ask()
        # 400 results this noisy leave an error of 0.1.
        assert error(campaign) < 0.06
        assert {"train: cluster 3 of 3", "learn: trees of y"} <= set(runner.labels)
        assert chosen(campaign) == ["global"] * 3
        assert sum(len(view.members) for view in campaign.models()) == 3000
        assert not any(view.notes for view in campaign.models())

        first, _ = latest(campaign.repository)
        finish_batch(campaign)
        campaign.ask()
        second, _ = latest(campaign.repository)
        assert second.global_models == first.global_models
        assert 0 < len(set(second.models) - set(first.models)) < 3


@pytest.mark.slow
@pytest.mark.parametrize("change", ["growth", "exclusion", "update"])
def test_the_global_model_is_trained_again_when_it_no_longer_holds(change):
    with start(spec(VARIABLES, models=FEW_ROWS)) as campaign:
        campaign.import_results(results(100))
        finish_batch(campaign)
        first, _ = latest(campaign.repository)
        if change == "growth":
            campaign.import_results(results(20, seed=2))
        elif change == "exclusion":
            campaign.exclude(campaign.models()[0].members[0])
        else:
            wider = spec([number("a", 0, 2), *VARIABLES[1:]], models=FEW_ROWS)
            campaign.update(Problem.model_validate(wider))
        campaign.ask()
        assert latest(campaign.repository)[0].global_models != first.global_models


@pytest.mark.slow
def test_a_step_is_learned():
    table = results(600, noise=0.05)
    table["y"] += 10 * (table["a"] > 0.5) - truth(table)
    with start(spec(VARIABLES)) as campaign:
        campaign.import_results(table)
        beside = pd.DataFrame({"a": [0.48, 0.52], "b": 0.5, "c": 0.5})
        assert predicted(campaign, beside) == pytest.approx([0, 10], abs=0.3)


@pytest.mark.slow
def test_wild_results_do_little_harm():
    table = results(600)
    table.loc[::20, "y"] += np.resize([4, -6, 30, -1e6], 30)
    with start(spec(VARIABLES)) as campaign:
        campaign.import_results(table)
        campaign.ask()
        assert error(campaign) < 0.05


@pytest.mark.slow
def test_results_that_span_orders_of_magnitude_are_learned_in_proportion():
    table = results(600, noise=0.03)
    table["y"] = np.exp(4 * table["y"])
    tests = results(300, noise=0, seed=1).query("0.7 < y < 1.2")
    with start(spec(VARIABLES, goal="minimize")) as campaign:
        campaign.import_results(table)
        assert np.median(abs(predicted(campaign, tests) / np.exp(4 * tests["y"]) - 1)) < 0.15


@pytest.mark.slow
def test_outcomes_with_many_few_and_no_values():
    goals = [{"name": "y", "goal": "maximize"}, {"name": "some", "goal": "minimize"}]
    objectives = [*goals, {"name": "few", "max": 1}, {"name": "none", "min": 0}]
    table = results(1000)
    table["some"] = table["b"][:100]
    table["few"] = table["c"][:20]
    with start(spec(VARIABLES, objectives=objectives)) as campaign:
        campaign.import_results(table)
        assert len(campaign.ask()) == 4
        assert predicted(campaign, table, "some") == pytest.approx(table["b"], abs=0.02)
        assert predicted(campaign, table, "few") == pytest.approx(table["c"], abs=0.2)
        assert [one.model.outcome for one in latest(campaign.repository)[1].global_models] == [
            "y",
            "some",
        ]


@pytest.mark.slow
@pytest.mark.parametrize("values", [[7.0], [0.0] * 49 + [1.0]], ids=["constant", "rarely 1"])
def test_results_that_say_little_still_give_a_batch(values):
    with start(spec(VARIABLES, models=FEW_ROWS)) as campaign:
        campaign.import_results(results(100).assign(y=np.resize(values, 100)))
        assert len(campaign.ask()) == 4
        assert np.median(predicted(campaign, results(20, seed=1))) == pytest.approx(
            values[0], abs=0.05
        )


@pytest.mark.slow
def test_where_precise_results_crowd_the_exact_process_takes_over():
    table = results(500, noise=0)
    table.loc[200:, list("abc")] = 0.3 + 0.02 * (table.loc[200:, list("abc")] - 0.5)
    table["y"] = -np.hypot(0.05, np.linalg.norm(table[list("abc")] - 0.3, axis=1))
    with start(spec(VARIABLES)) as campaign:
        campaign.import_results(table)
        campaign.ask()
        assert chosen(campaign) == ["gp"]


@pytest.mark.slow
def test_a_pin_replaces_the_global_model_in_its_cluster_alone():
    with start(spec(VARIABLES, models={"candidates": ["gp", "polynomial"]})) as campaign:
        campaign.import_results(results(2000))
        finish_batch(campaign)
        with pytest.raises(InputError, match="cannot be pinned"):
            campaign.pin("global")
        campaign.pin("polynomial", cluster=2)
        campaign.ask()
        assert chosen(campaign) == ["global", "polynomial"]


@pytest.mark.slow
def test_clusters_by_a_category_correct_the_global_model_too():
    table = results(150).assign(s=np.resize(list("xyz"), 150))
    clusters = {"min_size": 40, "columns": ["s"]}
    data = spec([*VARIABLES, category("s", "xyz")], models=FEW_ROWS, clusters=clusters)
    with start(data) as campaign:
        campaign.import_results(table)
        campaign.ask()
        assert chosen(campaign) == ["global"] * 3


@pytest.mark.parametrize(("rows", "clusters"), [(90, 1), (94, 2)])
def test_a_thesis_presets_clusters_are_as_large_as_its_network_needs(rows, clusters):
    # Six neurons on four inputs have 37 weights, so with five folds a cluster needs 47 results.
    variables = [category("s", "xy"), number("a"), number("b")]
    problem = Problem.model_validate(spec(variables, preset="individual-control"))
    rng = np.random.default_rng(0)
    points = pack(np.c_[np.arange(rows) % 2, rng.random((rows, 2))])
    task = ClusterTask(problem=problem, generation=1, points=points)
    assert len(cluster(task, rng).members) == clusters


@pytest.mark.slow
def test_the_default_never_imports_torch():
    results(450).to_csv("results.csv", index=False)
    program = f"""
import sys
from evohedra import Campaign
campaign = Campaign.create({spec(VARIABLES, preset="auto")!r}, "store.db")
campaign.import_results("results.csv")
assert campaign.ask() and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_precision_in_a_crowd_is_not_worth_forgetting_the_rest():
    of_global = np.full((1, 100), 0.1)
    precise = np.r_[np.full(80, 0.01), np.full(20, 0.11)][None]
    assert is_clearly_better(precise, of_global)
    assert not is_clearly_better(np.where(precise > 0.1, 1, precise), of_global)


@pytest.mark.slow
def test_a_batch_far_above_the_rest_does_not_spoil_the_predictions_elsewhere():
    def with_peak(table):
        squares = ((table[list("abc")] - 0.5) ** 2).sum(axis=1)
        return table.assign(y=table["y"] + 5 * np.exp(-2000 * squares))

    probes = results(200, seed=1, noise=0)
    crowd = results(60, seed=2)
    crowd[list("abc")] = 0.5 + 0.02 * (crowd[list("abc")] - 0.5)
    with start(spec(VARIABLES)) as campaign:
        campaign.import_results(results(900))
        campaign.ask()
        before = np.median(abs(predicted(campaign, probes) - probes["y"]))
        campaign.import_results(with_peak(crowd))
        assert np.median(abs(predicted(campaign, probes) - probes["y"])) < 2 * before


@pytest.mark.slow
def test_results_too_many_for_one_message_all_teach(monkeypatch):
    monkeypatch.setattr("evohedra_worker.generation.global_table.MAX_CELLS", 4500)
    runner = Recording()
    table = results(1000)
    with start(spec(VARIABLES, preset="auto", batch=1), broker=runner) as campaign:
        # The rows are dealt in turn, so each part alone would be off by 0.3.
        campaign.import_results(table.assign(y=table["y"] + np.resize([0.3, -0.3], len(table))))
        campaign.ask()
        assert runner.labels.count("learn: trees of y") == 2
        (trained,) = latest(campaign.repository)[1].global_models
        blend, tests = Blend(trained.model), results(200, noise=0, seed=1)
        x = Features(space_of(campaign.problem)).encode(tests[list("abc")].to_numpy())
        assert abs(np.mean(untransform(blend.warp, blend.moments(x)[0]) - tests["y"])) < 0.05
        assert error(campaign) < 0.1


@pytest.mark.slow
def test_a_global_model_is_trained_ahead_and_the_batch_is_the_same_without_that():
    batches = []
    for prepares in (True, False):
        runner = Recording()
        with start(spec(VARIABLES, batch=3, models=FEW_ROWS), broker=runner) as campaign:
            campaign.import_results(results(100))
            for _ in range(5):
                finish_batch(campaign)
            jobs = campaign.ask()  # With their results, the 100 have grown by more than 15 %.
            if prepares:
                state = snapshot(campaign.repository)
                assert driver.prepare_next(campaign.repository, runner, state, lambda: True)
            campaign.tell({job.id: truth(job.point) for job in jobs})
            runner.labels.clear()
            batches.append([job.point for job in campaign.ask()])
            assert ("learn: trees of y" in runner.labels) != prepares
            (trained,) = latest(campaign.repository)[1].global_models
            assert trained.fingerprints.shape == (115,)
    assert batches[0] == batches[1]
