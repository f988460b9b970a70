"""The judge of privacy: dlib's face recogniser, on skin renders."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dlib
import numpy as np

from benchmarks.renders import shaded, view_depths
from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh

PROBE_YAW, PROBE_PITCH = 10.0, 5.0
_USUAL_BOX = (60, 100, 235, 275)  # where a face lies in a render centred on its nasion


def package_file(package: str, name: str) -> Path:
    """A file that a package ships, found without importing the package."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f'This benchmark needs {package}: pip install -e ".[benchmark]"')
    return Path(spec.origin).parent / name


@cache
def _models() -> tuple[Any, Any, Any]:
    folder = package_file("face_recognition_models", "models")
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(folder / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def render(skin: Mesh, view: Floats) -> Ints:
    return np.repeat(shaded(view_depths(skin, view))[..., None], 3, axis=2)


def alignment(picture: Ints) -> Any:
    """dlib's five points on an untouched face."""
    detector, predictor, _ = _models()
    boxes = detector(picture)
    return predictor(picture, max(boxes, key=lambda box: box.area()) if boxes else dlib.rectangle(*_USUAL_BOX))


def embedding(picture: Ints, points: Any) -> Floats:
    return np.array(_models()[2].compute_face_descriptor(picture, points))


def ranks(gallery: Floats, probes: Floats) -> Ints:
    """Where each probe's own person stands among the gallery (1 is a match), by cosine once each side is centred.

    Both are (people, 128). A probe of NaN, a scan that was never released, gets rank 0.
    """
    released = ~np.isnan(probes[:, 0])
    gallery, probes = gallery - gallery.mean(axis=0), probes - probes[released].mean(axis=0)
    likeness = probes @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T
    return np.asarray((likeness >= likeness.diagonal()[:, None]).sum(axis=1))
