"""Simulated data for the sample buttons and the self-tests. The seeds are fixed."""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.landmarks.extract import extract_shape, table_points
from craniofacial.landmarks.recipe import Recipe
from craniofacial.scene.task import report_progress
from craniofacial.simulate.cohort import simulate_cohort
from craniofacial.simulate.scans import SimulatedScan, simulate_scan
from craniofacial.simulate.volumes import HeadScan, simulate_volume
from craniofacial.surface.mesh import Mesh


def head_scan() -> SimulatedScan:
    return simulate_scan(np.random.default_rng(1))


def head_volume() -> HeadScan:
    return simulate_volume(np.random.default_rng(4), "T1", spacing=1.5)


def cohort(count: int) -> tuple[list[str], list[str], Floats, Mesh]:
    """The ids, groups and default grids (count, points, 3) of a cohort, and one more head, which is a case."""
    *heads, _control, (_, _, case) = simulate_cohort(np.random.default_rng(2), count + 2)
    recipe, shapes = Recipe(), []
    for done, (_, _, scan) in enumerate(heads):
        report_progress(done, count, "Measuring the simulated heads")
        shapes.append(table_points(*extract_shape(scan.mesh, recipe), recipe))
    return [head[0] for head in heads], [head[1] for head in heads], np.array(shapes), case.mesh
