"""The head volumes that the defacing benchmarks run on, real and simulated, with what is known about each."""

import csv
import inspect
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib
import numpy as np

from benchmarks.common import DATA
from benchmarks.renders import camera
from craniofacial.arrays import Floats
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor_training import Example, example_of
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.formats.volumes import read_volume
from craniofacial.simulate import anatomy, volumes
from craniofacial.simulate.alterations import tilted
from craniofacial.simulate.volumes import HeadScan, volume_of_head
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.skin import skin_surface

LABELS = Path(__file__).with_name("labels")
CACHE = joblib.Memory(Path(tempfile.gettempdir()) / "craniofacial-benchmarks", compress=1, verbose=0)
GALLERY = 23
SIMULATED_SPACING = 1.5
SKIN_LEVELS = {"T1": 200.0, "T2": 130.0, "FLAIR": 150.0, "PD": 240.0, "CT": -500.0}  # one gallery of each
CHILDREN = ("t1_child3y", "avg_infant")
_PRIOR_NAMES = {"nasion": "se", "lpa": "t_l", "rpa": "t_r"}


@dataclass(frozen=True, eq=False)
class Head:
    """A scan, whose brain is empty unless a good mask exists, and the level at which its skin renders best."""

    name: str
    person: str
    scan: HeadScan
    level: float
    in_gallery: bool

    def view(self, yaw: float = 0.0, pitch: float = 0.0) -> Floats:
        """A camera on the nasion, squared to the face by its known points and then turned by these degrees."""
        mean, known = landmarks_of(load_prior().mean), self.scan.landmarks
        points = np.array([(known[name], mean[_PRIOR_NAMES.get(name, name)]) for name in known])
        turn = similarity(points[:, 0], points[:, 1], scaling=False)[:3, :3]
        return camera(known["nasion" if "nasion" in known else "se"], turn, yaw, pitch)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


@cache
def manifest() -> dict[str, dict[str, str]]:
    """The description of each real volume, by its file's name without suffixes."""
    return {row["file"].split(".")[0]: row for row in _rows(DATA / "mri/manifest.csv") if "." in row["file"]}


@cache
def labelled_points() -> Mapping[str, Mapping[str, Floats]]:
    """The model-labelled points of each real scan, in RAS; those out of view or unclear are absent."""
    points: dict[str, dict[str, Floats]] = {}
    for row in _rows(LABELS / "head_points.csv"):
        points.setdefault(row["scan"], {})[row["point"]] = np.array([row[axis] for axis in "ras"], float)
    return points


def real_head(name: str) -> Head:
    """A real scan. The gallery takes each person's first scan that shows both eyes and the whole nose."""
    row = manifest()[name]
    volume = read_volume(DATA / "mri" / row["file"]).volume
    brain = np.zeros(volume.voxels.shape, bool)
    if row["brain_mask"] == "good":
        brain = read_volume(DATA / f"mri/brain/{name}.nii.gz").volume.voxels > 0
    level = {each["scan"]: float(each["level"]) for each in _rows(LABELS / "skin_levels.csv")}.get(name, np.nan)
    whole = [
        n for n, r in manifest().items() if r["person"] == row["person"] != "-" and r["eyes"] == r["nose"] == "yes"
    ]
    scan = HeadScan(volume, brain, labelled_points().get(name, {}))
    return Head(name, row["person"], scan, level, whole[:1] == [name])


def annotated_examples() -> dict[str, Example]:
    """The real scans with labels on the face, as the Gabor detector trains on them."""
    heads = (real_head(name) for name, points in labelled_points().items() if points.keys() & set(FEATURE_POINTS))
    return {head.name: example_of(skin_surface(head.scan.volume), head.scan.landmarks, head.person) for head in heads}


@cache
def _head_model() -> dict[str, np.ndarray]:
    model = dict(np.load(DATA / "head_model/head_model.npz"))
    return {**model, "modes": model["modes"].astype(np.float32)}


def simulated_head(number: int) -> Head:
    """A seeded adult from the full head model, nodding and turned a little; each 23 in a row share a modality."""
    modality = list(SKIN_LEVELS)[number // GALLERY % len(SKIN_LEVELS)]
    scan = _simulated_scan(number, modality, SIMULATED_SPACING, inspect.getsource(volumes) + inspect.getsource(anatomy))
    return Head(f"simulated_{number:03d}", str(number), scan, SKIN_LEVELS[modality], True)


@CACHE.cache
def _simulated_scan(number: int, modality: str, spacing: float, simulator: str) -> HeadScan:
    """The simulator's source is an argument so that a change to it empties the cache."""
    model, rng = _head_model(), np.random.default_rng([3, number])
    points = model["mean"] + np.tensordot(rng.standard_normal(len(model["modes"]), np.float32), model["modes"], 1)
    landmarks = dict(zip(map(str, model["landmark_names"]), points[model["landmark_ids"]], strict=True))
    scan = volume_of_head(Mesh(points, model["faces"]), landmarks, rng, modality, spacing=spacing)
    return tilted(scan, *rng.normal(0, [7, 3, 3]))
