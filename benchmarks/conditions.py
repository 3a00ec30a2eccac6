"""Conditions that hold: across substrates, across plates, and within tolerances."""

import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import common

import numpy as np
import pandas

import ledger
import tables
from evohedra import Campaign, ConflictError

SUBSTRATES = {
    "amidation": ["amine"],
    "deoxyfluorination": ["alcohol"],
    "nanomole_coupling": ["electrophile", "nucleophile"],
    "suzuki": ["electrophile", "nucleophile"],
    "direct_arylation": ["solvent"],
}
"""The last has no substrates, and its solvent stands in. Nothing was tuned on it."""
NAMES = ["a", "b", "c", "d", "e", "f"]
WINDOWS = ("60 experiments", "its edges")


@contextmanager
def started(problem):
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problem, Path(folder, "run.db")) as campaign,
    ):
        yield campaign


def unit_problem(size, objectives, each=None, **search):
    variables = [
        {"name": name, "type": "continuous", "bounds": [0, 1], **(each or {})}
        for name in NAMES[:size]
    ]
    return {"name": "run", "variables": variables, "objectives": objectives, "search": search}


def as_array(points):
    return np.array([[point[name] for name in NAMES if name in point] for point in points])


def runs_of(given, label, measure):
    seeds = range(given.first_seed, given.first_seed + given.runs)
    return ledger.runs(f"conditions.{label}", seeds, measure, 36_000)


def regret(data, table, seed):
    """After 8 batches of 12: 0 for the best conditions, and 1 for ones as good as random ones."""
    case = tables.case(table, data, seed)
    for variable in case.variables:
        variable.update({"role": "context"} if variable["name"] in SUBSTRATES[table] else {})
    rows = pandas.DataFrame(case.allowed_points)
    conditions = [name for name in rows if name not in SUBSTRATES[table]]
    means = rows.assign(y=case.truth(case.allowed_points)).groupby(conditions)["y"].mean()
    with started(replace(case, batch=12, budget=96).problem(seed)) as campaign:
        began = time.perf_counter()
        while jobs := campaign.ask():
            values = case.truth([job.point for job in jobs])
            campaign.tell({job.id: value for job, value in zip(jobs, values, strict=True)})
        seconds = (time.perf_counter() - began) / 8
        best = campaign.best_predicted().point
    found = means[tuple(best[name] for name in conditions)]
    return {"regret": (means.max() - found) / (means.max() - means.mean()), "seconds": seconds}


def contexts(given):
    names = given.tables.split(",") if given.tables else SUBSTRATES
    found = {name: runs_of(given, name, partial(regret, given.data, name)) for name in names}
    rows = [
        [name, common.mean_of(runs, "regret", 3), f"{np.mean([r['seconds'] for r in runs]):.2f}"]
        for name, runs in found.items()
    ]
    common.table(["table", "regret after 96", "seconds a batch"], rows)


def hill(seed, size):
    top = np.random.default_rng([1, seed]).uniform(0.2, 0.8, size)
    return lambda x: 100 * np.exp(-4 * ((x - top) ** 2).sum(-1))


def experiments_on_plates(effect, controls, seed):
    """Until the recommended recipe truly gives 98 of 100. Controls count, and a miss is 216."""
    truth, rng = hill(seed, 6), np.random.default_rng([2, seed])
    signal = truth(np.random.default_rng(0).random((2000, 6))).std()
    problem = unit_problem(6, [{"name": "y", "goal": "maximize"}], batch=24, budget=192, seed=seed)
    standard = {"name": "standard", "recipe": dict.fromkeys(NAMES, 0.5), "count": controls}
    with started(problem | {"controls": [standard] * bool(controls)}) as campaign:
        while jobs := campaign.ask():
            shift = rng.normal()
            values = truth(as_array(job.point for job in jobs))
            values = {"none": values, "offsets": values + signal * shift}.get(
                effect, values * np.exp(0.25 * shift)
            )
            values += 3 * rng.normal(size=len(jobs))
            campaign.tell({job.id: value for job, value in zip(jobs, values, strict=True)})
            status = campaign.status()
            has_found = any("between plates" in note for note in status.notes)
            if truth(as_array([campaign.best_predicted().point]))[0] >= 98:
                return {"experiments": status.evaluated, "found": has_found}
    return {"experiments": 216, "found": has_found}


def plates(given):
    rows = []
    for effect, controls in [
        ("none", 0),
        ("none", 2),
        ("offsets", 2),
        ("factors", 2),
        ("offsets", 0),
    ]:
        runs = runs_of(
            given, f"{effect}.{controls}", partial(experiments_on_plates, effect, controls)
        )
        share = f"{100 * np.mean([run['found'] for run in runs]):.0f} %"
        rows.append([effect, controls, common.mean_of(runs, "experiments", 1), share])
    common.table(
        ["plates differ by", "controls", "experiments", "runs that saw a difference"], rows
    )


def recommends_plateau(tolerance, seed):
    """A needle of 100 is known from 16 earlier results, and the plateau gives 90."""
    rng = np.random.default_rng([3, seed])
    plateau = rng.uniform(0.25, 0.4, 2)
    needle = 1 - rng.uniform(0.15, 0.3, 2)

    def truth(x):
        flat = 90 * np.exp(-((((x - plateau) / 0.22) ** 2).sum(-1) ** 2))
        return np.maximum(flat, 100 * np.exp(-(((x - needle) / 0.05) ** 2).sum(-1)))

    goal = [{"name": "y", "goal": "maximize"}]
    problem = unit_problem(2, goal, {"tolerance": tolerance}, batch=8, budget=48, seed=seed)
    with started(problem) as campaign:
        known = np.vstack([needle, needle + rng.normal(0, 0.03, (15, 2))]).clip(0, 1)
        campaign.import_results(pandas.DataFrame(known, columns=["a", "b"]).assign(y=truth(known)))
        while jobs := campaign.ask():
            values = truth(as_array(job.point for job in jobs)) + rng.normal(size=len(jobs))
            campaign.tell({job.id: value for job, value in zip(jobs, values, strict=True)})
        (best,) = as_array([campaign.best_predicted().point])
    return {"plateau": bool(np.linalg.norm(best - plateau) < 0.15)}


def tolerances(given):
    rows = []
    for tolerance in (None, 0.08):
        runs = runs_of(given, f"needle.{tolerance}", partial(recommends_plateau, tolerance))
        rows.append(
            [tolerance or "none", f"{100 * np.mean([run['plateau'] for run in runs]):.0f} %"]
        )
    common.table(["tolerance", "runs that recommend the plateau"], rows)


def largest_box(is_good, size):
    """The volume of the largest box of good points, by a random search on a fine sample of it."""
    rng = np.random.default_rng(0)
    probes = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * size), -1).reshape(-1, size)
    points = rng.random((5000, size))
    best = np.repeat([points[is_good(points)].mean(0)], 2, axis=0) + np.array([[-1e-3], [1e-3]])
    for step in np.geomspace(0.1, 0.002, 150):
        boxes = np.sort(best + step * rng.normal(size=(60, 2, size)), axis=1).clip(0, 1)
        boxes = boxes[is_good(boxes[:, :1] + probes * np.diff(boxes, axis=1)).all(1)]
        best = max([best, *boxes], key=lambda box: np.prod(box[1] - box[0]))
    return np.prod(best[1] - best[0])


def window_quality(size, seed):
    rng, height = np.random.default_rng([4, seed]), hill(seed, size)
    slopes = rng.uniform(0, 1, size)
    slopes /= slopes.sum()
    top = np.random.default_rng([1, seed]).uniform(0.2, 0.8, size)

    def impurity(x):
        return 2 * np.exp(2 * (x - top - 0.08) @ slopes)

    def is_good(x):
        return (height(x) >= 55) & (impurity(x) <= 2)

    objectives = [{"name": "y", "goal": "maximize", "min": 55}, {"name": "impurity", "max": 2}]

    def run(jobs):
        x = as_array(job.point for job in jobs)
        noise = rng.normal(size=(2, len(x)))
        told = {"y": height(x) + 2 * noise[0], "impurity": impurity(x) + 0.03 * noise[1]}
        campaign.tell(pandas.DataFrame({"id": [job.id for job in jobs], **told}))

    found, largest = {}, largest_box(is_good, size)
    with started(unit_problem(size, objectives, batch=12, budget=60, seed=seed)) as campaign:
        while jobs := campaign.ask():
            run(jobs)
        for when in WINDOWS:
            try:
                window = campaign.window()
            except ConflictError:
                found |= {f"good {when}": 1, f"volume {when}": 0}
                continue
            low, high = np.transpose(list(window.ranges.values()))
            found[f"good {when}"] = is_good(rng.uniform(low, high, (5000, size))).mean()
            found[f"volume {when}"] = np.prod(high - low) / largest
            run(campaign.add(window.edges))
    return found


def windows(given):
    rows = []
    for size in (2, 3, 4):
        runs = runs_of(given, f"window.{size}", partial(window_quality, size))
        for when in WINDOWS:
            good, least = f"good {when}", min(run[f"good {when}"] for run in runs)
            means = common.mean_of(runs, good, 3), common.mean_of(runs, f"volume {when}", 2)
            rows.append([size, when, means[0], f"{least:.3f}", means[1]])
    header = ["variables", "after", "share that is good", "at least", "share of the largest"]
    common.table(header, rows)


def batch_with_everything(seed):
    """Eight substrates, tolerances, humidity, a grade, controls, and 21 plates that differ."""
    rng, truth = np.random.default_rng([5, seed]), hill(seed, 4)
    levels = ["clear", "hazy", "solid"]
    objectives = [
        {"name": "y", "goal": "maximize"},
        {"name": "look", "levels": levels, "max": "hazy"},
    ]
    problem = unit_problem(4, objectives, {"tolerance": 0.03}, batch=24, seed=seed)
    problem["variables"] += [
        {"name": "amine", "type": "categorical", "values": list("ABCDEFGH"), "role": "context"},
        {"name": "humidity", "type": "continuous", "bounds": [0, 100], "role": "measured"},
    ]
    recipe = dict.fromkeys(NAMES[:4], 0.5) | {"amine": "A"}
    problem["controls"] = [{"name": "standard", "recipe": recipe, "count": 2}, {"name": "blank"}]
    offsets = 15 * rng.normal(size=30)

    def measured(table, plates):
        x = table[NAMES[:4]].fillna(0).to_numpy(float)
        ease = table["amine"].fillna("A").map(lambda amine: 1 - (ord(amine) - ord("A")) / 12)
        humidity = rng.uniform(30, 70, len(x)).round()
        y = truth(x) * ease * table["a"].notna() - humidity / 10 + offsets[plates]
        look = np.array(levels)[np.digitize(x[:, 0] + x[:, 1], [1.2, 1.5])]
        return table.assign(humidity=humidity, y=y + 2 * rng.normal(size=len(x)), look=look)

    table = pandas.DataFrame(rng.random((476, 4)), columns=NAMES[:4])
    table["amine"], table["day"] = rng.choice(list("ABCDEFGH"), 476), np.arange(476) // 24
    with started(problem) as campaign:
        campaign.import_results(measured(table, table["day"]), plate="day")
        seconds = []
        for plate in (21, 22, 23):
            began = time.perf_counter()
            jobs = campaign.ask()
            seconds.append(time.perf_counter() - began)
            campaign.tell(measured(jobs.to_frame(), plate))
    return {"first": seconds[0], "next": np.mean(seconds[1:])}


def everything(given):
    runs = runs_of(given, "everything", batch_with_everything)
    row = [common.mean_of(runs, key, 2) for key in ("first", "next")]
    common.table(["seconds, with no model yet", "seconds at 500 results"], [row])


if __name__ == "__main__":
    parts = {one.__name__: one for one in (contexts, plates, tolerances, windows, everything)}
    given = common.options(__doc__, parts, data=None, tables=None, runs=40, first_seed=0)
    for part in given.parts:
        parts[part](given)
