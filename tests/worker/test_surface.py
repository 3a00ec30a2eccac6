"""The grid of recipes behind a contour."""

import numpy as np

from evohedra import Problem
from evohedra_worker import grid, space_of
from helpers import mixture, spec


def test_a_triangle_has_no_holes_where_a_fourth_component_is_absent():
    problem = spec([mixture("abcd", total=100, step=5, active=[2, 3])])
    found = grid(space_of(Problem.model_validate(problem)), np.array([60.0, 0, 40, 0]), [0, 1, 2])
    is_inside = (found.points[:, :3] >= 5).all(1)
    assert is_inside.sum() > 500
    assert found.is_shown[is_inside].all()
