"""Problems whose numbers differ greatly in size, or only by floating-point error."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checker import assert_sound, broken_rules, holds
from evohedra import InfeasibleError, InputError, Problem
from evohedra.analysis.survey import survey
from evohedra.operations.preparing import prepared
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import decode
from evohedra_worker.space.unused import find_new
from helpers import category, drive, flat, linear, mixture, number, spec, start


def discrete(values):
    return {"name": "d", "type": "discrete", "values": values}


@pytest.mark.slow
def test_a_fine_step_beside_a_wide_range_is_feasible():
    variables = [number("a", 0, 1000, step=0.001), number("b", 0, 1e6)]
    data = spec(variables, [linear("ab", min=1000500)])
    with start(data) as campaign:
        points = flat(drive(campaign, lambda point: -point["a"], 3))
    assert len(points) == 12
    assert_sound(data, points)


@pytest.mark.parametrize("when", [{}, {"when": {"s": ["x"]}}])
def test_tiny_limits_that_conflict_are_named(when):
    variables = [*(number(name, 1e-9, 1, log=True) for name in "ab"), category("s", "x")]
    rules = [linear("ab", max=1e-7, **when), linear("b", max=0.5), linear("a", min=5e-7)]
    with pytest.raises(InfeasibleError) as error:
        start(spec(variables, rules))
    named = [line.split()[1] for line in str(error.value).splitlines()[1:]]
    assert named == ["1", "3"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule",
    [
        linear("a", min=1e-13),
        linear("a", max=1e-13),
        linear("a", min=1e-6, max=1.01e-6),
        linear("a", min=1e-13, when={"s": ["x"]}),
        linear("a", max=1e-9, when={"s": ["x"]}),
    ],
)
def test_a_tiny_limit_on_a_log_scale_is_obeyed(rule):
    variables = [number("a", 1e-15, 1, log=True), category("s", "x")]
    with start(spec(variables, [rule], batch=8)) as campaign:
        points = flat(drive(campaign, lambda point: point["a"] ** 0.1, 2))
    assert len(points) == 16
    assert all(holds(rule, point, relative=True) for point in points)


def badly_scaled(rng):
    """Variables, and rules that a known point obeys; then one more rule that none can."""
    variables, point = [category("s", "x")], {}
    for name in "abcd"[: rng.randint(2, 4)]:
        power = rng.randint(-12, 9)
        high = float(f"1e{power}")
        kind = rng.choice(["plain", "log", "stepped"])
        if kind == "log":
            variables.append(number(name, float(f"1e{power - 12}"), high, log=True))
            point[name] = high * 10 ** rng.uniform(-11, -1)
        elif kind == "plain":
            variables.append(number(name, 0, high))
            point[name] = high * rng.uniform(0.1, 0.9)
        else:
            digits = rng.randint(2, 8)
            variables.append(number(name, 0, high, step=float(f"1e{power - digits}")))
            point[name] = high * rng.randint(10, 90) / 100
    rules = []
    for _ in range(rng.randint(1, 3)):
        names = rng.sample(list(point), rng.randint(1, len(point)))
        smallest = min(point[name] for name in names)
        terms = {name: smallest / point[name] * 10 ** rng.uniform(-4, 0) for name in names}
        value = sum(factor * point[name] for name, factor in terms.items())
        limits = rng.choice([{"max": 1.2}, {"min": 0.8}, {"min": 0.99, "max": 1.01}])
        rules.append(linear(terms, **{side: share * value for side, share in limits.items()}))
    last = rules[-1]
    beyond = {"min": 1.1 * last["max"]} if "max" in last else {"max": 0.9 * last["min"]}
    return variables, rules, linear(last["terms"], **beyond)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.integers(0, 10**9))
def test_a_badly_scaled_problem_gets_the_true_verdict_and_valid_points(seed):
    variables, rules, contrary = badly_scaled(random.Random(seed))
    problem = Problem.model_validate(data := spec(variables, rules))
    prepared(problem)
    space = space_of(problem)
    points = decode(space, find_new(space, 6, np.empty(0, np.uint64), np.random.default_rng(seed)))
    assert len(points) == 6
    for point in points:
        assert not broken_rules(data | {"constraints": []}, point)
        assert all(holds(rule, point, relative=True) for rule in rules)
    with pytest.raises(InfeasibleError):
        prepared(Problem.model_validate(spec(variables, [*rules, contrary])))


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize("high", [1e-250, 1e-30, 1e-14, 1e12])
def test_an_amount_has_twelve_digits_at_any_magnitude(high, log):
    found = survey(Problem.model_validate(spec([number("a", high / 2**20, high, log=log)])))
    amounts = [point["a"] for point in found.examples]
    assert len(set(amounts)) == 5
    assert amounts == [float(f"{amount:.12g}") for amount in amounts]


def test_no_components_at_all_is_said_to_be_impossible():
    (warning,) = survey(Problem.model_validate(spec([mixture("abcd", active=[0, 3])]))).warnings
    assert "active starts at 0, which can never occur" in warning


@pytest.mark.parametrize(
    ("listed", "named"),
    [(0.1 + 0.2, 0.3), (0.3, 0.1 + 0.2), (0.3, float(np.float32(0.3))), (0.3 - 3 * 0.1, 0)],
)
def test_when_names_a_value_that_differs_only_by_round_off(listed, named):
    variables = [discrete([listed, 1, 2]), number("a", when={"d": [named]})]
    with start(spec(variables, [{"type": "forbid", "when": {"d": 1 + 2e-16}}])) as campaign:
        points = [job.point for job in campaign.ask()]
    assert {(point["d"], point["a"] is not None) for point in points} == {
        (listed, True),
        (2, False),
    }


def test_a_value_that_is_really_another_is_still_refused():
    with pytest.raises(ValueError, match="not a value of d"):
        start(spec([discrete([0.3, 1]), number("a", when={"d": [0.30001]})]))


def test_values_that_differ_only_by_round_off_are_listed_twice():
    with pytest.raises(InputError, match="listed twice"):
        start(spec([discrete([0.3, 1, 0.1 + 0.2])]))
