import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from craniofacial.analysis.cohort import Cohort
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of
from craniofacial.landmarks.grid import sample_grid
from craniofacial.landmarks.recipe import Recipe
from craniofacial.simulate.scans import simulate_head, with_bump


@pytest.fixture(scope="session")
def make_cohort():
    """Shapes of 12 points in any pose; class b has point 2 moved by `effect` times the noise."""

    def make(count=60, effect=3.0, seed=0, posed=True, **fields):
        rng = np.random.default_rng(seed)
        codes = np.arange(count) % 2
        points = 30 * np.random.default_rng(99).normal(size=(12, 3)) + rng.normal(size=(count, 12, 3))
        points[:, 2, 0] += effect * codes
        if posed:
            points = points @ Rotation.random(count, rng=rng).as_matrix() + 100 * rng.normal(size=(count, 1, 3))
        given = {"ids": [f"head{n:03}" for n in range(count)], "points": points, "labels": ["ab"[c] for c in codes]}
        return Cohort(**given | fields)

    return make


@pytest.fixture(scope="session")
def bumped():
    """Grids of simulated heads, half with a 3 mm bump on the left cheek; and that bump's centre."""
    rng, recipe, shapes = np.random.default_rng(0), Recipe(planes=21, points=21), []
    centre = np.array([35.0, -45.0])
    for number in range(100):
        head = simulate_head(rng)
        face = Face(np.eye(4), "mm", 1.0, landmarks_of(head.points), frozenset(), head.points, 1.0)
        front = head.points[head.points[:, 2] > -40]
        site = front[np.linalg.norm(front[:, :2] - centre, axis=1).argmin()]
        shapes.append(sample_grid(with_bump(head, site, 3.0 * (number % 2), 8), face, recipe.grid).points)
    points = np.array(shapes) + rng.normal(0, 0.05, np.shape(shapes))
    return Cohort([f"h{n:03}" for n in range(100)], points, ["plain", "raised"] * 50, recipe=recipe), centre
