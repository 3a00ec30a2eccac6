"""Step 2 under a global model: k-means clusters of the features, in that model's length scales.

Labels and amounts then split the results as far as they matter to the outcomes. Clusters overlap:
each also learns from the results just beyond its borders, so that neighbours agree where they meet.

Shapes: n results, f features, c clusters.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.trained import Centre, GlobalModel
from evohedra_worker.arrays import Floats, Ints, pack, unpack
from evohedra_worker.steps.cluster import MAX_CLUSTERS
from evohedra_worker.surrogate.distances import to_centres

RESULTS_PER_CENTRE = 1000
SAMPLE = 4000
ROUNDS = 3
"""More rounds would even out the clusters' volumes. Few leave them small where results crowd."""
MIN_SHARE = 0.2
"""A centre is dropped if it gets less than this share of an average cluster's results."""
UNSEEN_LENGTH = 1e6
"""That of a feature which no model sees."""
BORDER_SHARE = 0.25
"""A cluster also learns from this many results beyond its borders, for each of its own."""


def place_centres(x: Floats, models: Sequence[GlobalModel]) -> tuple[Centre, ...]:
    """The centres for the results' features x (n, f)."""
    lengths = np.full(x.shape[1], UNSEEN_LENGTH)
    for model in models:
        # Its last inputs may be the sources' predictions, which are no features.
        seen = [feature for feature in model.inputs if feature < len(lengths)]
        own = unpack(model.states["sparse-gp"]["lengths"])[: len(seen)]
        lengths[seen] = np.minimum(lengths[seen], own)
    count = int(np.clip(len(x) // RESULTS_PER_CENTRE, 1, MAX_CLUSTERS))
    sample = x[:: len(x) // SAMPLE + 1]
    means = sample[np.linspace(0, len(sample) - 1, count).astype(int)]
    for _ in range(ROUNDS):
        nearest = to_centres(sample, means, lengths).argmin(1)
        large = np.flatnonzero(np.bincount(nearest) >= MIN_SHARE * len(sample) / count)
        means = np.array([sample[nearest == cluster].mean(0) for cluster in large])
    used = np.unique(to_centres(sample, means, lengths).argmin(1))
    return tuple(Centre(features=pack(mean), lengths=pack(lengths)) for mean in means[used])


def members_and_borders(x: Floats, centres: Sequence[Centre]) -> list[tuple[Ints, Ints]]:
    """For each cluster its own rows of x (n, f), and the rows just beyond its borders."""
    means = np.array([unpack(centre.features) for centre in centres])
    distances = to_centres(x, means, unpack(centres[0].lengths))
    nearest = distances.argmin(1)
    least = distances.min(1)
    clusters = []
    for cluster in range(len(centres)):
        members = np.flatnonzero(nearest == cluster)
        others = np.flatnonzero(nearest != cluster)
        further = distances[others, cluster] - least[others]
        count = min(int(BORDER_SHARE * len(members)), len(others))
        border = others[further.argpartition(count - 1)[:count]] if count else others[:0]
        clusters.append((members, np.sort(border)))
    return clusters
