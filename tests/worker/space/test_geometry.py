import math

import numpy as np
import pytest

from checker import assert_sound
from evohedra import InfeasibleError, Problem
from evohedra.analysis.survey import survey
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.moves import move_toward
from evohedra_worker.space.polyhedra import polyhedra
from evohedra_worker.space.sampling import sample
from evohedra_worker.space.validator import allowed
from helpers import category, drive, flat, linear, mixture, number, spec, start

METALS = [f"m{i}" for i in range(40)]


def problem(*parts):
    return Problem.model_validate(spec(*parts))


def drawn(*parts, count=3000):
    return sample(space_of(problem(*parts)), count, np.random.default_rng(0))


def test_points_are_uniform_in_a_corner_that_rejection_could_not_find():
    points = drawn([number(name) for name in METALS[:12]], [linear(METALS[:12], max=1)])
    # In the uniform simplex each amount, and the slack, is Beta(1, 12).
    for values in (points[:, 0], points[:, 11], 1 - points.sum(1)):
        assert np.quantile(values, [0.1, 0.5, 0.9]) == pytest.approx(
            1 - np.array([0.9, 0.5, 0.1]) ** (1 / 12), rel=0.2
        )


def test_a_log_scale_gives_each_decade_its_share():
    decades = np.floor(np.log10(drawn([number("k", 1e-6, 1e-2, log=True)])[:, 0])) + 6
    assert np.bincount(decades.astype(int)) == pytest.approx([750] * 4, rel=0.15)


def test_the_ends_of_an_integer_are_as_likely_as_its_middle():
    assert np.bincount(drawn([number("n", 0, 2, "integer")])[:, 0].astype(int)) == pytest.approx(
        [1000] * 3, rel=0.1
    )


def test_two_limits_that_pinch_still_leave_room_to_move():
    points = drawn(
        [number(name) for name in "abc"], [linear("ab", max=0.5), linear("ab", min=0.5)], count=200
    )
    assert len(points) == 200
    assert points[:, 0] + points[:, 1] == pytest.approx(0.5)
    assert np.ptp(points[:, 0]) > 0.45


def test_a_move_lands_on_a_face_and_follows_it():
    space = space_of(problem([mixture("abc")], [linear("a", max=0.5)]))
    region, _ = polyhedra(space, np.zeros((2, 3)))
    landed = move_toward(space, region, region.centre, np.array([[2.0, 0, -1], [0.2, 0.3, 0.5]]))
    assert landed == pytest.approx(np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5]]))


@pytest.mark.parametrize(
    "row",
    [
        [0.5, 0.4, 0, 0],
        [0.45, 0.55, 0, 0],
        [0.1, 0.9, 0, 0],
        [0.4, 0.4, 0.2, 0],
        [0.8, 0.2, 0, 1],
        [1, 0, 0, 2],
        [1.2, -0.2, 0, 0],
    ],
)
def test_the_validator_refuses_each_kind_of_breach(row):
    variables = [mixture("abc", step=0.1, min_amount=0.2, active=[1, 2]), category("s", "xy")]
    space = space_of(problem(variables, [linear("a", max=0.5, when={"s": ["y"]})]))
    assert allowed(space, np.array([[0.8, 0.2, 0, 0], row], float)).tolist() == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "constraints"),
    [
        (
            [number(n, 0, 50, "integer") for n in "abc"],
            [linear({"a": 7, "b": 11, "c": -13}, min=5, max=5)],
        ),
        ([number("a", step=0.1), number("b")], [linear({"a": 1, "b": math.pi}, min=1, max=1)]),
        (
            [mixture(METALS, active=[5, 5], step=0.01)],
            [{"type": "count", "of": METALS[:5], "min": 5}],
        ),
        ([mixture(METALS, active=[1, 3])], [linear(METALS[:2], min=0.999)]),
        (
            [number("a", 1e-9, 2e-9), number("b", 1e8, 1e9)],
            [linear({"a": 1e9, "b": 1e-9}, max=1.5)],
        ),
    ],
)
def test_rules_that_chance_seldom_meets(variables, constraints):
    data = spec(variables, constraints, batch=4)
    with start(data) as campaign:
        points = flat(drive(campaign, lambda point: next(iter(point.values())), 2))
    assert len(points) == 8
    assert_sound(data, points)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "constraints", "count", "exact"),
    [
        ([mixture("abcde")], [], 1, True),
        (
            [
                mixture(METALS[:11], active=[1, 6], min_amount=0.02),
                category("s", "abcdefghijklmno"),
            ],
            [],
            22_275,
            True,
        ),
        ([mixture("abcd", min_amount=0.3)], [], 4 + 6 + 4, True),
        ([mixture("abc", min_amount=0.1)], [linear("ab", max=0.15)], 3, True),
        ([category("s", "xy"), category("t", "abc", when={"s": ["x"]})], [], 4, True),
        ([mixture(METALS, active=[1, 6]), category("s", "abcdefghijklmno")], [], 68_977_170, False),
    ],
)
def test_polyhedra_are_counted(variables, constraints, count, exact):
    found = survey(problem(variables, constraints))
    assert (found.polyhedra, found.exact, found.warnings) == (count, exact, [])


def test_only_the_rules_in_a_conflict_are_named():
    rules = [linear("a", min=0.6), linear("c", max=0.9), linear("b", min=0.6)]
    with pytest.raises(InfeasibleError) as error:
        start(spec([mixture("abc")], rules))
    assert str(error.value).splitlines()[1:] == [
        "  constraint 1 (a is at least 0.6)",
        "  constraint 3 (b is at least 0.6)",
        "  mix (sum to 1)",
    ]


def test_what_can_never_appear_is_named_with_its_cause():
    variables = [mixture("abcd", min_amount=0.1, bounds={"d": [0, 0.05]}), category("s", "xy")]
    rules = [linear("a", max=0.05), {"type": "forbid", "when": {"s": ["y"]}}]
    assert survey(problem(variables, rules)).warnings == [
        "a can never appear, because of constraint 1 (a is at most 0.05).",
        "d can never appear, because of its bounds, min_amount or when.",
        "s = y can never appear, because of constraint 2 (no point when s is y).",
    ]


@pytest.mark.parametrize(
    ("variable", "low", "high", "count"),
    [
        (number("a", -math.pi, math.pi, step=math.pi / 2), -math.pi, math.pi, 5),
        (number("a", -math.pi, math.pi, step=1.57079633), -math.pi, math.pi, 5),
        (number("a", 1 / 3, 2 / 3, step=1 / 9), 1 / 3, 2 / 3, 4),
        (number("a", 0, 1, step=0.333333334), 0, 1, 4),
        (mixture("ab", step=1 / 6, bounds={"a": [1 / 3, 2 / 3]}), 1 / 3, 2 / 3, 3),
        (mixture("ab", step=1 / 6, min_amount=1 / 3, active=[2, 2]), 1 / 3, 1, 3),
    ],
)
def test_every_step_is_suggested_stored_and_added_within_the_bounds(variable, low, high, count):
    with start(spec([variable], batch=8)) as campaign:
        points = [job.point for job in campaign.ask()]
        campaign.tell({job.id: 1 for job in campaign.ask()})
        told = [row["a"] for row in campaign.rows()]
    with start(spec([variable], batch=8) | {"name": "other"}) as campaign:
        typed = [{name: float(f"{x:.10g}") for name, x in one.items()} for one in points]
        told += [job.point["a"] for job in campaign.add(typed)]
    assert len(points) == count
    assert all(low <= value <= high for value in [*told, *(point["a"] for point in points)])
