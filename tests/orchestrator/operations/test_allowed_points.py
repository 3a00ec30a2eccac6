"""Lists of allowed points, and replays, which search within one."""

import itertools
import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evohedra import Campaign, InputError, Problem
from helpers import (
    NO_MODEL,
    category,
    cli,
    drive,
    flat,
    hill,
    linear,
    mixture,
    number,
    save,
    spec,
    start,
    write_csv,
)


def scattered(count, seed=0):
    rng = random.Random(seed)
    return [{"a": round(rng.random(), 4), "b": round(rng.random(), 4)} for _ in range(count)]


def pairs(points):
    return sorted((point["a"], point["b"]) for point in points)


@pytest.mark.slow
@settings(max_examples=6)
@given(st.integers(1, 22), st.sampled_from([{}, NO_MODEL]))
def test_each_listed_point_that_obeys_the_rules_is_suggested_once(count, search):
    listed = [*scattered(count, count), {"a": 0.1, "b": 0.1}]
    data = spec(constraints=[linear("ab", max=1.2)], **search) | {"allowed_points": listed}
    with start(data) as campaign:
        suggested = flat(drive(campaign))
        assert campaign.status().reason == "exhausted"
    assert pairs(suggested) == pairs(one for one in listed if one["a"] + one["b"] <= 1.2)


@pytest.mark.slow
def test_the_best_of_a_large_catalogue_is_found_soon(location):
    listed = scattered(5000)
    write_csv("catalogue.csv", listed, delimiter=";")
    problem = Problem.from_file(save(spec() | {"allowed_points": "catalogue.csv"}))
    Campaign.create(problem, location).close()
    Path("catalogue.csv").unlink()
    with Campaign.open("test", location) as campaign:
        suggested = flat(drive(campaign, generations=6))
    assert set(pairs(suggested)) <= set(pairs(listed))
    assert max(map(hill, suggested)) >= sorted(map(hill, listed))[-10]


@pytest.mark.slow
def test_variables_that_the_list_leaves_out_are_searched_freely():
    blends = [("x", 0.25, 0.75), ("x", 1, 0), ("y", 0.5, 0.5)]
    listed = [dict(zip(("support", "p", "q"), blend, strict=True)) for blend in blends]
    variables = [category("support", "xyz"), mixture("pq"), number("t")]
    with start(spec(variables, batch=6) | {"allowed_points": listed}) as campaign:
        points = flat(drive(campaign, lambda point: point["p"] - abs(point["t"] - 0.4), 4))
    assert {(one["support"], one["p"], one["q"]) for one in points} == set(blends)
    assert len({one["t"] for one in points}) > 12


def test_a_result_that_is_not_listed_teaches_and_is_not_the_best():
    with start(spec() | {"allowed_points": scattered(30)}) as campaign:
        write_csv("earlier.csv", [{"a": 0.3, "b": 0.6, "y": 0}])
        campaign.import_results("earlier.csv")
        drive(campaign, generations=1)
        assert campaign.best().point in scattered(30)
        assert "is ruled out" in campaign.status().notes[0]


def test_a_bad_point_is_named_and_no_campaign_is_made():
    with pytest.raises(InputError, match=r"allowed_points: point 2: .*b"):
        start(spec() | {"allowed_points": [{"a": 0, "b": 0}, {"a": 0, "b": "high"}]})


@pytest.mark.slow
def test_a_replay_beats_random_order_and_counts_the_tables_own():
    grid = [{"a": a / 19, "b": b / 19} for a, b in itertools.product(range(20), repeat=2)]
    rows = sorted((point | {"y": hill(point)} for point in grid), key=lambda row: row["y"])
    write_csv("measured.csv", rows)
    found = json.loads(cli("replay", save(spec(batch=5)), "measured.csv", "--runs", 4, "--json"))
    assert (found["recipes"], found["actual"]) == (400, 400)
    assert 70 < sum(found["random"]) / len(found["random"]) < 95  # 401 / 5, and half a batch.
    assert max(found["searched"]) <= 30
    assert "one of the 4 best recipes" in Path("replay.html").read_text()
    assert list(Path().glob("*.db")) == []
    assert "reaches the target" in cli(
        "replay", "problem.json", "measured.csv", "--target", 1, code=1
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,viscosity (cP)\n0.1,0.2\n0.3,0.4", "Did you mean 'viscosity'"),
        ("a,viscosty\n0.1,0.2\n0.3,0.4", "Did you mean 'viscosity'"),
        ("a,viscosity\n0.1,\n0.3,", "viscosity needs a value"),
    ],
)
def test_a_slip_in_a_catalogue_does_not_set_a_variable_free(text, message):
    Path("list.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        start(spec([number("a"), number("viscosity")]) | {"allowed_points": "list.csv"})
