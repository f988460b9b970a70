"""The detector file: versioned JSON, described in docs/methods/paper-detector.md."""

import json
from pathlib import Path

import numpy as np

from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor import COMPONENTS, HIDDEN, Detector
from craniofacial.deface.gabor_bank import FEATURES
from craniofacial.errors import Refusal
from craniofacial.formats.output import write_text
from craniofacial.formats.reading import reading
from craniofacial.formats.versioned import read_object

FORMAT = "craniofacial-detector"
VERSION = 1
_SHAPES = {  # of each array, for one point
    "components": (FEATURES, COMPONENTS),
    "hidden": (COMPONENTS + 1, HIDDEN),
    "output": (HIDDEN + 1,),
    "from_nose": (2,),
    "shape": (2,),
    "covariance": (2, len(FEATURE_POINTS), 2),
}


def write_detector(path: Path, detector: Detector) -> None:
    """Write a detector atomically. It names no scan."""
    arrays = {name: getattr(detector, name).astype(float).round(7).tolist() for name in _SHAPES}
    write_text(path, json.dumps({"format": FORMAT, "version": VERSION, "points": FEATURE_POINTS, **arrays}) + "\n")


def read_detector(path: Path) -> Detector:
    with reading(path):
        stored = read_object(path)
        if stored.get("format") != FORMAT:
            raise Refusal("it is not a Craniofacial detector")
        if stored.get("version") != VERSION:
            raise Refusal(f"it is a detector of version {stored.get('version')}, and this release reads {VERSION}")
        arrays = {}
        for name, shape in _SHAPES.items():
            try:
                arrays[name] = np.asarray_chkfinite(stored[name], np.float32).reshape(len(FEATURE_POINTS), *shape)
            except (KeyError, OverflowError, TypeError, ValueError):
                raise Refusal(f"it is damaged: '{name}' is missing or malformed") from None
        if np.linalg.eigvalsh(arrays["covariance"].reshape(2 * len(FEATURE_POINTS), -1))[0] <= 0:
            raise Refusal("it is damaged: its covariance is not positive")
    return Detector(**arrays)
