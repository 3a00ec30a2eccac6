"""The cases in which something is known beforehand, each also with that knowledge spoilt.

`knowledge` is one of: true; none; shuffled, which makes it useless; inverted, for a source.
"""

from dataclasses import replace

import numpy as np

import suite
from suite import Case

EARLIER_CAMPAIGNS = 4
EARLIER_RESULTS = 40
EARLIER_SCREENS = 20


def records(data, name):
    header, *rows = suite.table(data, name)
    return [dict(zip(header, row, strict=True)) for row in rows]


def spoilt(values, knowledge, rng):
    return {"true": values, "shuffled": rng.permutation(values), "inverted": -values}[knowledge]


def descriptors(data, name, factor, labels, knowledge, rng):
    """By label, from the file NAME.FACTOR.csv. None if there is no such file."""
    if knowledge == "none" or not suite.has_table(data, f"{name}.{factor}"):
        return None
    known = {
        row["label"]: {k: v if k == "smiles" else float(v) for k, v in row.items() if k != "label"}
        for row in records(data, f"{name}.{factor}")
    }
    owners = rng.permutation(labels).tolist() if knowledge == "shuffled" else labels
    return {label: known[owner] for label, owner in zip(labels, owners, strict=True)}


def lookup(rows, factors, column):
    known = {tuple(row[factor] for factor in factors): float(row[column]) for row in rows}
    return lambda points: np.array([known[tuple(p[factor] for factor in factors)] for p in points])


def of_table(data, name, rows, factors, knowledge, seed, *, rank, batch, budget):
    """The target is the `rank`-th best value. Each run lists the labels in another order."""
    rng = np.random.default_rng([42, seed])
    variables = []
    for factor in factors:
        labels = rng.permutation(sorted({row[factor] for row in rows})).tolist()
        described = descriptors(data, name, factor, labels, knowledge, rng)
        variables.append(
            {"name": factor, "type": "categorical", "values": labels, "descriptors": described}
        )
    objective = list(rows[0])[-1]
    target = sorted(float(row[objective]) for row in rows)[-rank]
    return Case(variables, lookup(rows, factors, objective), batch, budget, target)


def described(name, data, seed, knowledge):
    rows = records(data, name)
    factors = [column for column in list(rows[0])[:-1] if column != "cheap"]
    return of_table(data, name, rows, factors, knowledge, seed, rank=10, batch=5, budget=100)


def related(name, by, data, seed, knowledge):
    """A few random rows of some other slices of the table are the earlier results."""
    own, others, factors = slices(name, by, data, seed)
    budget = min(60, len(own))
    case = of_table(data, name, own, factors, "true", seed, rank=3, batch=3, budget=budget)
    return taught(case, others, factors, seed, knowledge, EARLIER_CAMPAIGNS, EARLIER_RESULTS)


def history(name, by, data, seed, knowledge):
    """The full screens of other substrates are the earlier results. The best 3 % are the target."""
    own, others, factors = slices(name, by, data, seed)
    rank = max(round(0.03 * len(own)), 2)
    budget = min(60, len(own))
    case = of_table(data, name, own, factors, "true", seed, rank=rank, batch=3, budget=budget)
    return taught(case, others, factors, seed, knowledge, EARLIER_SCREENS, len(own))


def slices(name, by, data, seed):
    """The rows of this run's slice, those of each other one, and the factors. Runs take turns."""
    found = {}
    for row in records(data, name):
        found.setdefault(tuple(row[column] for column in by), []).append(row)
    others = [found[key] for key in sorted(found)]
    own = others.pop(seed % len(others))
    return own, others, [column for column in list(own[0])[:-1] if column not in by]


def taught(case, others, factors, seed, knowledge, campaigns, results):
    if knowledge == "none":
        return case
    rng = np.random.default_rng([40, seed])
    earlier = []
    for index in rng.permutation(len(others))[:campaigns]:
        rows = [others[index][row] for row in rng.permutation(len(others[index]))[:results]]
        values = np.array([float(list(row.values())[-1]) for row in rows])
        values = spoilt(values, knowledge, np.random.default_rng([41, seed, index]))
        points = [{factor: row[factor] for factor in factors} for row in rows]
        earlier.append([point | {"y": y} for point, y in zip(points, values, strict=True)])
    return replace(case, earlier=earlier)


def two_sources(name, cheap_cost, data, seed, knowledge):
    """An exact value costs 1. The budget and the figure are costs."""
    rows = records(data, name)
    factors = list(rows[0])[:-2]
    case = of_table(data, name, rows, factors, "true", seed, rank=3, batch=1, budget=40)
    if knowledge == "none":
        return case
    values = np.array([float(row["cheap"]) for row in rows])
    values = spoilt(values, knowledge, np.random.default_rng([43, seed]))
    rows = [row | {"cheap": value} for row, value in zip(rows, values, strict=True)]
    return replace(case, cheap=lookup(rows, factors, "cheap"), cheap_cost=cheap_cost)


def similar_catalyst(data, seed, knowledge, results=300, correlation=0.9):
    """The earlier catalyst is this one mixed with an unrelated one, and measured in other units."""
    case = suite.catalyst(seed)
    if knowledge == "none":
        return case
    rng = np.random.default_rng([44, seed])
    support, mixture = case.variables
    points = []
    for _ in range(results):
        amounts = np.zeros(len(mixture["components"]))
        present = rng.permutation(len(amounts))[: rng.integers(1, 7)]
        amounts[present] = 0.02 + (1 - 0.02 * len(present)) * rng.dirichlet(np.ones(len(present)))
        label = {"support": str(rng.choice(support["values"]))}
        points.append(label | dict(zip(mixture["components"], amounts, strict=True)))
    own = case.truth(points)
    other = suite.catalyst(10**6 + seed).truth(points)
    mixed = own + np.sqrt(1 / correlation**2 - 1) * other * own.std() / other.std()
    values = spoilt(0.3 + case.disturb(mixed, rng) / 250, knowledge, rng)
    rows = [point | {"y": y} for point, y in zip(points, values, strict=True)]
    return replace(case, earlier=[rows])
