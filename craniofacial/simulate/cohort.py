"""A simulated cohort of two groups that differ in known places."""

import numpy as np

from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.simulate.scans import SimulatedScan, simulate_scan, with_bump

GROUPS = ("control", "case")
DIFFERENCE = "a fuller brow and a more prominent chin"
_BUMPS = (("g", 3.5, 13.0), ("pg", 4.5, 11.0))  # landmark, height and radius in millimetres
_VARIATION = 0.6  # of the prior's, so that a small cohort is enough


def simulate_cohort(rng: np.random.Generator, count: int) -> list[tuple[str, str, SimulatedScan]]:
    """The id, group and scan of each head, in any pose. Every second head is a case, which has `DIFFERENCE`."""
    prior, cohort = load_prior(), []
    for number in range(count):
        head = prior.head(rng.normal(0, _VARIATION, len(prior.modes)))
        for landmark, height, radius in _BUMPS * (number % 2):
            head = with_bump(head, landmarks_of(head.points)[landmark], height * rng.normal(1, 0.2), radius)
        cohort.append((f"head_{number + 1:03d}", GROUPS[number % 2], simulate_scan(rng, head)))
    return cohort
