"""What is particular to each of the four evolutionary learners."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evohedra import ConflictError, estimators
from evohedra.estimators import EvolvedNetRegressor, FuzzyRegressor
from evohedra_schemas.families import Mlp, MlpGa
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.evolved import search
from evohedra_worker.models.evolved.decoding import decode
from evohedra_worker.models.evolved.trees import Node, TreeOperators
from evohedra_worker.models.fuzzy import descent, rules
from evohedra_worker.models.fuzzy.fitness import criteria
from evohedra_worker.models.fuzzy.rules import ABSENT, ANY, Examples, RuleBase, shaped_triangles
from evohedra_worker.models.mlp import Perceptron
from evohedra_worker.models.screening import Screen
from helpers import category, cli, drive, mixture, number, spec, start, write_csv

RNG = np.random.default_rng
X = RNG(0).uniform(1, 5, (120, 2))
SMALL = {"population": 5, "generations": 2}


@pytest.mark.parametrize("selection", ["tournament", "roulette"])
@pytest.mark.parametrize("activation", ["step", "saturated"])
def test_the_genetic_perceptron_learns_xor_without_derivatives(selection, activation):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = estimators.MlpGaRegressor(
        layers=(3,), activation=activation, selection=selection, target_error=1e-3
    )
    assert model.fit(x, y).predict(x) == pytest.approx(y, abs=0.1)


def test_a_genotype_has_weights_biases_and_slopes():
    # The paper's 3-4-3-2 network has 46; its second output takes 4 of them.
    assert MlpGa(layers=(4, 3)).weights(3) == 46 - 4
    assert (
        len(
            estimators.MlpGaRegressor(layers=(4, 3), generations=1)
            .fit(X, X[:, 0])
            .fitted_model_.model.weights
        )
        == 38
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        estimators.MlpGaRegressor(generations=150),
        estimators.GrnnRegressor(),
        estimators.EvolvedNetRegressor(**SMALL),
        estimators.EvolvedRnnRegressor(**SMALL),
        estimators.FuzzyRegressor(solutions=1, tuning_generations=10),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_estimators_work_in_scikit_learn(model):
    assert cross_val_score(make_pipeline(StandardScaler(), model), X, X.prod(1), cv=2).min() > 0.8
    fitted = clone(model).set_params(random_state=4).fit(X[:30], X[:30, 0])
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).predict(X),
        clone(fitted).fit(X[:30], X[:30, 0]).predict(X),
    )


def neuron(name):
    return Node("neuron", id=name)


def test_a_tree_decodes_to_its_network_and_keeps_its_recurrent_link():
    layers = Node(">", (Node("+", (neuron(1), neuron(2))), neuron(3)))
    tree = Node(">", (Node("input", value=1), Node("+", (Node("R", (layers,)), neuron(4)))))
    kept, network = decode(tree, 2, RNG(0))
    assert network.links.astype(int).tolist() == [[0, 1, 0, 0, 0, 0]] * 2 + [
        [0, 0, 1, 1, 0, 0],
        [0, 1, 0, 0, 0, 0],
    ]
    assert network.exits.tolist() == [False, False, True, True]
    assert np.argwhere(network.loops).tolist() in ([[0, 2]], [[1, 2]])
    assert all(decode(kept, 2, RNG(seed))[0] == kept for seed in range(8))
    assert decode(kept.with_subtree((1, 0, 0, 1), neuron(9)), 2, RNG(0))[0].at((1, 0)).link[0] == 9


def test_variation_keeps_trees_valid_and_their_jacobians_right():
    rng = RNG(0)
    operators = TreeOperators(2, True, rng)
    sequences = RNG(1).normal(size=(3, 2, 4))
    for cross in search.CROSSOVERS:
        for mutate in search.MUTATIONS:
            tree = mutate(
                operators, cross(operators, operators.random_tree(5), operators.random_tree(4))
            )
            assert tree.symbol == ">"
            assert {node.symbol for _, node in tree.children[0].walk()} <= {"+", "input"}
            network = decode(tree, 2, rng)[1]
            weights = rng.normal(size=network.size)
            numeric = approx_fprime(
                weights, lambda w, network=network: network.outputs(w[None], sequences)[0], 1e-7
            )
            assert pytest.approx(numeric, abs=1e-4) == network.jacobian(weights, sequences)[1].T


def test_the_operator_whose_children_do_best_gains():
    probabilities = search.adapt(
        np.full(4, 0.25), np.array([0, 1, 1, 2]), np.array([1.0, 1, 9, 4]), 10
    )
    assert probabilities == pytest.approx([0.2, 0.4, 0.2, 0.2])


def test_an_evolved_network_keeps_to_its_evaluations_and_can_be_drawn():
    frame = pd.DataFrame(X, columns=["<b>mass</b>", "a & b"])
    model = estimators.EvolvedRnnRegressor(max_evaluations=3000).fit(frame, X.prod(1))
    assert 1000 < model.fitted_model_.model.state["evaluations"] <= 3000
    assert set(frame.columns) <= {node.text for node in ElementTree.fromstring(model.drawing())}


def test_the_fitness_terms_of_a_rule():
    # The rule is "medium gives medium" with three terms, so its triangles are (0, 0.5, 1).
    x, y, no = np.array([[0.5], [0.25], [0.5], [1]]), np.array([0.5, 0.5, 1, 1]), np.zeros(1, bool)
    terms = np.array([[1, 1]])
    found = criteria(
        rules.RuleBase(terms, shaped_triangles(terms, 0.5, 3)),
        rules.Examples(x, y, no, no),
        np.ones(4, bool),
    )
    j = 2.5 / 4 * (0.6 * np.log2(0.6 / 0.5) + 0.4 * np.log2(0.4 / 0.5))
    expected = {
        "frequency": 1.5 / 4,
        "covering": 0.75,
        "negatives": 1 / (0.8 + np.e),
        "confidence": 0.6,
        "completeness": 0.75,
        "j": j,
        "symmetry": 1,
    }
    assert {name: value[0] for name, value in found.items()} == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
def test_each_stage_of_the_rule_system_helps_and_a_gap_is_said_to_be_uncovered():
    model = estimators.FuzzyRegressor(max_rules=8, combine="product").fit(X, X.prod(1))
    counts, errors, _ = zip(*model.fitted_model_.model.stage_errors(), strict=True)
    assert counts[0] > 8 >= counts[-1]
    assert errors[1] > errors[2] > errors[3]
    assert model.covers([[3, 3], [50, -50]]).tolist() == [True, False]


@pytest.mark.slow
def test_a_campaigns_rules_speak_of_categories_and_absent_components():
    variables = [mixture(["Fe", "Ce", "Ni"], active=[1, 2]), category("gas", ["air", "argon"])]
    with start(spec(variables, batch=90), "evohedra.db") as campaign:
        with pytest.raises(ConflictError, match="too early"):
            campaign.rules()
        drive(campaign, lambda point: 10 * (point["Fe"] > 0) + 10 * (point["gas"] == "air"), 1)
    text = cli("rules", "test", "Fe=1", "gas=air")
    top = text.splitlines()[0]
    assert ("gas is air" in top or "gas is not argon" in top) and "THEN y is very high" in top
    assert "Fe is absent" in text
    assert "coverage" in top
    assert "At that point they give" in text


def screened(x, y, classes=False):
    inputs = np.arange(x.shape[1])
    return (
        Screen(TrainingSet(x, y, inputs, inputs, inputs < 0), classes, RNG(0))
        .select(0.002, RNG(0), 25)
        .columns
    )


def test_screening_never_keeps_a_variable_that_does_not_vary():
    x = RNG(0).uniform(-1, 1, (60, 8)) * ([1, 1] + [0] * 6)
    inputs = np.arange(8)
    screen = Screen(TrainingSet(x, x.sum(1), inputs, inputs, inputs < 0), False, RNG(0))
    assert screen.select(0, RNG(0), 5).columns == [0, 1]


@pytest.mark.slow
def test_screening_finds_an_interaction_and_classes_and_nothing_in_noise():
    x = RNG(0).uniform(-1, 1, (300, 12))
    assert screened(x, x[:, 2] + x[:, 5] * (0.5 + 1.5 * x[:, 9])) == [2, 5, 9]
    assert screened(x, 1.0 * (x[:, 1] * x[:, 7] > 0), classes=True) == [1, 7]
    assert screened(x, RNG(1).normal(size=300)) == []
    assert screened(np.repeat(x[:60], 3, axis=0), np.repeat(RNG(1).normal(size=60), 3)) == []


@pytest.mark.slow
def test_a_screening_that_rates_only_some_rows_finds_what_no_variable_shows_alone():
    x = RNG(0).uniform(-1, 1, (300, 16))
    names = [f"x{column}" for column in range(16)]
    table = np.c_[x, x[:, 3] * x[:, 12] + RNG(1).normal(0, 0.1, 300)]
    write_csv("table.csv", [dict(zip([*names, "y"], row, strict=True)) for row in table.tolist()])
    found = json.loads(cli("screen", "table.csv", "--target", "y", "--json"))
    assert found["selected"] == ["x3", "x12"]


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_fires_as_strongly_as_its_weakest_condition(seed):
    rng = RNG(seed)
    x = rng.random((20, 4)) * (rng.random((20, 4)) < 0.7)
    optional = rng.random(4) < 0.5
    terms = rng.choice([ANY, ANY, ANY, ABSENT, rules.PRESENT, 0, 1, 2], (30, 5))
    triangles = shaped_triangles(terms, rng.random((30, 15)), 3)
    expected = np.ones((30, 20))
    for rule, column in zip(*(terms[:, :-1] != ANY).nonzero(), strict=True):
        is_there = x[:, column] > 0
        if terms[rule, column] >= 0:
            degree = np.interp(x[:, column], triangles[rule, column], [0, 1, 0])
            degree *= is_there | ~optional[column]
        else:
            degree = is_there == (terms[rule, column] == rules.PRESENT)
        expected[rule] = np.minimum(expected[rule], degree)
    assert rules.firing(terms, triangles, x, optional) == pytest.approx(expected, abs=1e-4)


def test_screening_finds_strong_variables_among_few_skewed_results():
    for seed in range(5):
        x = RNG(seed).uniform(-1, 1, (24, 2))
        assert screened(x, np.exp(2 * x[:, 0] + x[:, 1])) == [0, 1]


@pytest.mark.slow
def test_screen_and_fit_on_a_table():
    x = RNG(0).random((160, 3))
    rows = [
        {"id": i, "big": a, "small": b, "none": c, "gas": "xy"[i % 2], "y": 3 * a + b + i % 2}
        for i, (a, b, c) in enumerate(x)
    ]
    write_csv("train.csv", rows[:120], delimiter=";")
    write_csv("test.csv", rows[120:])
    found = json.loads(cli("screen", "train.csv", "--target", "y", "--json"))
    assert found["selected"] == ["big", "small", "gas"]
    assert "big" in found["tiers"][0]["variables"]
    fit = json.loads(
        cli(
            "fit",
            "train.csv",
            "--target",
            "y",
            "--model",
            "polynomial",
            "--model",
            "grnn",
            "--test",
            "test.csv",
            "--json",
        )
    )
    assert [one["model"] for one in fit["models"]] == ["polynomial", "grnn"]
    assert (fit["cv"]["r2"], fit["test"]["mse"]) == pytest.approx((1, 0), abs=1e-6)
    assert "Did you mean 'fuzzy'" in cli(
        "fit", "train.csv", "--target", "y", "--model", "fuzy", code=1
    )


@pytest.mark.slow
def test_a_campaign_can_let_screening_choose_its_inputs():
    with start(
        spec(
            [number(name) for name in "abcde"],
            batch=60,
            models={"candidates": ["gp"], "screen": 0.002},
        )
    ) as campaign:
        drive(campaign, lambda point: point["b"] + point["d"], 2)
        assert campaign.status().notes == ("screening chose the inputs b, d",)
        assert campaign.screen().selected == ("b", "d")


@pytest.mark.slow
def test_fuzzy_rules_beat_a_line_and_the_polish_is_why():
    x, y = make_friedman1(1000, n_features=6, noise=1, random_state=0)
    models = (
        LinearRegression(),
        FuzzyRegressor(polish=False, random_state=0),
        FuzzyRegressor(random_state=0),
    )
    line, unpolished, polished = (
        one.fit(x[:400], y[:400]).score(x[400:], y[400:]) for one in models
    )
    assert polished > max(line + 0.08, unpolished + 0.03)


def test_the_gradient_of_the_fuzzy_polish_is_right():
    rng = np.random.default_rng(0)
    x = rng.random((80, 3)) * (rng.random((80, 3)) < 0.8)
    examples = Examples(x, rng.random(80), np.array([True, True, False]), np.zeros(3, bool))
    terms = np.array([[0, ANY, 2, 0], [ABSENT, 1, ANY, 1], [2, 2, 1, 2], [ANY, ANY, 0, 2]])
    rules = RuleBase(terms, shaped_triangles(terms, 0.5, 3))
    posterior = descent._Posterior(rules, examples)
    at = posterior.parameters(rules, np.ones(4))
    at += rng.normal(0, 0.3, len(at))
    numeric = approx_fprime(at, lambda parameters: posterior.cost(parameters)[0], 1e-7)
    assert posterior.cost(at)[1] == pytest.approx(numeric, abs=1e-4)


@pytest.mark.slow
def test_early_stopping_ends_the_training_on_noise():
    rng = np.random.default_rng(0)
    x, y = rng.random((60, 3)), rng.normal(size=60)
    settings = {"population": 4, "generations": 1, "weight_generations": 100, "polish": False}
    stopped, whole = (
        EvolvedNetRegressor(**settings, early_stopping=stops, random_state=0).fit(x, y)
        for stops in (True, False)
    )
    used = [one.fitted_model_.model.state["evaluations"] for one in (stopped, whole)]
    assert used[0] < 0.7 * used[1]


def test_training_by_msereg_keeps_the_weights_small():
    x = np.random.default_rng(0).uniform(-1, 1, (80, 1))
    one = np.arange(1)
    table = TrainingSet(x, np.sin(6 * x[:, 0]), one, one, one < 0)
    plain, regularised = (
        Perceptron.learn(Mlp(ratio=ratio), table, np.ones((1, 80), bool), np.random.default_rng(0))
        for ratio in (1, 0.5)
    )
    assert np.mean(regularised["weights"] ** 2) < np.mean(plain["weights"] ** 2) / 10
