"""The four evolutionary learners against the figures of their papers."""

import itertools
import time
from functools import partial
from pathlib import Path

import common

import numpy as np
from scipy.stats import wilcoxon
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold

import ledger
import suite
from evohedra.estimators import (
    EvolvedNetRegressor,
    EvolvedRnnRegressor,
    FuzzyRegressor,
    MlpGaRegressor,
)
from evohedra_worker.arrays import squared_distances
from evohedra_worker.models import screening
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.grnn import weighted_mean

# Each: the ranges, the formula, and the best mean test R² of the paper's three variants.
WIDE, NARROW = (1, 5), (1, 3)
FEYNMAN = {
    "I.6.2b": (
        [NARROW] * 3,
        lambda s, t, u: np.exp(-(((t - u) / s) ** 2) / 2) / (np.sqrt(2 * np.pi) * s),
        0.729,
    ),
    "I.8.14": ([WIDE] * 4, lambda a, b, c, d: np.hypot(b - a, d - c), 0.442),
    "I.12.1": ([WIDE] * 2, lambda mu, n: mu * n, 0.964),
    "I.12.2": ([WIDE] * 4, lambda p, q, e, r: p * q / (4 * np.pi * e * r**2), 0.849),
    "I.12.4": ([WIDE] * 3, lambda q, e, r: q / (4 * np.pi * e * r**2), 0.917),
    "I.14.3": ([WIDE] * 3, lambda m, g, z: m * g * z, 0.937),
    "I.14.4": ([WIDE] * 2, lambda k, x: k * x**2 / 2, 0.972),
    "I.15.3x": (
        [(5, 10), (1, 2), (3, 20), (1, 2)],
        lambda x, u, c, t: (x - u * t) / np.sqrt(1 - (u / c) ** 2),
        0.983,
    ),
    "I.15.10": ([WIDE, (1, 2), (3, 10)], lambda m, v, c: m * v / np.sqrt(1 - (v / c) ** 2), 0.961),
    "I.18.4": ([WIDE] * 4, lambda m, n, r, s: (m * r + n * s) / (m + n), 0.945),
    "I.24.6": ([NARROW] * 4, lambda m, w, v, x: m * (w**2 + v**2) * x**2 / 4, 0.888),
    "I.34.8": ([WIDE] * 4, lambda q, v, b, p: q * v * b / p, 0.859),
}
WITHOUT_POLISH = {"polish": False, "weight_generations": 40}
"""The paper has no polish. With it, any tree of some size fits these formulas almost perfectly."""
# The control rates as many trees as the evolution does, 12 + 5 * 11, and they are all random.
RANDOM_TREES = {"population": 67, "generations": 1}
VARIANTS = {
    "plain": partial(EvolvedNetRegressor, **WITHOUT_POLISH),
    "random trees": partial(EvolvedNetRegressor, **WITHOUT_POLISH, **RANDOM_TREES),
    "recurrent": partial(EvolvedRnnRegressor, **WITHOUT_POLISH),
    "no early stopping": partial(EvolvedRnnRegressor, **WITHOUT_POLISH, early_stopping=False),
}
COMPARISONS = [
    ("plain", "random trees"),
    ("plain", "recurrent"),
    ("recurrent", "no early stopping"),
]


def on_feynman(make, name, seed):
    ranges, formula, _ = FEYNMAN[name]
    x = np.random.default_rng([seed, len(name)]).uniform(*np.transpose(ranges), (1000, len(ranges)))
    y, started = formula(*x.T), time.process_time()
    model = make(random_state=seed).fit(x[:750], y[:750])
    used = float(model.fitted_model_.model.state.get("evaluations", 0))
    return {
        "r2": model.score(x[750:], y[750:]),
        "evaluations": used,
        "seconds": time.process_time() - started,
    }


def feynman(given):
    """Ten runs, as in the paper. The default, with its polish, is slower and has three."""
    scores = {}
    for variant, make in (VARIANTS | {"default": EvolvedNetRegressor}).items():
        for name in FEYNMAN:
            seeds = range(3 if variant == "default" else 10)
            measure = partial(on_feynman, make, name)
            runs = ledger.runs(f"feynman.{name}.{variant}", seeds, measure, 3600)
            scores.setdefault(variant, {})[name] = np.array([run["r2"] for run in runs])
        print(f"{variant}: {runs[0]['evaluations']:,.0f} evaluations, {runs[0]['seconds']:.0f} s")

    rows = [
        [name, paper, *(f"{one[name].mean():.4f}" for one in scores.values())]
        for name, (_, _, paper) in FEYNMAN.items()
    ]
    common.table(["problem", "paper", *scores], rows)
    for first, second in COMPARISONS:
        gaps = np.concatenate([scores[first][name] - r2 for name, r2 in scores[second].items()])
        chance = wilcoxon(gaps).pvalue if gaps.any() else 1
        print(
            f"{first} against {second}: ahead in {(gaps > 0).sum()} and behind in "
            f"{(gaps < 0).sum()} of {len(gaps)}, by {gaps.mean():.4f} on average, p = {chance:.3f}"
        )


def mlp_ga(given):
    rows = []
    for selection in ("tournament", "roulette"):
        make, x = partial(MlpGaRegressor, selection=selection), [[0, 0], [0, 1], [1, 0], [1, 1]]
        xor = [
            make(activation="step", layers=(3,), random_state=seed)
            .fit(x, [0, 1, 1, 0])
            .predict(x)
            .round()
            for seed in range(10)
        ]
        scores = [
            [on_feynman(make, name, seed)["r2"] for seed in range(5)]
            for name in ("I.12.1", "I.14.4")
        ]
        rows.append(
            [
                selection,
                f"{sum(list(p) == [0, 1, 1, 0] for p in xor)} of 10",
                *(f"{np.mean(s):.4f} ({min(s):.4f})" for s in scores),
            ]
        )
    common.table(["selection", "XOR with step neurons", "I.12.1: mean R² (worst)", "I.14.4"], rows)


def selected(x, y, seed, classes=False):
    rng, inputs = np.random.default_rng(seed), np.arange(x.shape[1])
    return (
        screening.Screen(TrainingSet(x, y, inputs, inputs, inputs < 0), classes, rng)
        .select(0.002, rng, 100)
        .columns
    )


def screen(given):
    exact, silent, seconds = 0, 0, []
    for seed in range(10):
        rng = np.random.default_rng([2, seed])
        x, (a, b, c, d) = rng.uniform(-1, 1, (520, 50)), (true := rng.choice(50, 4, replace=False))
        y = (
            x[:, a]
            + np.sin(2 * x[:, b])
            + x[:, c] * (0.5 + 1.5 * x[:, d])
            + rng.normal(0, 0.2, 520)
        )
        started = time.process_time()
        exact += selected(x, y, seed) == sorted(true)
        seconds.append(time.process_time() - started)
        silent += not selected(x, rng.normal(size=520), seed)
    print(
        f"Exactly the four: {exact} of 10, in at most {max(seconds):.1f} s. "
        f"Nothing in pure noise: {silent} of 10.\n"
    )


def sonar(given):
    cells = np.array(suite.table(given.data, "sonar")[1:])
    x, y = cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]
    right, kept = np.zeros(2), []
    for fold, (train, test) in enumerate(
        StratifiedKFold(10, shuffle=True, random_state=0).split(x, y)
    ):
        scaled = 2 * (x - x[train].min(0)) / np.ptp(x[train], axis=0) - 1
        kept.append(selected(x[train], y[train], fold, classes=True))
        for way, inputs in enumerate([scaled, scaled[:, kept[-1]]]):
            odds = weighted_mean(
                squared_distances(inputs[test], inputs[train]),
                np.eye(2)[y[train]],
                screening.SMOOTHING,
            )
            right[way] += (odds.argmax(1) == y[test]).sum()
    print(
        f"Sonar: {right[0] / len(y):.1%} with all 60, "
        f"{right[1] / len(y):.1%} with {np.mean([len(k) for k in kept]):.0f} selected in each "
        "fold.\n"
    )


def fuzzy(given):
    """The rules that are scored are those that `describe` prints."""
    cells = np.array(suite.table(given.data, "ele1")[1:], float)
    folds = cells[:, 3] == np.unique(cells[:, 3])[:, None]
    tables = {"ele1": [(cells[:, :2], cells[:, 2], test) for test in folds]}
    tables["Friedman 1"] = [
        (*make_friedman1(1500, noise=1, random_state=seed), np.arange(1500) >= 500)
        for seed in range(2)
    ]
    models = {
        "linear regression": lambda random_state: LinearRegression(),
        "`fuzzy` with `polish = false`": partial(FuzzyRegressor, polish=False),
        "`fuzzy`": FuzzyRegressor,
    }
    rows = []
    for (name, splits), (label, make) in itertools.product(tables.items(), models.items()):
        scores = []
        for seed, (x, y, test) in itertools.product(range(3), splits):
            started = time.process_time()
            model = make(random_state=seed).fit(x[~test], y[~test])
            seconds = time.process_time() - started
            lines = model.describe() if hasattr(model, "describe") else []
            error = np.mean((model.predict(x[test]) - y[test]) ** 2)
            rules = sum(line.startswith("IF") for line in lines)
            scores.append([error, 1 - error / y[test].var(), rules, seconds])
        error, r2, rules, seconds = np.mean(scores, 0)
        rows.append([name, label, f"{error:,.2f}", f"{r2:.2f}", f"{rules:.0f}", f"{seconds:.1f}"])
    common.table(["table", "model", "test MSE", "R²", "rules", "seconds"], rows)


def drawing(given):
    x = np.random.default_rng(0).uniform(1, 5, (300, 2))
    models = (
        EvolvedRnnRegressor(max_neurons=6, generations=2, random_state=seed) for seed in range(99)
    )
    model = next(
        m for m in models if m.fit(x, x.prod(1)).fitted_model_.model.network(0).loops.any()
    )
    common.PICTURES.mkdir(exist_ok=True)
    Path(common.PICTURES, "network.svg").write_text(model.drawing())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mlp_ga, screen, sonar, fuzzy, feynman, drawing)}
    given = common.options(__doc__, parts, data=None)
    for name in given.parts:
        parts[name](given)
