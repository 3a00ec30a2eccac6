"""The contract of a batch in every situation of tests/situations.py.

A cell fails if any run breaks the contract, or if its batches beat clearly fewer than half of all
random batches. Each figure is the share of random batches whose best recipe is no better.
"""

import itertools
import sys
from functools import partial
from pathlib import Path

import common

import numpy as np

import ledger

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import situations

STANDARD_ERRORS = 3
"""Among some hundred cells, a fair one falls this far below a half about once in seven tables."""


def measure(amount, features, seed):
    faults, beaten = situations.check(situations.Situation(amount, features, seed))
    return {"faults": faults, "beaten": beaten}


def measure_pair(amount, seed):
    """Each seed takes two features at once."""
    pairs = list(itertools.combinations(situations.FEATURES, 2))
    rng = np.random.default_rng([seed, int.from_bytes(amount.encode())])
    features = pairs[rng.integers(len(pairs))]
    run = measure(amount, features, seed)
    return run | {"faults": [f"{' and '.join(features)}: {one}" for one in run["faults"]]}


def main():
    given = common.options(__doc__, situations.ROWS, runs=20, first_seed=0)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    rows, failures = [], []
    for feature in ["nothing else", *situations.FEATURES, "two at once"]:
        rows.append([feature])
        for amount in given.parts:
            features = (feature,) if feature in situations.FEATURES else ()
            one = partial(measure, amount, features)
            if feature == "two at once":
                one = partial(measure_pair, amount)
            runs = ledger.runs(f"contract.{amount}.{feature}", seeds, one, 36_000)
            beaten = np.mean([run["beaten"] for run in runs])
            faults = [f"seed {run['seed']}, {fault}" for run in runs for fault in run["faults"]]
            # A random batch's own figure is uniform, with a variance of a twelfth.
            if beaten < 0.5 - STANDARD_ERRORS / np.sqrt(12 * len(runs)):
                faults.append("it is worse than a random batch")
            if len(runs) < len(seeds):
                faults.append("a run ended in an error")
            rows[-1].append(f"{100 * beaten:.0f} %" + " FAILS" * bool(faults))
            failures += [f"{amount} with {feature}: {fault}" for fault in faults]
    common.table(["feature", *given.parts], rows)
    print("\n".join(failures) or "No cell fails.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
