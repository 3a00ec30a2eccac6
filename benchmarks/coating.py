"""The simulated coating that `timing.py` works on, and a campaign of it with its files.

Half of the campaign's results are imported, and half are those of jobs.
"""

import json

import numpy as np
import pandas

from evohedra import Campaign, Problem

NAME = "coating"
RESINS = [f"resin {letter}" for letter in "ABCDEFGHIJKL"]
LABELS = {"substrate": ["steel", "zinc", "glass", "oak"], "cure": ["air", "oven", "UV"]}
BATCH = 24
PROBLEM = {
    "name": NAME,
    "objectives": [{"name": "hardness", "goal": "maximize"}, {"name": "haze", "max": 8}],
    "variables": [
        {"name": "blend", "type": "mixture", "components": RESINS, "total": 100, "active": [1, 4]},
        *({"name": name, "type": "categorical", "values": one} for name, one in LABELS.items()),
        {"name": "thickness", "type": "continuous", "bounds": [10, 200], "step": 1},
        {"name": "hours", "type": "continuous", "bounds": [0.1, 48], "log": True},
    ],
    "search": {"batch": BATCH, "budget": 500_000},
}
VARIANTS = {
    "plain": {},
    "stock": {
        "constraints": [
            {"type": "stock", "formula": "`resin L` * thickness", "max": 1e9},
            {"type": "distinct", "of": ["cure"], "max": 3},
        ]
    },
    "fidelities": {"fidelities": [{"name": "quick", "cost": 0.1}, {"name": "real", "cost": 1}]},
    "goals": {
        "objectives": [
            {"name": "hardness", "goal": "maximize"},
            {"name": "haze", "goal": "minimize"},
            {"name": "hardness an hour", "formula": "hardness / hours", "min": 0.5},
        ]
    },
    "target": {"search": PROBLEM["search"] | {"target": 90, "patience": 50}},
}
"""What `--variant` changes in the problem. Each gives the commands something more to look at."""
SECOND = PROBLEM | {"name": "second", "search": {"batch": BATCH, "budget": 2 * BATCH}}
MEASURE = """
def measure(point):
    return {"hardness": point["resin L"] / 2, "haze": 2 + point["thickness"] / 30}
"""


def recipes(count, rng):
    used = rng.random((count, len(RESINS))).argsort(1) < rng.integers(2, 5, (count, 1))
    amounts = used * rng.uniform(0.1, 1, used.shape)
    frame = pandas.DataFrame(100 * amounts / amounts.sum(1, keepdims=True), columns=RESINS)
    return frame.assign(
        **{name: rng.choice(labels, count) for name, labels in LABELS.items()},
        thickness=rng.integers(10, 201, count),
        hours=np.exp(rng.uniform(np.log(0.1), np.log(48), count)).round(2),
    )


def measured(frame, rng):
    shares = frame[RESINS].to_numpy() / 100
    cured = 1 - np.exp(-frame.hours * frame.cure.map({"air": 0.1, "oven": 1, "UV": 3}) / 2)
    body = shares @ np.linspace(20, 60, len(RESINS)) + 90 * shares[:, 2] * shares[:, 7]
    hardness = body * cured + 4 * (frame.substrate == "steel") - (frame.thickness / 80 - 1) ** 2
    haze = 2 + frame.thickness / 30 + 6 * shares[:, -1]
    noise = rng.normal(size=(2, len(frame)))
    return pandas.DataFrame({"hardness": hardness + noise[0], "haze": haze + noise[1] / 4}).round(2)


def earlier_table(count, rng):
    frame = recipes(count, rng).round(3)
    return frame.join(measured(frame, rng)).assign(sample=[f"S{row}" for row in range(count)])


def tell(campaign, jobs, rng):
    values = measured(pandas.DataFrame([job.point for job in jobs]), rng).to_dict("records")
    campaign.tell({job.id: one for job, one in zip(jobs, values, strict=True)})


def prepare(folder, size, problem):
    """Leaves a store whose open plate is in `plate.csv`, filled in."""
    rng = np.random.default_rng(size)
    folder.mkdir(parents=True)
    (folder / "problem.json").write_text(json.dumps(problem))
    (folder / "wider.json").write_text(json.dumps(problem).replace("[10, 200]", "[10, 250]"))
    (folder / "second.json").write_text(json.dumps(SECOND))
    (folder / "measure.py").write_text(MEASURE)
    earlier_table(size, rng).to_csv(folder / "table.csv", index=False)
    earlier_table(10, rng).to_csv(folder / "few.csv", index=False)
    recipes(1, rng).to_csv(folder / "own.csv", index=False)
    with Campaign.create(Problem.model_validate(problem), folder / "evohedra.db") as campaign:
        campaign.import_results(earlier_table(size // 2, rng))
        own = recipes(size // 2 - BATCH, rng).to_dict("records")
        for first in range(0, len(own), 1000):
            tell(campaign, campaign.add(own[first : first + 1000]), rng)
        tell(campaign, campaign.ask(), rng)
        jobs = campaign.ask()
        plate = measured(pandas.DataFrame([job.point for job in jobs]), rng)
        plate.assign(id=[job.id for job in jobs]).to_csv(folder / "plate.csv", index=False)
