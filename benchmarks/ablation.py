"""What each term of the default model is worth on the measured tables.

Each variant lacks one term, and gets the same seeds. The last row chooses the variant on all other
studies and measures it on the one that was left out, which is what such a choice gains elsewhere.
"""

from functools import partial

import common

import numpy as np

import ledger
import tables
from evohedra_worker.models import hyperprior, kernel

ABSENT = hyperprior.LogNormal(1e-5, 0.1, -20, 0)
WITHOUT = {
    "nothing": [],
    "the fine term": [(hyperprior, "FINE", hyperprior.FINE._replace(median=ABSENT.median))],
    "both pair terms": [(kernel, "MAX_PAIRED_VARIABLES", 0)],
    "the narrow pair term": [(hyperprior, "NARROW_PAIRS", ABSENT)],
    "the descriptors' own terms": [
        (hyperprior, "DESCRIPTOR_TREND", ABSENT),
        (hyperprior, "DESCRIPTOR_EFFECT", ABSENT),
    ],
    "the shared factors of the priors": [
        (hyperprior, "COMMON_LENGTH_STD", 0),
        (hyperprior, "COMMON_VARIANCE_STD", 0),
    ],
}
STUDIES = {"oer_plate_3496": "oer", "oer_plate_3851": "oer"}
"""Any other table is a study of its own."""


def measure(term, data, name, seed):
    """The ledger calls it in a process of its own, so the change ends with that."""
    for module, constant, value in WITHOUT[term]:
        setattr(module, constant, value)
    return tables.measure(data, name, seed)


def experiments(term, data, name, seeds):
    label = f"without.{term.replace(' ', '-')}.{name}"
    runs = ledger.runs(label, seeds, partial(measure, term, data, name), 36_000)
    return [run["evaluations"] for run in runs]


def ratio(counts, default):
    """Of the geometric means over the tables, with its error. Both are (tables, seeds)."""
    paired = counts / counts.mean(1, keepdims=True) - default / default.mean(1, keepdims=True)
    error = np.sqrt(paired.var(1, ddof=1).sum() / paired.shape[1]) / len(paired)
    found = np.exp(np.log(counts.mean(1) / default.mean(1)).mean())
    return f"{found:.2f} ± {found * error:.2f}"


def left_out(counts, names):
    """(tables, seeds). Each table's counts under the variant that is best on the other studies."""
    studies = np.array([STUDIES.get(name, name) for name in names])
    logarithms = np.log(counts.mean(2))
    chosen = [logarithms[:, studies != study].mean(1).argmin() for study in studies]
    return counts[chosen, np.arange(len(names))]


def main():
    given = common.options(__doc__, data=None, runs=20, first_seed=1000)
    seeds = range(given.first_seed, given.first_seed + given.runs)
    names = tables.names(given.data)
    counts = np.array(
        [[experiments(term, given.data, name, seeds) for name in names] for term in WITHOUT]
    )
    variants = dict(zip(WITHOUT, counts, strict=True))
    variants["what the other studies say"] = left_out(counts, names)
    common.table(
        ["Without", "Experiments", "Against the default"],
        [
            [term, f"{np.exp(np.log(one.mean(1)).mean()):.1f}", ratio(one, counts[0])]
            for term, one in variants.items()
        ],
    )


if __name__ == "__main__":
    main()
