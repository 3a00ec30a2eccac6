"""What another batch was said to gain, against what it really gained, also on random numbers."""

import itertools

import common

import numpy as np
import pandas

import ledger
import protocol
import suite

CASES = ["hartmann-6", "heavy-noise", "valero-20", "oer-3496", "arylation", "integers"]
BATCHES = 8
RANDOM_ROWS = (12, 24, 128)
CHANCES = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001]


def forecasts(case, seed):
    """For each batch but the first, its outlook and its gain in the true value of the best."""
    optimiser = protocol.Evohedra(case, seed, budget=None)
    noise = np.random.default_rng([7, seed])
    best = None
    found = []
    for _ in range(BATCHES):
        outlooks = optimiser.campaign.outlook() if best is not None else []
        truth = case.truth(points := optimiser.ask(case.batch))
        optimiser.tell(points, case.disturb(truth, noise))
        found += [one.model_dump() | {"gain": max(truth.max() - best, 0)} for one in outlooks]
        best = float(truth.max(initial=-np.inf if best is None else best))
    return {"batches": found}


def on_random_numbers(seed):
    """The outlook's chance after an import of results that have nothing to do with the recipes."""
    case = suite.CASES["heavy-noise"](None, seed)
    rng = np.random.default_rng([8, seed])
    names = [variable["name"] for variable in case.variables]
    table = pandas.DataFrame(rng.random((RANDOM_ROWS[seed % 3], len(names))), columns=names)
    optimiser = protocol.Evohedra(case, seed, budget=None)
    optimiser.campaign.import_results(table.assign(y=rng.uniform(0, 100, len(table))))
    return {"chances": [one.chance for one in optimiser.campaign.outlook()]}


def scores(batches):
    chance, noticeable, expected, at_best, gain, unit = (
        np.array([batch[key] for batch in batches])
        for key in ("chance", "noticeable", "expected", "at_best", "gain", "unit")
    )
    shares = [chance.mean(), np.mean(gain > noticeable), np.mean(gain > at_best)]
    ratio = (gain / unit).sum() / (expected / unit).sum()
    return [len(batches), *(f"{100 * share:.0f} %" for share in shares), f"{ratio:.2f}"]


def main():
    given = common.options(__doc__, CASES, data=None, runs=20, first_seed=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    by_case = {}
    for name in given.parts:
        runs = ledger.runs(
            f"outlook.{name}",
            seeds,
            lambda seed, name=name: forecasts(suite.CASES[name](given.data, seed), seed),
            36_000,
        )
        batches = [batch for run in runs for batch in run["batches"]]
        # So that the gains of different problems can be added up.
        unit = np.mean([batch["expected"] for batch in batches])
        by_case[name] = [batch | {"unit": unit} for batch in batches]
    every = [batch for batches in by_case.values() for batch in batches]
    by_chance = {
        f"{low:.0%} to {high:.0%}": [batch for batch in every if low <= batch["chance"] < high]
        for low, high in itertools.pairwise(CHANCES)
    }
    header = ["batches", "chance said", "gained", "passed `at_best`", "real over expected gain"]
    for groups in (by_case | {"all": every}, by_chance):
        common.table(["", *header], [[k, *scores(one)] for k, one in groups.items() if one])
    runs = ledger.runs("outlook.random", seeds, on_random_numbers, 36_000)
    chances = [f"{chance:.0%}" for run in runs for chance in run["chances"]]
    print(f"On random numbers, {len(chances)} of {len(runs)} give an outlook:", *chances)


if __name__ == "__main__":
    main()
