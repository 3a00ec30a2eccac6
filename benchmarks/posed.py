"""Problems as laboratories pose them: samples that are tested several times, a value to match, a
published sheet, and a batch with every rule at once.
"""

import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import common

import numpy as np
import pandas

import ledger
import suite
from catalysts import Catalyst
from evohedra import Campaign, Outcome

SAMPLES = 8
CONDITIONS = 4
MAX_ROUNDS = 30
METALS = "Ba Ca Ce Co Cu Eu Fe Hf K La Li Mg Mn Mo Na Nd Ni Pd Sr Tb Ti V W Y Zn Zr".split()  # noqa: SIM905
SUPPORTS = "Al2O3 BEA BN CeO2 MgO Nb2O5 SiC SiCnf SiO2 TiO2 ZSM-5 ZrO2".split()  # noqa: SIM905


def number(name, low, high, **rules):
    return {"name": name, "type": "continuous", "bounds": [low, high], **rules}


def category(name, values):
    return {"name": name, "type": "categorical", "values": values}


def campaign_of(folder, **problem):
    return Campaign.create({"name": "benchmark", **problem}, Path(folder, "run.db"))


def tested_catalyst(seed):
    """Each catalyst has its own best temperature and flow, and loses activity away from them."""
    catalyst = Catalyst(seed, 8, 3)
    rng = np.random.default_rng([15, seed])
    best_of_metal = rng.uniform(0, 1, (len(catalyst.metals), 2))

    def truth(points):
        amounts = suite.matrix(points, catalyst.metals)
        supports = np.array([catalyst.supports.index(point["support"]) for point in points])
        distance = suite.matrix(points, ["temperature", "flow"]) - amounts @ best_of_metal
        activity = (catalyst.score(supports, amounts) + 100).clip(min=0) / 2
        return activity * np.exp(-np.square(distance / 0.4).sum(1))

    variables = [
        suite.mixture(catalyst.metals, active=[1, 6], min_amount=0.02),
        category("support", catalyst.supports),
        number("temperature", 0, 1),
        number("flow", 0, 1),
    ]
    return variables, truth


def samples_to_target(way, seed):
    """Eight samples a round, until a true value reaches 90 % of the best. The noise is 2 %."""
    variables, truth = tested_catalyst(seed)
    rng = np.random.default_rng([7, seed])
    rule = {"type": "distinct", "of": ["mix", "support"], "max": SAMPLES}
    is_chosen = way == "chosen"
    with (
        tempfile.TemporaryDirectory() as folder,
        campaign_of(
            folder,
            objectives=[{"name": "y", "goal": "maximize"}],
            variables=variables,
            constraints=[rule] * is_chosen,
            search={"batch": SAMPLES * (CONDITIONS if is_chosen else 1), "seed": seed},
        ) as campaign,
    ):
        for rounds in range(1, MAX_ROUNDS + 1):
            jobs = campaign.ask()
            points = [job.point for job in jobs]
            if way == "random":
                draws = rng.random((CONDITIONS * len(jobs), 2)).tolist()
                pairs = zip(points * CONDITIONS, draws, strict=True)
                points = [one | {"temperature": t, "flow": f} for one, (t, f) in pairs]
            true = truth(points)
            if true.max() >= 90:
                return {"samples": SAMPLES * rounds, "hit": True}
            told = (true + 2 * rng.normal(size=len(true))).tolist()
            campaign.tell(
                Outcome(id=job.id, values={"y": y}, point=point)
                for job, point, y in zip(jobs, points, told, strict=False)
            )
            if way == "random":
                campaign.import_results(pandas.DataFrame(points).assign(y=told)[len(jobs) :])
    return {"samples": SAMPLES * (MAX_ROUNDS + 1), "hit": False}


def samples(given):
    rows = []
    for way in ("chosen", "one", "random"):
        runs = ledger.runs(
            f"samples.{way}", seeds(given), lambda seed, way=way: samples_to_target(way, seed), 36e3
        )
        rows.append([way, common.mean_of(runs, "samples", 0), sum(not r["hit"] for r in runs)])
    common.table(["conditions", "samples", "misses"], rows)


def viscosity(points):
    """Arrhenius's rule for a blend, with one interaction and a temperature."""
    x = suite.matrix(points, ["a", "b", "c", "d", "temperature"])
    return np.exp(x[:, :4] @ [7.5, 6, 3, 1] + 3 * x[:, 0] * x[:, 2] - 1.5 * x[:, 4])


def friedman(x):
    return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]


def matches(seed):
    """Each problem's variables, its truth, the value, and how close a result must come."""
    hartmann = suite.CASES["hartmann-6"](None, seed)
    return {
        "viscosity": ([suite.mixture("abcd"), number("temperature", 0, 1)], viscosity, 250, 1),
        "friedman": (*suite.box(5, 0, 1, friedman), 18, 0.02),
        "hartmann": (hartmann.variables, hartmann.truth, 1.5, 0.005),
    }


def evaluations_to_match(name, is_black_box, seed, budget=120):
    variables, truth, value, tolerance = matches(seed)[name]
    goal = {"goal": "minimize"} if is_black_box else {"goal": "match", "value": value}
    with (
        tempfile.TemporaryDirectory() as folder,
        campaign_of(
            folder,
            objectives=[{"name": "y", **goal}],
            variables=variables,
            search={"batch": 4, "seed": seed},
        ) as campaign,
    ):
        for spent in range(4, budget + 1, 4):
            jobs = campaign.ask()
            true = truth([job.point for job in jobs])
            if (distance := abs(true - value)).min() <= tolerance:
                return {"evaluations": spent, "hit": True}
            told = distance if is_black_box else true
            campaign.tell({job.id: y for job, y in zip(jobs, told.tolist(), strict=True)})
    return {"evaluations": budget + 4, "hit": False}


def match(given):
    def cell(name, is_black_box):
        runs = ledger.runs(
            f"match-{name}.{'distance' if is_black_box else 'match'}",
            seeds(given),
            lambda seed: evaluations_to_match(name, is_black_box, seed),
            36e3,
        )
        misses = sum(not run["hit"] for run in runs)
        return f"{common.mean_of(runs, 'evaluations', 0)} ({misses}/{len(runs)})"

    rows = [[name, cell(name, False), cell(name, True)] for name in matches(0)]
    common.table(["problem", "match", "least distance"], rows)


def methane_problem():
    metals = {"total": 100, "step": 1, "active": [1, 3], "min_amount": 10}
    return {
        "objectives": [{"name": "C2y", "goal": "maximize", "range": [0, 100]}],
        "variables": [
            suite.mixture(METALS, **metals, descriptors="elements", slots=["M1", "M2", "M3"]),
            category("Support", SUPPORTS),
            number("Temp", 700, 900, step=25),
            {"name": "Total_flow", "type": "discrete", "values": [10, 15, 20]},
            {"name": "CH4/O2", "type": "discrete", "values": [2, 3, 4, 6]},
            number("Ar_flow", 1.5, 14, step=0.1),
        ],
        "constraints": [
            {"type": "formula", "formula": "Ar_flow / Total_flow", "min": 0.15, "max": 0.7},
            {"type": "distinct", "of": ["mix", "Support"], "max": 20},
        ],
        "search": {"batch": 80},
    }


def methane(given):
    """The whole sheet as it is, and a plate from it and from 300 of its rows."""
    lines = Path(given.sheet).read_text(encoding="utf-8-sig").splitlines()
    chosen = np.random.default_rng(given.first_seed).choice(lines[1:], 300, replace=False)
    rows = []
    for text in (lines, [lines[0], *chosen]):
        with (
            tempfile.TemporaryDirectory() as folder,
            campaign_of(folder, **methane_problem()) as campaign,
        ):
            sheet, plate = Path(folder, "sheet.csv"), Path(folder, "plate.csv")
            sheet.write_text("\n".join(text), encoding="utf-8")
            started = time.perf_counter()
            receipt = campaign.import_results(sheet)
            imported = time.perf_counter()
            campaign.write_plate(plate)
            seconds = [f"{imported - started:.1f}", f"{time.perf_counter() - imported:.1f}"]
            with plate.open() as file:
                tests = Counter(tuple(row[1:8]) for row in list(csv.reader(file))[1:])
            name = campaign.best().meta["Name"]
            rows.append([len(receipt.measured), name, len(tests), set(tests.values()), *seconds])
    header = ["rows", "best", "catalysts", "tests of each", "import, s", "plate, s"]
    common.table(header, rows)


def everything(given):
    """Seconds for a batch of 80, with every kind of rule, result and objective."""
    aims = {"one goal": {"min": 8}, "two goals": {"goal": "maximize"}}
    rows = [[name, *batch_seconds(given.first_seed, aim)] for name, aim in aims.items()]
    common.table(["results before the batch", *range(0, 400, 80)], rows)


def batch_seconds(seed, aim):
    catalyst = Catalyst(seed, 30, 5)
    first, *others = catalyst.metals
    alkali = ["Li", "Na", "K", "Cs"]
    cost = " + ".join(f"{1 + n % 7} * {metal}" for n, metal in enumerate(others))
    problem = {
        "objectives": [
            {"name": "yield"},
            {"name": "per euro", "formula": "yield / cost", **aim},
            {"name": "area", "goal": "match", "value": 120},
            {"name": "coke", "max": 2},
            {"name": "pH"},
        ],
        "variables": [
            suite.mixture(catalyst.metals, active=[1, 4], step=0.01, slots=list("ABCD")),
            suite.mixture(alkali, name="alkali", total=first, step=0.01, active=[1, 2]),
            category("support", catalyst.supports),
            number("temperature", 700, 900, step=5),
            number("flow", 5, 50),
            number("pressure", 1, 10),
        ],
        "derived": [{"name": "cost", "formula": f"1 + {cost} + 9 * Cs"}],
        "constraints": [
            {"type": "formula", "formula": "flow * sqrt(cost) * temperature", "max": 50_000},
            {"type": "distinct", "of": ["mix", "alkali", "support"], "max": 20},
            {"type": "distinct", "of": ["temperature"], "max": 4},
            {"type": "stock", "formula": f"{others[0]} + Cs", "max": 12},
        ],
        "search": {"batch": 80, "budget": 640, "seed": seed},
    }

    def outcome(job):
        point = job.point
        support = np.array([catalyst.supports.index(point["support"])])
        score = catalyst.score(support, suite.matrix([point], catalyst.metals))[0] + 100
        coke = 4 * point[first] + (point["temperature"] - 700) / 80
        values = {
            "yield": score * np.exp(-(((point["temperature"] - 810) / 90) ** 2)) / 3,
            "area": 200 - 3 * point["flow"] + 20 * support[0],
            "coke": "<0.5" if coke < 0.5 else coke,
            "pH": 7,
        }
        return Outcome(id=job.id, values=values, std={"yield": 0.5}, meta={"operator": "robot"})

    seconds = []
    with tempfile.TemporaryDirectory() as folder, campaign_of(folder, **problem) as campaign:
        for batch in range(5):
            started = time.perf_counter()
            jobs = campaign.ask(fix={"pressure": 2 + batch})
            seconds.append(f"{time.perf_counter() - started:.1f}")
            assert len(jobs) == 80
            campaign.tell(map(outcome, jobs))
    return seconds


def seeds(given):
    return range(given.first_seed, given.first_seed + given.runs)


def main():
    parts = {part.__name__: part for part in (samples, match, everything, methane)}
    given = common.options(__doc__, parts, runs=20, first_seed=0, sheet=None)
    for name in given.parts:
        parts[name](given)


if __name__ == "__main__":
    main()
