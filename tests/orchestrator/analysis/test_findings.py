"""What the analyses say can be checked against the results: rules, screening and progress."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from evohedra import Campaign, Problem
from evohedra.analysis import explaining
from evohedra.drafts.datasets import Dataset
from evohedra.estimators import FuzzyRegressor
from evohedra.report import progress
from evohedra_schemas.findings import Effect, Explanation, Outlook, Screening
from evohedra_worker.models.fuzzy.reading import ReadableRule, Statement, chance_of_overlap
from helpers import EXAMPLES, category, drive, number, spec, start

PRINTED_RULE = re.compile(
    r"IF (.+) THEN (.+)  \[coverage (\d+) of (\d+), confidence (\d+) of (\d+), weight"
)


def meets(row, statement):
    """Reads a condition or a conclusion as a person would."""
    name, words = statement.split(" is ")
    value = row[name]
    if ends := re.fullmatch(r".* \((\S+) to (\S+)\)", words):
        return value is not None and float(ends[1]) <= value <= float(ends[2])
    if words in ("absent", "present"):
        return bool(value) == (words == "present")
    return (value == words.removeprefix("not ")) != words.startswith("not ")


def recount(lines, rows):
    """Checks every count of every printed rule, and returns the rows that some rule covers."""
    covered = set()
    assert lines
    for line in lines:
        conditions, conclusion, *counts = PRINTED_RULE.match(line).groups()
        inside = [
            index
            for index, row in enumerate(rows)
            if all(meets(row, condition) for condition in conditions.split(" AND "))
        ]
        confirmed = sum(meets(rows[index], conclusion) for index in inside)
        assert list(map(int, counts)) == [len(inside), len(rows), confirmed, len(inside)], line
        covered.update(inside)
    return covered


@pytest.fixture(scope="module")
def hcn(tmp_path_factory):
    """The example as it is, but for the networks, which would load torch."""
    text = (EXAMPLES / "hcn.toml").read_text() + 'models.candidates = ["gp"]\n'
    folder = tmp_path_factory.mktemp("hcn")
    (folder / "hcn.toml").write_text(text)
    with Campaign.create(Problem.from_file(folder / "hcn.toml"), folder / "hcn.db") as campaign:
        drive(campaign, runpy.run_path(EXAMPLES / "simulator.py")["measure"])
        yield campaign


@pytest.mark.slow
def test_screening_keeps_the_support_of_the_hcn_example(hcn):
    found = hcn.screen()
    assert {"support", "temperature", "Pt", "Re"} <= set(found.selected)
    in_tiers = [name for tier in found.tiers if tier.penalty >= 0.002 for name in tier.variables]
    assert set(found.selected) == set(in_tiers)


def test_a_clear_effect_that_screening_does_not_keep_is_named():
    def effect(variable, size, margin):
        return Effect(variable=variable, change="", size=size, margin=margin, counts=(9, 9))

    effects = effect("Pt", 9, 1), effect("Ni", -9, 1), effect("Co", 1, 9), effect("t", 9, None)
    screening = Screening(target="y", selected=("Pt",), tiers=(), error=0, baseline=1, rows=18)
    found = Explanation(objective="y", r2=1, effects=effects, screening=screening, rules=None)
    assert found.passed_over == ["Ni"]


@pytest.mark.slow
def test_a_campaigns_rules_can_be_recounted(hcn):
    results = hcn.repository.results()
    book = hcn.rules(points=[result.point for result in results])
    covered = recount([str(rule) for rule in book.rules], [r.point | r.values for r in results])
    assert len(covered) == book.rows - book.uncovered
    assert covered == {row for row, answer in enumerate(book.answers) if answer is not None}


@pytest.mark.parametrize(
    ("condition", "conclusion", "is_shown"),
    [
        ((0, 9), (0, 12), True),
        ((0, 9), (0, 39), False),
        ((0, 9), (0, 37), False),
        ((5, 5), (20, 30), False),
        ((5, 5), (5, 5), False),
        ((0, 9), (0, 2), False),
    ],
)
def test_a_rule_says_something_if_it_mostly_holds_and_not_by_chance(
    condition, conclusion, is_shown
):
    rule = ReadableRule([Statement("x", 0, *condition)], Statement("y", 1, *conclusion), 1)
    assert rule.is_informative(np.c_[np.arange(40.0), np.arange(40.0)]) == is_shown


def test_the_chance_of_an_overlap_is_the_hypergeometric_tail():
    rng = np.random.default_rng(0)
    for rows in (1, 7, 40, 20_000):
        for drawn, marked in rng.integers(rows + 1, size=(20, 2)).tolist():
            shared = int(rng.hypergeometric(marked, rows - marked, drawn))
            expected = hypergeom.sf(shared - 1, rows, marked, drawn)
            assert chance_of_overlap(shared, drawn, marked, rows) == pytest.approx(expected)


@pytest.mark.slow
def test_only_rules_that_say_something_are_shown(hcn):
    rng = np.random.default_rng(0)
    points = [{"a": a, "b": b} for a, b in rng.random((24, 2)).tolist()]
    values = [80 * point["a"] ** 4 + rng.exponential(10) for point in points]
    data = Dataset(Problem.model_validate(spec()), "y", points, values)
    book = explaining.rules(explaining.of_table(data), hcn.runner)
    assert book.rules
    for rule in book.rules:
        assert rule.confirmed >= max(2, rule.covered / 2)
        assert not all(meets({"y": value}, rule.text.split(" THEN ")[1]) for value in values)


def test_rules_are_counted_on_all_rows_and_not_where_a_variable_is_missing(hcn):
    variables = [
        category("gas", ["air", "argon"]),
        number("flow", 1e-6, 1e-2, log=True, when={"gas": ["air"]}),
    ]
    flows = (10 ** np.random.default_rng(0).uniform(-6, -2, 500)).tolist()
    points = [{"gas": "air", "flow": flow} for flow in flows] + [
        {"gas": "argon", "flow": None}
    ] * 200
    values = [*np.log10(flows).tolist(), *[-4.0] * 200]
    data = Dataset(Problem.model_validate(spec(variables)), "y", points, values)
    book = explaining.rules(explaining.of_table(data), hcn.runner)
    rows = [point | {"y": value} for point, value in zip(points, values, strict=True)]
    assert len(recount([str(rule) for rule in book.rules], rows)) == 700 - book.uncovered
    assert "learned from 600" in book.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(("offset", "step"), [(0, 0.1), (-3, 1), (1e6, 0.001), (0, 1e-9)])
def test_the_estimators_rules_can_be_recounted_in_any_units(offset, step):
    steps = np.random.default_rng(0).integers(0, 11, (60, 2))
    # As a person would type them, and not as 0.30000000000000004.
    table = pd.DataFrame(offset + step * np.c_[steps, steps.sum(1)], columns=["a", "b", "y"])
    table = table.map(lambda value: float(f"{value:.12g}"))
    model = FuzzyRegressor(solutions=1, tuning_generations=2)
    lines = model.fit(table[["a", "b"]], table["y"]).describe()
    recount([line for line in lines if line.startswith("IF")], table.to_dict("records"))


@pytest.mark.parametrize(
    ("gain", "noise", "chance", "start", "end"),
    [
        (0.07, 0.43, None, "Hardly. ", "within the noise of ± 0.43."),
        (0.07, 0.43, 0.8, "Yes, the next batch is likely", "within the noise of ± 0.43."),
        (0.07, 0.001, None, "Yes. ", "over the last 16 evaluations."),
        (0.07, None, None, "Perhaps. ", "the noise is not known yet."),
        (3, None, None, "Yes. ", "over the last 16 evaluations."),
        (3, 0.43, 0.04, "Hardly: the next batch is unlikely", "over the last 16 evaluations."),
        (0.001, 0.0001, None, "Hardly. ", "which is very little."),
        (0, 0.43, None, "Not lately. ", "brought nothing better."),
    ],
)
def test_progress_is_set_against_the_noise_and_what_is_expected(gain, noise, chance, start, end):
    values = np.tile([9.6, 10.0], 12)
    values[-1] += gain
    best = np.maximum.accumulate(values)
    gains = {"noticeable": 0.01, "expected": 0.1, "at_best": 0.3}
    outlook = chance and Outlook(objective="y", batch=8, chance=chance, **gains)
    verdict = progress._answer(*progress._history(best, values, [8, 16, 24], noise), outlook)
    assert verdict.startswith(start)
    assert verdict.endswith(end)


@pytest.mark.slow
def test_a_lucky_draw_on_a_plateau_is_no_progress():
    noise = np.random.default_rng(0)

    def measure(point):
        return -4 * (point["a"] - 0.4) ** 2 + noise.normal(0, 0.22)

    with start(spec([number("a")], batch=12)) as campaign:
        drive(campaign, measure, 4)
        lucky = campaign.best().values["y"] + 0.07
        campaign.tell({campaign.ask()[0].id: lucky})
        campaign.report("report.html")
    page = Path("report.html").read_text("utf-8")
    assert re.search(r"(Hardly|Perhaps).* The best improved .* within the noise", page)


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_the_model_expects_a_gain_where_a_trend_goes_on(goal):
    with start(spec([number(name) for name in "abcd"], goal=goal, batch=24)) as campaign:
        drive(campaign, lambda point: sum(point.values()), 1)
        (outlook,) = campaign.outlook()
        left = abs(campaign.best().values["y"] - (4 if goal == "maximize" else 0))
    assert outlook.expected == pytest.approx(left, rel=0.4)


def test_a_result_with_a_known_error_has_an_estimate_and_random_numbers_have_a_warning():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((24, 3)), columns=["a", "b", "y"])
    with start() as campaign:
        campaign.import_results(table)
        assert not campaign.best().estimate
        assert "no better than" in campaign.best_predicted().warning
    with start() as campaign:
        campaign.import_results(table.assign(y=10 * table["a"], **{"y sd": 0.1}))
        assert campaign.best().estimate["y"].mean == pytest.approx(10 * table["a"].max(), abs=0.3)
        assert campaign.best_predicted().warning is None
