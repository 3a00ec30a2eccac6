"""Faults in suggestions that users of similar tools have met."""

import random

import numpy as np
import pytest

from checker import assert_sound
from evohedra import Campaign, InfeasibleError, Outcome, Problem
from evohedra.engine.reading import read_frozen
from evohedra.engine.stored_models import read_models
from evohedra_schemas.records import Individual
from evohedra_worker import packed_models
from evohedra_worker.space.keys import keys
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.surrogate.surrogate import Surrogate
from helpers import category, drive, flat, hill, linear, mixture, number, read_csv, spec, start


@pytest.mark.slow
def test_rounded_parts_sum_exactly_and_the_prediction_is_for_the_rounded_point():
    data = spec([mixture("abc", total=100, step=1)], batch=6, budget=36)
    with start(data) as campaign:
        points = flat(
            drive(
                campaign,
                lambda p: -((p["a"] - 33.6) ** 2) - (p["b"] - 33.6) ** 2 - (p["c"] - 32.8) ** 2,
            )
        )
        best, store = campaign.best().point, campaign.repository._store
        last = store.find(Individual, "test", generation=6)
        generation = campaign.repository.generation(6)
        repository = campaign.repository
        observations = read_frozen(repository, repository.campaign(), generation).observations
        models = packed_models(observations, read_models(repository, generation))
        surrogate = Surrogate(campaign.problem, observations.packed_surrogate(models))
    assert all(sum(point.values()) == 100 for point in points)
    assert sorted(best.values()) == [33, 33, 34]
    expected = surrogate.forecast(encode(surrogate.space, [one.point for one in last])).median
    assert [one.predicted["y"].mean for one in last] == pytest.approx(expected.ravel())


@pytest.mark.slow
def test_an_optimum_on_the_edge_of_a_constraint_is_reached():
    data = spec(
        [number("a", step=0.05), number("b", step=0.05)], [linear("ab", max=0.3)], budget=20
    )
    with start(data) as campaign:
        points = flat(drive(campaign, lambda p: p["a"] + p["b"] - 4 * (p["a"] - 0.1) ** 2))
        assert campaign.best().point == {"a": 0.1, "b": 0.2}
        assert campaign.status().evaluated == 20
    assert_sound(data, points)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["auto", "plain-ga"])
def test_every_path_obeys_a_limit_on_the_number_of_metals(preset):
    data = spec([mixture("abcde", active=[1, 2]), category("s", "xyz")], batch=12, preset=preset)
    with start(data) as campaign:
        assert_sound(data, flat(drive(campaign, lambda p: sum(p[m] ** 0.5 for m in "abcde"), 4)))


@pytest.mark.slow
def test_a_space_of_449_million_recipes_is_never_listed():
    metals = [f"m{i}" for i in range(20)]
    data = spec([mixture(metals, active=[1, 4], step=0.01, min_amount=0.05)], batch=24)
    with start(data) as campaign:
        points = flat(drive(campaign, lambda p: p["m3"] * p["m7"] + p["m1"], 2))
    assert len(points) == 48
    assert_sound(data, points)


@pytest.mark.slow
def test_a_corner_of_a_box_is_sampled_directly():
    names = [f"x{i}" for i in range(12)]
    variables = [number(name) for name in names]
    data = spec(variables, [linear(names, max=1)], batch=30)
    with start(data) as campaign:
        points = flat(drive(campaign, lambda p: p["x0"], 2))
    assert len(points) == 60
    assert_sound(data, points)
    with pytest.raises(InfeasibleError, match="infeasible"):
        start(spec(variables, [linear(names, max=1), linear(names[:2], min=1.1)]))
    with start(spec(variables, [linear(names, max=0)])) as campaign:
        assert drive(campaign, lambda p: 0) == [[dict.fromkeys(names, 0)]]
        assert campaign.status().reason == "exhausted"


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "sizes"), [(6, [6, 6, 3]), (5, [5, 5, 5])])
def test_a_small_space_ends_as_exhausted(batch, sizes):
    with start(spec([mixture("abc", total=100, step=25)], batch=batch)) as campaign:
        assert [len(points) for points in drive(campaign, lambda p: p["a"])] == sizes
        assert (campaign.status().state, campaign.status().reason) == ("finished", "exhausted")


def test_round_off_makes_no_new_point_and_no_active_part():
    data = spec([mixture("abc", active=[1, 2])])
    space = space_of(Problem.model_validate(data))
    rows = encode(space, [{"a": 0.4, "b": 0.6, "c": c} for c in (0, -0.0, -1e-9, 1e-9)])
    assert len(set(keys(space, rows))) == 1
    assert space.signatures(rows).tolist() == [[1, 1, 0]] * 4
    with start(data) as campaign:
        job = campaign.ask()[0]
        absent = next(name for name, amount in job.point.items() if amount == 0)
        assert not campaign.tell(
            [Outcome(id=job.id, values={"y": 1}, point={absent: -1e-9})]
        ).dosed_differently


@pytest.mark.parametrize("results", [48, 1])
def test_results_that_say_nothing_give_an_exploring_batch(results):
    data = spec([mixture("abcd", active=[1, 3]), category("s", "xyz")], batch=48, preset="auto")
    with start(data) as campaign:
        first = campaign.ask()
        campaign.tell({job.id: 0 for job in first[:results]})
        dropped = first[results:]
        campaign.tell([Outcome(id=j.id, error="dropped", instrument_fault=True) for j in dropped])
        second = [job.point for job in campaign.ask()]
        predicted = [row["predicted y"] for row in campaign.rows()[48:]]
    assert_sound(data, [job.point for job in first] + second)
    assert {point["s"] for point in second} == set("xyz")
    assert all(np.std([point[name] for point in second]) > 0.15 for name in "abcd")
    assert predicted == pytest.approx([0] * 48, abs=1e-6)


@pytest.mark.slow
def test_minimising_is_the_mirror_image():
    with start(spec(budget=12)) as up, start(spec(goal="minimize", budget=12)) as down:
        assert drive(up, hill) == drive(down, lambda point: -hill(point))
        assert down.best().values["y"] == -up.best().values["y"] > 0
        for a, b in zip(up.rows()[4:], down.rows()[4:], strict=True):
            assert (b["y"], b["predicted y"], b["predicted std y"]) == (
                -a["y"],
                -a["predicted y"],
                a["predicted std y"],
            )


@pytest.mark.slow
def test_a_restart_changes_nothing_and_the_callers_random_state_is_untouched():
    import torch

    def tied(point):
        return round(point["a"], 1)

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    data, before = (
        spec([mixture("abc", active=[1, 2]), category("s", "xy")], batch=20, preset="auto"),
        states(),
    )
    with start(data) as straight:
        expected = drive(straight, tied, 3)
    with start(data, "again.db") as campaign:
        for _ in range(2):
            for job in campaign.ask()[::-1]:
                campaign.tell({job.id: tied(job.point)})
    with Campaign.open("test", "again.db") as campaign:
        assert [job.point for job in campaign.ask()] == expected[2]
    assert states() == before


@pytest.mark.slow
def test_awkward_names_work_everywhere(location):
    names = ["Pd(OAc)2", "1,4-dioxane", "wt. frac", "$/kg"]
    data = spec(
        [mixture(names[:3], step=0.05), number("$/kg", 1, 9), category("a.b", ["$x", "y.z"])],
        [linear({"Pd(OAc)2": 1, "$/kg": 0.1}, max=0.7, when={"a.b": ["$x"]})],
        objectives=[{"name": "Yield (%)", "goal": "maximize"}],
    )
    with start(data, location) as campaign:
        assert_sound(data, flat(drive(campaign, lambda p: {"Yield (%)": p["wt. frac"]}, 2)))
        campaign.export("all.csv")
    rows = read_csv("all.csv")
    assert list(rows[0])[:7] == ["id", *names, "a.b", "Yield (%)"]
    assert [row["Yield (%)"] for row in rows] == [row["wt. frac"] for row in rows]
