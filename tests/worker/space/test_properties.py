"""Random problems: every suggestion obeys every rule, none repeats, and the verdicts are true."""

import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from checker import assert_sound, broken_batch_rules, every_point, identity
from evohedra import InfeasibleError, Problem
from helpers import GP_ONLY, category, drive, flat, linear, mixture, number, spec, start


def random_problem(rng, small):
    def sometimes(**rules):
        return {key: value for key, value in rules.items() if rng.random() < 0.5}

    def when():
        options = [{"c": rng.sample("xyz", rng.randint(1, 2))}, {"d": [0.5]}]
        return {"when": rng.choice(options)} if rng.random() < 0.35 else {}

    parts, total = [f"p{i}" for i in range(rng.randint(2, 3 if small else 7))], rng.choice([1, 100])
    fewest = rng.randint(1, 2)
    rules = sometimes(
        active=[fewest, rng.randint(fewest, len(parts))],
        min_amount=total * rng.choice([1, 5, 30]) / 100,
        bounds={"p0": [total * rng.choice([0, 0, 10]) / 100, total * rng.choice([20, 55]) / 100]},
        step=total * rng.choice([1, 5, 10]) / 100,
    )
    variables = [
        category("c", "xyz"),
        {"name": "d", "type": "discrete", "values": [0.5, 2], **sometimes(when={"c": ["x", "y"]})},
        mixture(parts, total=total, **rules | ({"step": total / 4} if small else {})),
        number("n", 0, 1 if small else 9, "integer", **when()),
    ]
    sizes = dict.fromkeys(parts, total) | {"d": 2, "n": 1 if small else 9}
    if not small:
        variables += [
            number("t", -1, 2.5, **sometimes(step=0.3), **when()),
            number("k", 0.001, 10, log=True, **when()),
            mixture(["q0", "q1", "q2"], "second", **sometimes(step=0.125, active=[1, 2]), **when()),
        ]
        sizes |= {"t": 2, "k": 10, "q0": 1}

    constraints = []
    for _ in range(rng.randint(0, 4)):
        kind = rng.choice(["linear", "linear", "count", "forbid"])
        if kind == "linear":
            names = rng.sample(list(sizes), rng.randint(1, 3))
            terms = {name: rng.choice([1, 1, 2, -1]) * 9 / sizes[name] for name in names}
            limit = rng.choice([2.25, 4.5, 9])
            limits = rng.choice(
                [{"max": limit}, {"max": limit}, {"min": limit}, {"min": limit, "max": limit}]
            )
            constraints.append(linear(terms, **limits, **when()))
        elif kind == "count":
            limit = rng.choice([{"max": 1}, {"min": 1}, {"min": 2}])
            constraints.append(
                {"type": "count", "of": rng.sample([*parts, "n"], 2), **limit, **when()}
            )
        else:
            present = sometimes(present=rng.sample(parts, rng.randint(1, 2)))
            constraints.append({"type": "forbid", "when": {"c": [rng.choice("xyz")]}, **present})

    preset = rng.choice([{"preset": "auto", **GP_ONLY}, {"preset": "plain-ga"}])
    data = spec(
        variables, constraints, seed=rng.randrange(1000), batch=60 if small else 9, **preset
    )
    try:
        Problem.model_validate(data)
    except ValidationError:
        assume(False)
    return data


def with_laboratory_rules(rng, data, small):
    """Adds some of: formulas, a derived value, a nested mixture, `distinct` and `stock`."""
    mix = data["variables"][2]
    total = mix["total"]
    formulas = [
        {"formula": f"p0 * n / {total}", "max": rng.choice([0.2, 1])},
        {"formula": f"sqrt(p0 / {total}) + d ** 2", "min": rng.choice([0.5, 1])},
        {"formula": f"log(p1 / {total})", "max": -0.2, "when": {"c": ["x"]}},
        {"formula": f"max(p0, p1) / {total} - abs(n - 1) / 9", "min": 0.1, "max": 0.7},
        {"formula": f"(p0 + 2 * p1) / {total}", "max": 1.5},
    ]
    constraints = data["constraints"][:2]
    constraints += [{"type": "formula", **one} for one in rng.sample(formulas, rng.randint(1, 2))]
    derived = rng.choice([[], [{"name": "ratio", "formula": "p0 / p1"}]])
    if small:
        return data | {"constraints": constraints, "derived": derived}

    steps = {"step": mix["step"]} if "step" in mix else {}
    nested = mixture(["r0", "r1", "r2"], "inner", total="p1", active=[1, 2], **steps)
    of_batches = [
        {"type": "distinct", "of": ["mix", "inner"], "max": rng.randint(1, 4)},
        {"type": "distinct", "of": ["c", "d"], "max": 2},
        {"type": "stock", "formula": "p0 + r0", "max": total * rng.choice([2, 8])},
        {"type": "stock", "formula": "n ** 2", "max": 150, "per": "batch", "when": {"c": ["y"]}},
    ]
    constraints += rng.sample(of_batches, rng.randint(1, 4))
    variables = [*data["variables"], nested]
    return data | {"variables": variables, "constraints": constraints, "derived": derived}


def measure(point):
    return sum((-1) ** i * v for i, v in enumerate(point.values()) if isinstance(v, int | float))


@pytest.mark.slow
@settings(max_examples=20)
@given(st.integers(0, 10**9))
def test_every_suggestion_is_allowed_and_new(seed):
    data = random_problem(random.Random(seed), small=False)
    try:
        campaign = start(data)
    except InfeasibleError:
        assume(False)
    with campaign:
        points = flat(drive(campaign, measure, 3))
    assert len(points) == 27
    assert_sound(data, points)


@pytest.mark.slow
@settings(max_examples=10)
@given(st.integers(0, 10**9))
def test_formulas_nesting_and_rules_about_batches_hold_too(seed):
    rng = random.Random(seed)
    data = with_laboratory_rules(rng, random_problem(rng, small=False), small=False)
    try:
        campaign = start(data)
    except InfeasibleError:
        assume(False)
    with campaign:
        batches = drive(campaign, measure, 3)
        assert len(batches) == 3 or campaign.status().reason == "stock"
    assert_sound(data, flat(batches))
    assert broken_batch_rules(data, batches) == []
    if not any(rule["type"] == "stock" for rule in data["constraints"]):
        assert len(flat(batches)) == 27


@pytest.mark.slow
@settings(max_examples=35)
@given(st.integers(0, 10**9), st.booleans())
def test_a_small_space_is_covered_exactly_or_called_infeasible(seed, has_formulas):
    rng = random.Random(seed)
    data = random_problem(rng, small=True)
    data = with_laboratory_rules(rng, data, small=True) if has_formulas else data
    expected = {identity(point) for point in every_point(data)}
    if not expected:
        with pytest.raises(InfeasibleError):
            start(data)
        return
    with start(data) as campaign:
        points = flat(drive(campaign, measure))
        assert campaign.status().reason in ("exhausted", "none-found")[: 1 + has_formulas]
    assert_sound(data, points)
    assert {identity(point) for point in points} == expected


@pytest.mark.parametrize(
    "change",
    [
        {"a": 0.45, "b": 0.55},
        {"a": 0.5},
        {"a": 0.2, "c": 0.2},
        {"a": 0.1, "b": 0.9},
        {"s": "z"},
        {"a": 0.6, "b": 0.4},
    ],
)
def test_the_checker_itself_can_fail(change):
    variables = [mixture("abc", step=0.1, active=[1, 2], min_amount=0.2), category("s", "xy")]
    data, good = spec(variables, [linear("a", max=0.5)]), {"a": 0.4, "b": 0.6, "c": 0, "s": "x"}
    assert_sound(data, [good])
    with pytest.raises(AssertionError):
        assert_sound(data, [good | change])


@pytest.mark.parametrize("change", [{"x": 0.9}, {"x": 0.0}, {"u": 0.2}, {"a": 0.0, "b": 1.0}])
def test_the_checker_can_fail_on_formulas_and_nesting(change):
    variables = [mixture("ab"), mixture("uv", "inner", total="a"), number("x")]
    data = spec(variables, [{"type": "formula", "formula": "b * x", "max": 0.4}])
    data["derived"] = [{"name": "inverse", "formula": "1 / x"}]
    good = {"a": 0.5, "b": 0.5, "u": 0.1, "v": 0.4, "x": 0.2}
    assert_sound(data, [good])
    with pytest.raises(AssertionError):
        assert_sound(data, [good | change])


def test_the_checker_can_fail_on_batches():
    distinct = {"type": "distinct", "of": ["a"], "max": 1}
    stock = {"type": "stock", "formula": "b", "max": 1}
    data = spec(constraints=[distinct, stock, stock | {"per": "batch"}])
    batch = [{"a": 0.1, "b": 0.3}, {"a": 0.1, "b": 0.4}]
    assert broken_batch_rules(data, [batch]) == []
    assert broken_batch_rules(data, [batch, batch]) == [stock]
    assert broken_batch_rules(data, [[*batch, {"a": 0.2, "b": 0.4}]]) == data["constraints"]
