import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage

from evohedra import Problem
from evohedra_schemas.messages import ClusterTask
from evohedra_schemas.records import ModelRecord
from evohedra_schemas.trained import ClusterModel
from evohedra_worker.arrays import pack
from evohedra_worker.space.layout import space_of
from evohedra_worker.steps.cluster import cluster, cut
from evohedra_worker.surrogate.distances import distances
from evohedra_worker.surrogate.routing import Router
from helpers import category, drive, mixture, number, spec, start

VARIABLES = [mixture("abcd", min_amount=0.1), category("s", "xyz")]
SPACE = space_of(Problem.model_validate(spec(VARIABLES)))


def groups(labels):
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))


def tree(*merges):
    return np.array(
        [[left, right, height, 0] for height, (left, right) in enumerate(merges)], float
    )


def test_leftover_leaves_join_the_cluster_they_met_first_not_the_last_one_cut():
    # The shape of the thesis's figure 4.4: 0 and 4 are left over beside different clusters.
    merges = tree(
        (1, 2), (11, 3), (5, 6), (13, 7), (8, 9), (15, 10), (0, 12), (4, 14), (17, 18), (19, 16)
    )
    assert groups(cut(merges, np.ones(11, int), 3)) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10]]


def test_where_two_clusters_meet_the_smaller_goes_on():
    assert groups(cut(tree((0, 1), (3, 2)), np.array([9, 5, 1]), 5)) == [[0], [1, 2]]


@given(st.lists(st.integers(1, 9), min_size=2, max_size=30), st.integers(1, 40))
def test_no_cluster_is_too_small(sizes, least):
    positions = np.random.default_rng(sizes).random((len(sizes), 2))
    totals = np.bincount(cut(linkage(positions, "average"), np.array(sizes), least), sizes)
    assert totals.min() >= min(least, sum(sizes))


def test_both_metrics():
    a, b = np.array([[1.0, 1, 0, 0, 2]]), np.array([[1.0, 0, 0, 0, 1]])
    assert distances(SPACE, range(5), a, b, "hamming") == 2 / 5
    assert distances(SPACE, range(5), a, b, "jaccard") == 2 / 3


def test_routing_prefers_a_member_then_the_nearest_then_the_least_error():
    def model(error, *signatures):
        return ClusterModel.model_construct(
            error=error,
            columns=(0, 1, 2, 3),
            signatures=pack(np.array(signatures, float)),
            sizes=pack(np.ones(len(signatures), int)),
        )

    models = [model(1, [1, 0, 0, 0], [0, 1, 1, 1]), model(3, [1, 1, 0, 0]), model(2, [1, 0, 1, 0])]
    points = np.array(
        [[1, 0, 0, 0, 0], [0, 0.5, 0, 0.5, 0], [0, 1, 0, 0, 0], [0.4, 0.3, 0.3, 0, 0]]
    )
    assert Router(SPACE, models, "hamming").route(points, points).tolist() == [0, 0, 1, 2]


def test_a_variable_that_the_flags_determine_is_not_clustered_by():
    variables = [*VARIABLES, {"name": "parts", "type": "discrete", "values": [1, 2, 3, 4]}]
    rng = np.random.default_rng(0)
    flags = np.c_[rng.random((80, 3)) < 0.5, np.ones(80)]
    points = pack(np.c_[flags, rng.integers(3, size=80), flags.sum(1)])
    task = ClusterTask(problem=Problem.model_validate(spec(variables)), generation=1, points=points)
    assert cluster(task, rng).columns == (0, 1, 2, 4)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_each_cluster_gets_its_own_model_and_its_polyhedra_use_it(metric):
    settings = {"min_size": 8, "columns": ["s"], "metric": metric}
    with start(spec([category("s", "xyz"), number("a")], batch=30, clusters=settings)) as campaign:
        drive(campaign, lambda point: {"x": 0, "y": 100, "z": 100.5}[point["s"]] + point["a"], 2)
        assert len(campaign.repository.find(ModelRecord)) == 3
        for row in campaign.rows()[30:]:
            assert row["predicted y"] == pytest.approx(row["y"], abs=0.2)
