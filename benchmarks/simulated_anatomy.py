"""Is the simulated brain where real ones are? `python -m benchmarks.simulated_anatomy`"""

import numpy as np

from benchmarks.common import print_table
from benchmarks.heads import CHILDREN, labelled_points, real_head, simulated_head
from craniofacial.simulate.volumes import HeadScan, simulate_volume
from craniofacial.surface.mesh import transform_points

_POINTS = {
    "Nasion": ("nasion", "se"),
    "Inner eye corner": ("en_r", "en_l"),
    "Outer eye corner": ("ex_r", "ex_l"),
    "Base of the nose": ("sn",),
    "Preauricular": ("lpa", "rpa", "t_l", "t_r"),
}


def measures(scan: HeadScan) -> list[float]:
    """The brain's volume in cm³, then its distance from each kind of point."""
    brain = transform_points(scan.volume.affine, np.argwhere(scan.brain).astype(float))
    reach = {name: np.linalg.norm(brain - point, axis=1).min() for name, point in scan.landmarks.items()}
    nearest = [min((reach[name] for name in names if name in reach), default=np.nan) for names in _POINTS.values()]
    return [len(brain) * scan.volume.spacing.prod() / 1000, *nearest]


def main() -> None:
    real = {name: scan for name in labelled_points() if (scan := real_head(name).scan).brain.any()}
    rng = np.random.default_rng(0)
    groups = {
        "Real adults": [scan for name, scan in real.items() if name not in CHILDREN],
        "Simulated adults": [simulated_head(number).scan for number in range(12)],
        "Real child and infant template": [real[name] for name in CHILDREN],
        "Simulated children": [simulate_volume(rng, spacing=1.5, infancy=age) for age in np.linspace(0.6, 1, 6)],
    }
    rows = []
    for group, scans in groups.items():
        spreads = np.nanquantile([measures(scan) for scan in scans], [0.5, 0, 1], axis=0).T
        rows.append([group, len(scans), *("{:.0f} ({:.0f}-{:.0f})".format(*spread) for spread in spreads)])
    print_table(["Heads", "Scans", "Brain, cm³", *(f"{name}, mm" for name in _POINTS)], rows)


if __name__ == "__main__":
    main()
