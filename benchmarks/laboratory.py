"""Recipes that cannot be made, and two objectives at once."""

import importlib.util
import tempfile
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger
import peers
import suite
from evohedra import Campaign, Outcome, Problem

METALS = ["a", "b", "c", "d", "e"]


def with_failures(learn, seed):
    """A hill in four dimensions. A random half-space holding a third of the box cannot be made."""
    rng, height = np.random.default_rng([41, seed]), suite.hill(seed, 4)
    normal = rng.normal(size=4)
    edge = np.quantile(rng.random((20_000, 4)) @ normal, 2 / 3)
    case = suite.Case(*suite.box(4, 0, 1, height), 8, 96, 100)
    failure = {"unmakeable": True} if learn else {"error": "ignored"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(
            Problem.model_validate(case.problem(seed)), Path(folder, "x.db")
        ) as campaign,
    ):
        while jobs := campaign.ask():
            points = [job.point for job in jobs]
            bad = suite.matrix(points, ["x1", "x2", "x3", "x4"]) @ normal > edge
            campaign.tell(
                [
                    Outcome(id=job.id, **failure if no else {"values": {"y": y}})
                    for job, no, y in zip(jobs, bad, case.truth(points), strict=True)
                ]
            )
        status = campaign.status()
    return {"failed": status.failed + status.unmakeable, "best": status.best.values["y"]}


def failures(given):
    rows = []
    for name, learn in (("failures ignored", False), ("told as unmakeable", True)):
        runs = ledger.runs(
            f"failures.{learn}", range(given.runs), partial(with_failures, learn), 36_000
        )
        rows.append(
            [name, *(mean_of(runs, key, 1 if key == "failed" else 2) for key in ("failed", "best"))]
        )
    common.table(["", "failed jobs of 96", "best value"], rows)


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


def fronts(given):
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
            rows[-1].append(mean_of(runs, "volume", 4) if runs else "")
    common.table(["problem", *ways], rows)


def mean_of(runs, key, digits):
    values = [run[key] for run in runs]
    return (
        f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.{digits}f}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (failures, fronts)}
    given = common.options(__doc__, parts, runs=30)
    for name in given.parts:
        parts[name](given)
