"""The thesis's GA and its kinds of evolution control, inside a campaign."""

import json

import numpy as np
import pytest

from checker import assert_sound
from evohedra_schemas.records import Individual, ModelRecord
from evohedra_schemas.search import ControlSettings, GeneticSettings, Search
from evohedra_worker.acquisition.evolution_control import Shares
from evohedra_worker.genetic.selection import rank_shares, scheme_of, stochastic_universal
from helpers import GP_ONLY, category, cli, drive, flat, hill, mixture, number, spec, start


def by_mix(control, x, fitness, std, count, rng):
    shares = Shares(control, x, fitness, std, count, rng)
    is_left = np.ones((1, len(x)), bool)
    picks = []
    for _ in range(count):
        picks.append(np.where(is_left, shares.scores(is_left), -np.inf).argmax())
        shares.add(0, picks[-1])
        is_left[0, picks[-1]] = False
    return np.array(picks)


def thesis(preset, batch=12, **search):
    return spec(preset=preset, batch=batch, **GP_ONLY | search)


def kinds(campaign):
    return "".join(
        "m" if one.model_only else "R"
        for one in campaign.repository.generations(campaign.status().generation)
    )


@pytest.mark.parametrize("selection", ["roulette", "universal", "tournament"])
def test_selection_favours_the_fit(selection):
    fitness = np.array([3.0, 0, 9, 1])
    counts = np.bincount(
        scheme_of(GeneticSettings(selection=selection))(fitness, 20_000, np.random.default_rng(0))
    )
    assert counts.argsort().tolist() == fitness.argsort().tolist()


def test_universal_sampling_gives_each_its_share_to_within_one():
    fitness = np.random.default_rng(0).random(20)
    counts = np.bincount(stochastic_universal(fitness, 50, np.random.default_rng(1)), minlength=20)
    assert (abs(counts - 50 * rank_shares(fitness)) < 1).all()


def test_each_way_of_picking_takes_its_share():
    x = np.array([0, 0.1, 0.3, 5, 5.1, 5.3, 9, 10])[:, None]
    fitness, std = np.array([0, 1, 2, 5, 4, 3, 9, 0.5]), np.eye(8)[7]
    for by, expected in (("best", {2, 3}), ("centre", {1, 4})):
        control = ControlSettings(best=1, uncertain=1, representative=2, representative_by=by)
        picks = by_mix(control, x, fitness, std, 4, np.random.default_rng(0)).tolist()
        assert (picks[:2], set(picks[2:])) == ([6, 7], expected)
    assert (
        len(
            set(
                by_mix(
                    ControlSettings(best=1, random=3), x, fitness, std, 8, np.random.default_rng(0)
                )
            )
        )
        == 8
    )


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["plain-ga", "individual-control", "generation-control"])
def test_the_presets_obey_the_rules_and_improve(preset):
    data = spec([mixture("abc", active=[1, 2]), category("s", "xy")], preset=preset, batch=60)
    with start(data) as campaign:
        batches = drive(campaign, lambda point: point["a"], 5)
    assert_sound(data, flat(batches))
    assert np.mean([p["a"] for p in batches[4]]) > np.mean([p["a"] for p in batches[0]]) + 0.1


def test_generations_on_the_model_are_stored_marked_and_can_be_evaluated():
    with start(thesis("generation-control", budget=36)) as campaign:
        drive(campaign)
        assert (kinds(campaign), campaign.status().evaluated) == ("RmmmRmmmR", 36)
        assert len(campaign.repository.find(ModelRecord)) == 2
        unreal = [row for row in campaign.rows(model_only=True) if row["status"] == "model-only"]
        assert (len(unreal), {row["y"] for row in unreal}) == (72, {None})
        parents = campaign.repository.find(Individual, generation=5)[0].parents
        assert {parent[:7] for parent in parents} == {"test-g4"}
        campaign.replicate([unreal[0]["id"]])
        assert drive(campaign) == [[{"a": unreal[0]["a"], "b": unreal[0]["b"]}]]


@pytest.mark.slow
def test_adaptive_control_runs_longer_on_a_better_model():
    noise, found = np.random.default_rng(0), []
    for measure in (hill, lambda point: noise.normal()):
        control = {"adaptive": True, "model_generations": 4}
        with start(thesis("generation-control", 20, budget=60, control=control)) as campaign:
            drive(campaign, measure)
            found.append(kinds(campaign))
    assert found[0] in ("RmmRmmmR", "RmmRmmmmR")
    assert found[1] == "RmmRR"


def test_without_control_only_the_first_batch_is_real_until_the_user_picks_more():
    with start(thesis("generation-control", control={"kind": "none"})) as campaign:
        assert len(drive(campaign)) == 1
        assert (kinds(campaign), campaign.status().reason) == ("Rmmm", "model-only")
        campaign.replicate(["test-g4-001"])
        drive(campaign)
        assert kinds(campaign) == "Rmmmmmm"


def test_the_training_set_loses_its_oldest_first():
    with start(thesis("individual-control", 6, control={"training_cap": 9})) as campaign:
        drive(campaign, generations=3)
        assert campaign.models()[0].members == tuple(row["id"] for row in campaign.rows()[3:12])


def test_mutations_shrink_over_the_budget():
    genetic = {"crossover": 0, "mutation": 0.05, "shrink": 1}
    with start(spec(preset="plain-ga", batch=50, budget=250, genetic=genetic)) as campaign:
        drive(campaign)
        everyone = campaign.repository.unchanging(Individual)
    steps = [
        np.std(
            [
                one.point["a"] - everyone[one.parents[0]].point["a"]
                for one in everyone.values()
                if one.generation == number
            ]
        )
        for number in (2, 5)
    ]
    assert steps == pytest.approx([0.04, 0.01], rel=0.3)


@pytest.mark.parametrize(("elite", "oldest"), [(0, "g2"), (3, "g1")])
def test_only_an_elite_breeds_after_its_generation(elite, oldest):
    with start(spec(preset="plain-ga", batch=10, genetic={"elite": elite})) as campaign:
        drive(campaign, lambda point: 100 + point["a"], 1)
        drive(campaign, hill, 2)
        third = campaign.repository.find(Individual, generation=3)
    assert min(parent.split("-")[1] for one in third for parent in one.parents) == oldest


@pytest.mark.slow
def test_models_are_listed_and_one_can_be_pinned_for_a_cluster():
    models = {"candidates": ["gp", "polynomial", "svr"], "margin": 0}
    clusters = {"min_size": 10, "columns": ["s"]}
    data = spec([number("a"), category("s", "xy")], batch=60, models=models, clusters=clusters)
    with start(data, "evohedra.db") as campaign:
        drive(campaign, lambda point: point["a"] ** 2, 2)
        first, _ = json.loads(cli("models", "test", "--json"))
        assert [one["model"] for one in first["models"] if one["chosen"]] == ["polynomial"]
        assert "in use" in cli("models", "test")
        cli("models", "test", "--pin", "svr c=10", "--cluster", 1)
        campaign.ask()
        in_use = {
            first["members"][0] in view.members: next(m.model for m in view.models if m.chosen)
            for view in campaign.models()
        }
    assert in_use == {True: "svr c=10", False: "polynomial"}


def test_the_thesis_presets_share_one_genetic_algorithm():
    presets = ("plain-ga", "individual-control", "generation-control")
    assert len({Search(preset=preset).method.genetic for preset in presets}) == 1


@pytest.mark.parametrize("preset", ["individual-control", "generation-control"])
def test_the_plain_ga_breeds_until_the_network_can_be_trained(preset):
    with start(spec(preset=preset, batch=12)) as campaign:  # Its 25 weights need 32 results.
        drive(campaign, generations=2)
        assert "needs 8 more results" in campaign.status().notes[0]
        drive(campaign, generations=1)
        assert not any(row["predicted y"] for row in campaign.rows(model_only=True))
        assert len(campaign.rows(model_only=True)) == 36
        campaign.ask()
        assert all(row["predicted y"] for row in campaign.rows()[36:48])
        assert len(campaign.rows()) == 48


def test_unpicked_offspring_are_kept_and_any_can_be_evaluated():
    with start(spec(preset="individual-control", batch=40)) as campaign:
        drive(campaign, generations=1)
        campaign.ask()
        others = [row for row in campaign.rows(model_only=True) if row["status"] == "model-only"]
        assert 300 < len(others) <= 360
        least_picked = min(row["predicted y"] for row in campaign.rows()[40:])
        assert max(row["predicted y"] for row in others) <= least_picked
        (job,) = campaign.replicate(others[-1]["id"])
        assert job.point == {name: others[-1][name] for name in "ab"}
