"""How well catalysts with a metal that was never tried are predicted, with and without descriptors.

Each metal is held out in turn, with every catalyst that contains it. The table is that of Nguyen
et al. on the oxidative coupling of methane.
"""

import tempfile
from pathlib import Path

import common

import numpy as np
import pandas

from evohedra import Campaign

SLOTS = ("M1", "M2", "M3")
CONDITIONS = ("Temp", "Total_flow", "Ar_flow", "CH4/O2")
ROWS = 300


def read(path):
    """A column for each metal. Bare supports are left out."""
    table = pandas.read_csv(path).rename(columns=str.strip)
    metals = sorted(set(table[list(SLOTS)].to_numpy().ravel()) - {"n.a."})
    for metal in metals:
        table[metal] = sum((table[slot] == metal) * table[f"{slot}_mol%"] for slot in SLOTS)
    totals = table[metals].sum(axis="columns")
    table[metals] = 100 * table[metals].div(totals, axis="index")
    return table[totals > 0], metals


def predictions(training, asked, variables):
    problem = {
        "name": "coupling",
        "objectives": [{"name": "C2y", "goal": "maximize"}],
        "variables": variables,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Campaign.create(problem, Path(folder, "run.db")) as campaign,
    ):
        names = list(campaign.problem.columns)
        campaign.import_results(training[[*names, "C2y"]])
        return np.array([one.predicted["C2y"].mean for one in campaign.predict(asked[names])])


def errors(table, metals, conditions, seed):
    """For each way to predict, the mean squared error with each metal held out."""
    others = [
        {"name": "Support", "type": "categorical", "values": sorted(set(table["Support"]))},
        *(
            {"name": name, "type": "continuous", "bounds": [table[name].min(), table[name].max()]}
            for name in conditions
        ),
    ]
    mixture = {"name": "metals", "type": "mixture", "components": metals, "total": 100}
    found = {"the mean": [], "labels": [], "elements": []}
    for metal in metals:
        asked = table[table[metal] > 0]
        rest = table[table[metal] == 0]
        training = rest.sample(min(ROWS, len(rest)), random_state=seed)
        guesses = {"the mean": training["C2y"].mean()}
        for way, descriptors in (("labels", None), ("elements", "elements")):
            variable = mixture | {"active": [1, 3], "descriptors": descriptors}
            guesses[way] = predictions(training, asked, [variable, *others])
        for way, guess in guesses.items():
            found[way].append(np.mean((guess - asked["C2y"]) ** 2))
    return {way: np.array(values) for way, values in found.items()}


def main():
    given = common.options(__doc__, ("catalysts", "rows"), table=None, seed=0)
    table, metals = read(given.table)
    best = table.loc[table.groupby("Name")["C2y"].idxmax()]
    parts = {"catalysts": (best, ()), "rows": (table, CONDITIONS)}
    rows = []
    for part in given.parts:
        found = errors(parts[part][0], metals, parts[part][1], given.seed)
        wins = (found["elements"] < found["labels"]).sum()
        rmse = [f"{np.sqrt(values.mean()):.2f}" for values in found.values()]
        rows.append([part, *rmse, f"{wins} of {len(metals)}"])
    common.table(["predicted", "the mean", "labels", "elements", "elements win"], rows)


if __name__ == "__main__":
    main()
