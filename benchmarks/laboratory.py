"""Two objectives at once."""

import importlib.util
import tempfile
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger
import peers
import suite
from evohedra import Campaign, Problem

METALS = ["a", "b", "c", "d", "e"]


def two_hills(seed):
    first, second = suite.hill(seed, 4), suite.hill(seed + 500, 4)
    return suite.Case(*suite.box(4, 0, 1, lambda x: np.c_[first(x), second(x)] / 100), 8, 64, 0)


def zdt1(seed):
    def both(x):
        g = 1 + 9 * x[:, 1:].mean(1)
        return np.c_[1.1 - x[:, 0], (3 - g * (1 - np.sqrt(x[:, 0] / g))) / 3]

    return suite.Case(*suite.box(5, 0, 1, both), 8, 64, 0)


def blend(seed):
    rng = np.random.default_rng([43, seed])
    tops = np.sqrt(rng.dirichlet(np.ones(5), 2))
    return suite.Case(
        [suite.mixture(METALS)],
        lambda p: np.exp(-3 * ((np.sqrt(suite.matrix(p, METALS))[:, None] - tops) ** 2).sum(2)),
        8,
        64,
        0,
    )


def hypervolume(values):
    """The area that the points cover, measured from (0, 0)."""
    x, y = values[np.argsort(-values[:, 0])].clip(min=0).T
    return float(x @ np.diff(np.maximum.accumulate(y), prepend=0))


def ours(case, seed):
    data = case.problem(seed) | {
        "objectives": [{"name": name, "goal": "maximize"} for name in "uv"]
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(Problem.model_validate(data), Path(folder, "x.db")) as campaign,
    ):
        campaign.run(lambda point: dict(zip("uv", case.truth([point])[0], strict=True)))
        return np.array([list(result.values.values()) for result in campaign.front()])


def optuna(sampler, case, seed):
    study, seen = peers.Optuna(sampler, case, seed, objectives=2), []
    for _ in range(case.budget // case.batch):
        seen.append(case.truth(points := study.ask(case.batch)))
        study.tell(points, seen[-1])
    return np.vstack(seen)


def fronts():
    ways = {
        "evohedra": ours,
        "optuna-gp": partial(optuna, "gp"),
        "optuna-nsga": partial(optuna, "nsga"),
    }
    rows = []
    for make in (two_hills, zdt1, blend):
        rows.append([make.__name__])
        for name, way in ways.items():
            cap = 36_000 if way is ours or importlib.util.find_spec("optuna") else 0
            runs = ledger.runs(
                f"fronts.{make.__name__}.{name}",
                range(10),
                lambda seed, way=way, make=make: {"volume": hypervolume(way(make(seed), seed))},
                cap,
            )
            rows[-1].append(common.mean_of(runs, "volume", 4) if runs else "")
    common.table(["problem", *ways], rows)


if __name__ == "__main__":
    common.options(__doc__)
    fronts()
