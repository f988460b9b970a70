"""Each detector against the model-labelled points of the real heads: `python -m benchmarks.feature_points`."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from benchmarks.common import print_table
from benchmarks.heads import annotated_examples, labelled_points, real_head
from craniofacial.arrays import Floats
from craniofacial.deface.features import FEATURE_POINTS, feature_points
from craniofacial.deface.gabor_training import error_summary, leave_one_out
from craniofacial.deface.job import deface
from craniofacial.errors import Refusal

FIDUCIALS = ("nasion", "lpa", "rpa")
_CORONAL = [0, 2]
_LOST = 10.0  # millimetres of mean error, from which the face was not found


def default_errors() -> dict[str, dict[str, Floats]]:
    """Found minus labelled in RAS, by point and then by scan."""
    errors: dict[str, dict[str, Floats]] = defaultdict(dict)
    for name, labels in labelled_points().items():
        try:
            defacing = deface(real_head(name).scan.volume)
        except Refusal as refusal:
            print(f"{name} was refused: {refusal}")
            continue
        for point, found in {**feature_points(defacing.face), **defacing.fiducials}.items():
            if point in labels:
                errors[point][name] = found - labels[point]
    return errors


def _detector_row(name: str, errors: Floats) -> list[object]:
    lost = np.sum(np.nanmean(np.linalg.norm(errors, axis=-1), axis=1) > _LOST)
    return [name, *(f"{figure:.1f}" for figure in error_summary(errors)), f"{lost} of {len(errors)}"]


def _point_row(name: str, errors: Mapping[str, Mapping[str, Floats]], points: tuple[str, ...]) -> list[object]:
    distances = np.linalg.norm([error for point in points for error in errors[point].values()], axis=1)
    labelled = sum(point in labels for point in points for labels in labelled_points().values())
    figures = distances.mean(), np.median(distances), distances.max()
    return [name, f"{len(distances)} of {labelled}", *(f"{figure:.1f}" for figure in figures)]


def main() -> None:
    errors, examples = default_errors(), annotated_examples()
    absent = np.full(3, np.nan)
    fitted = np.array([[errors[point].get(name, absent) for point in FEATURE_POINTS] for name in examples])
    detectors = {"Statistical head (default)": fitted[..., _CORONAL]}
    detectors |= {f"Gabor, {name}": each for name, each in leave_one_out(list(examples.values())).items()}
    print_table(
        ["Detector, in the coronal plane (mm)", "Across", "Down", "Mean distance", "Median distance", "Faces lost"],
        [_detector_row(name, each) for name, each in detectors.items()],
    )
    groups: dict[str, tuple[str, ...]] = {"The ten points": FEATURE_POINTS}
    for stem in dict.fromkeys(point.split("_")[0] for point in FEATURE_POINTS):
        groups[stem] = tuple(point for point in FEATURE_POINTS if point.startswith(stem))
    groups |= {name: (name,) for name in FIDUCIALS}
    print_table(
        ["Default, in three dimensions (mm)", "Points", "Mean", "Median", "Largest"],
        [_point_row(name, errors, points) for name, points in groups.items()],
    )


if __name__ == "__main__":
    main()
