"""Formulas as constraints, derived values and objectives, and the goal `match`."""

import math

import pytest

from checker import assert_sound
from evohedra import InfeasibleError, InputError, Outcome, Problem
from evohedra_schemas.records import Individual
from evohedra_worker import space_of
from helpers import category, drive, flat, hill, linear, mixture, number, read_csv, spec, start


def formula(text, **limits):
    return {"type": "formula", "formula": text, **limits}


def economy(**search):
    objectives = [{"name": "y"}, {"name": "per euro", "goal": "maximize", "formula": "y / cost"}]
    return spec(objectives=objectives, **search) | {
        "derived": [{"name": "cost", "formula": "1 + 9 * a"}]
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a * bb", "'bb' is not a name"),
        ("a.real", "character 2"),
        ("__import__('os')", "character 1"),
        ("a + sin(b)", "character 5"),
        ("a if b else 1", "character 3"),
        ("[a for a in b]", "character 2"),
        ("a * y", "y is a result"),
        ("a +", "character"),
        ("sqrt(a, b)", "sqrt"),
        ("a+" * 6000 + "a", "at most 10000"),
        ("abs(" * 60 + "a" + ")" * 60, "deep"),
        ("(" * 4000 + "a" + ")" * 4000, "deep"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_arithmetic_on_known_names_is_refused_at_its_place(text, said):
    with pytest.raises(InputError) as refusal:
        Problem.from_dict(spec(constraints=[formula(text, max=1)]))
    assert said in str(refusal.value)
    assert len(str(refusal.value)) < 400


def test_a_formula_is_refused_over_http_too(api):
    data = spec(constraints=[formula("open('x').read()", max=1)], name="formula-refused")
    response = api.post("/v1/campaigns", json=data)
    assert response.status_code in (400, 422)
    assert "character 1" in response.text


@pytest.mark.slow
def test_a_huge_power_is_undefined_and_takes_no_time():
    with pytest.raises(InfeasibleError):
        start(spec(constraints=[formula("a + 9 ** 9 ** 9 ** 9", min=0)]))


def test_a_formula_that_is_linear_becomes_a_linear_rule():
    data = spec(constraints=[formula("(cost - 1) / 2 + 3 * -b", min=1, max=1)])
    data["derived"] = [{"name": "cost", "formula": "1 + 9 * a"}]
    assert not space_of(Problem.from_dict(data)).formula_rules
    with start(data) as campaign:
        assert_sound(data, flat(drive(campaign, generations=2)))
    with pytest.raises(InfeasibleError, match="infeasible"):
        start(spec(constraints=[formula("a + b", min=3)]))


@pytest.mark.slow
def test_where_nothing_is_proved_it_says_none_found():
    with pytest.raises(InfeasibleError, match="none found"):
        start(spec(constraints=[formula("a * b", min=2)]))


@pytest.mark.slow
@pytest.mark.parametrize("search", [{}, {"preset": "plain-ga"}])
def test_a_thousandth_of_the_space_is_enough(search):
    variables = [number(name, step=0.001) for name in "abcd"]
    ball = " + ".join(f"({name} - 0.7) ** 2" for name in "abcd")
    data = spec(variables, [formula(ball, max=0.0142)], batch=12, **search)
    with start(data) as campaign:
        points = flat(drive(campaign, generations=3))
    assert len(points) == 36
    assert_sound(data, points)


@pytest.mark.slow
def test_a_rule_can_use_a_descriptor_of_the_chosen_label():
    boils = {"THF": {"bp": 66}, "DMF": {"bp": 153}}
    variables = [category("solvent", boils, descriptors=boils), number("T", 20, 200)]
    with start(spec(variables, [formula('solvent["bp"] - T', min=10)], batch=8)) as campaign:
        points = flat(drive(campaign, lambda point: point["T"], 3))
        with pytest.raises(InputError, match="breaks"):
            campaign.add({"solvent": "THF", "T": 60})
    assert all(point["T"] <= boils[point["solvent"]]["bp"] - 10 for point in points)
    assert max(point["T"] for point in points) > 140


@pytest.mark.slow
@pytest.mark.parametrize("search", [{}, {"preset": "plain-ga"}])
def test_amounts_with_no_step_meet_an_equation_that_has_whole_numbers_too(search):
    layers = range(6)
    variables = [number(f"g{i}", 1, 5, "integer") for i in layers]
    variables += [number(f"p{i}", 0.01, 0.7) for i in layers]
    constraints = [
        linear([f"g{i}" for i in layers], min=10, max=10),
        formula(f"({' + '.join(f'g{i} * p{i}' for i in layers)}) / 10", min=0.6, max=0.6),
    ]
    with start(spec(variables, constraints, batch=8, **search)) as campaign:
        batches = drive(campaign, lambda point: point["g0"] * point["p1"], 3)
        bred = [one for one in campaign.repository.find(Individual, generation=3) if one.parents]
    assert ([len(batch) for batch in batches], bool(bred)) == ([8, 8, 8], True)
    for point in flat(batches):
        assert sum(point[f"g{i}"] * point[f"p{i}"] for i in layers) == pytest.approx(6, abs=1e-8)
        assert sum(point[f"g{i}"] for i in layers) == 10


@pytest.mark.slow
def test_a_nested_mixture_sums_to_its_amount():
    variables = [
        mixture(["Pt", "promoter"], total=100, step=1, bounds={"promoter": [0, 10]}),
        mixture(["Li", "Na", "K"], "alkali", total="promoter", step=0.5, active=[1, 2]),
    ]
    data = spec(variables, batch=6)
    with start(data) as campaign:
        points = flat(drive(campaign, lambda point: -abs(point["K"] - 4) - point["Li"], 4))
        assert campaign.best().values["y"] > -1
        with pytest.raises(InputError, match="alkali sum to 4, but must sum to 5"):
            campaign.add({"Pt": 95, "promoter": 5, "K": 4})
    assert_sound(data, points)


@pytest.mark.slow
def test_a_computed_objective_is_neither_told_nor_learned():
    with start(economy(batch=6)) as campaign:
        jobs = campaign.write_plate("plate.csv")
        assert list(read_csv("plate.csv")[0]) == ["id", "a", "b", "cost", "y"]
        assert jobs[0].derived["cost"] == pytest.approx(1 + 9 * jobs[0].point["a"])
        with pytest.raises(InputError, match="computed"):
            campaign.tell({jobs[0].id: {"per euro": 1}})
        drive(campaign, lambda point: 2 + point["a"] + hill(point), 4)
        best = campaign.best()
        assert best.point["a"] < 0.02
        assert best.values["per euro"] == pytest.approx(
            best.values["y"] / (1 + 9 * best.point["a"])
        )
        assert {view.objective for view in campaign.models()} == {"y"}
        (forecast,) = campaign.predict({"a": 0.5, "b": 0.5})
        predicted = forecast.predicted
        assert predicted["per euro"].mean == pytest.approx(predicted["y"].mean / 5.5, rel=0.02)
        campaign.report("report.html")
        campaign.export("all.csv")
        campaign.export("all.csv")
        assert len(campaign.tell_plate("all.csv").repeated) == 24


def test_a_new_price_changes_the_best_at_once():
    with start(economy()) as campaign:
        drive(campaign, lambda point: 1 + point["a"], 1)
        cheapest = campaign.best()
        campaign.update(economy() | {"derived": [{"name": "cost", "formula": "2"}]})
        best = campaign.best()
    assert best.point["a"] > cheapest.point["a"]
    assert best.values["per euro"] == pytest.approx(best.values["y"] / 2)


@pytest.mark.slow
def test_a_goal_that_needs_no_result_is_known_exactly():
    objectives = [{"name": "y", "min": -0.05}, {"name": "cost", "goal": "minimize", "formula": "a"}]
    with start(spec(objectives=objectives, batch=6, target=0.1, budget=60)) as campaign:
        drive(campaign)
        assert campaign.status().reason == "target"
        assert campaign.best().values["y"] >= -0.05
        campaign.report("report.html")


@pytest.mark.slow
def test_an_outcome_that_is_only_recorded_gets_no_model():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "pH"}]
    with start(spec(objectives=objectives)) as campaign:
        drive(campaign, lambda point: {"y": hill(point)}, 1)
        drive(campaign, lambda point: {"y": 1 + hill(point), "pH": 7}, 2)
        assert campaign.best().values["pH"] == 7
        assert {view.objective for view in campaign.models()} == {"y"}
        assert not any("pH" in need for need in campaign.status().needs)
        campaign.report("report.html")


@pytest.mark.slow
def test_a_value_is_matched_from_either_side():
    objectives = [{"name": "y", "goal": "match", "value": 250}]
    with start(spec(objectives=objectives, target=1, budget=40)) as campaign:
        points = flat(drive(campaign, lambda point: 100 * math.exp(point["a"] + point["b"])))
        assert campaign.status().reason == "target"
        assert abs(campaign.best().values["y"] - 250) <= 1
        campaign.report("report.html")
    assert len(points) <= 20


def test_a_bound_counts_for_no_more_than_it_assures():
    objectives = [
        {"name": "y", "goal": "maximize"},
        {"name": "impurity", "max": 0.5},
        {"name": "loss", "formula": "100 - y"},
    ]
    with start(spec(objectives=objectives)) as campaign:
        a, b, c, d = (job.id for job in campaign.ask())
        campaign.tell({a: {"y": "<9", "impurity": 0.1}, b: {"y": 3, "impurity": "<0.1"}})
        assert campaign.best().id == b
        campaign.tell({c: {"y": 8, "impurity": ">0.2"}})
        assert campaign.best().id == b
        campaign.tell({d: {"y": "≥5", "impurity": "<0.5"}})
        best = campaign.best()
    assert (best.id, best.values["loss"]) == (d, 95)
    assert best.bounds == {"y": ">", "impurity": "<", "loss": "<"}


def test_bounds_are_learned_from_as_bounds():
    def far_below(told):
        with start(spec([number("a")], batch=16)) as campaign:
            drive(campaign, lambda p: told if p["a"] < 0.4 else 10 * p["a"], 1)
            return campaign.predict({"a": 0.1})[0].predicted["y"].mean

    assert far_below("<4") < 3 < 3.8 < far_below(4)


def test_results_with_a_large_known_error_teach_little():
    def bias(stds):
        with start(spec([number("a")], batch=16)) as campaign:
            jobs = sorted(campaign.ask(), key=lambda job: job.point["a"])
            campaign.tell(
                Outcome(id=job.id, values={"y": job.point["a"] + 0.3 * (n % 2)}, std=stds[n % 2])
                for n, job in enumerate(jobs)
            )
            return campaign.predict({"a": 0.5})[0].predicted["y"].mean - 0.5

    assert abs(bias([{"y": 0.01}, {"y": 1}])) < 0.02
    assert bias([{}, {}]) > 0.1
