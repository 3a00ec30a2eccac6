"""The thesis's ways to pick the offspring that get a real evaluation (3.4 and 5.5)."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from evohedra_schemas.search import ControlSettings
from evohedra_worker.arrays import Floats, Ints, Rng, descending, rank_within


def by_mix(
    control: ControlSettings, x: Floats, merit: Floats, doubt: Floats, count: int, rng: Rng
) -> Ints:
    """Each way takes its share from what the ways before it left."""
    shares = np.array(list(control.mix.values()))
    counts = np.diff(np.rint(count * shares.cumsum() / shares.sum()), prepend=0).astype(int)
    left, picks = np.arange(len(x)), []
    for way, wanted in zip(control.mix, counts, strict=True):
        if way == "representative":
            appeal = _representing(x[left], merit[left], wanted, control.representative_by, rng)
        else:
            appeal = {"best": merit, "uncertain": doubt, "random": rng.random(len(x))}[way][left]
        order = left[descending(appeal)]
        picks.append(order[:wanted])
        left = np.sort(order[wanted:])
    return np.concatenate(picks)


def _representing(x: Floats, merit: Floats, count: int, by: str, rng: Rng) -> Floats:
    """Highest for the first point of each k-means cluster, then for the second of each."""
    with warnings.catch_warnings(action="ignore"):  # A centre may end up with no members.
        centres, label = kmeans2(x, x[rng.permutation(len(x))[: max(count, 1)]], minit="matrix")
    standing = merit if by == "best" else -((x - centres[label]) ** 2).sum(1)
    return -rank_within(label.astype(np.int64), standing).astype(float)
