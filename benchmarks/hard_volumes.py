"""The default defacing on altered scans: `python -m benchmarks.hard_volumes [--only ALTERATION ...]`."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from benchmarks.common import print_table
from benchmarks.heads import real_head
from benchmarks.renders import tissue_mask
from craniofacial.arrays import Bools, Floats
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.job import deface
from craniofacial.errors import Refusal
from craniofacial.simulate.alterations import biased, cropped, ghosted, noisy, oblique, thick, tilted, wrapped
from craniofacial.simulate.volumes import HeadScan, simulate_volume
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.tissue import nearest_values, room_in_view
from craniofacial.surface.volume import Volume

REAL = ("t1_ds31", "t1_child3y", "t1_uih_a", "t1_xa30_2mm", "t1_bis_2mm", "t1_nv_ext2")
SIMULATED = (("T2", 0.0), ("FLAIR", 0.0), ("CT", 0.0), ("PET", 0.0), ("T1", 1.0), ("T2", 0.8), ("CT", 1.0))
FAULTS = ("Refused", "Brain cut", "A feature left", "Wrapped nose left")
_NEAR = np.vstack([np.zeros(3), 1.5 * np.eye(3), -1.5 * np.eye(3)])


def _nose_base(scan: HeadScan) -> Floats:
    return scan.landmarks["sn"] + [0, 2, 0]


def _levels(scan: HeadScan) -> tuple[float, float]:
    return float(np.quantile(scan.volume.voxels, 0.02)), float(np.median(scan.volume.voxels[scan.brain]))


def _head(scan: HeadScan) -> Bools:
    air, tissue = _levels(scan)
    return tissue_mask(scan.volume, air + 0.2 * (tissue - air))


def _bright_air(scan: HeadScan) -> HeadScan:
    """Noise as bright as tissue all round the head, as in an MP2RAGE ratio image."""
    air, tissue = _levels(scan)
    noise = air + (tissue - air) * np.random.default_rng(0).normal(0.8, 0.35, scan.brain.shape).clip(0, 2)
    voxels = np.where(_head(scan), scan.volume.voxels, noise).astype(np.float32)
    return replace(scan, volume=Volume(voxels, scan.volume.affine))


def _without_bone(scan: HeadScan) -> HeadScan:
    """Brain 4 mm under the skin over the left brow and over the left ear, as after a craniectomy."""
    volume, eye, brain = scan.volume, scan.landmarks["ex_l"], scan.brain.copy()
    core = ndimage.distance_transform_edt(_head(scan), volume.spacing) > 16
    room = ndimage.distance_transform_edt(~core, volume.spacing) <= 12  # under the scalp, and not into an ear
    indices = np.argwhere(room & ndimage.binary_dilation(brain, iterations=round(9 / volume.spacing.min())))
    points = transform_points(volume.affine, indices.astype(float))
    for centre in eye + np.array([[18, 10, 32], [-25, -75, 5]]):
        opened = (np.linalg.norm(points - centre, axis=1) < 28) & (points[:, 2] > centre[2] - 14)
        brain[tuple(indices[opened].T)] = True
    voxels = np.where(brain & ~scan.brain, _levels(scan)[1], volume.voxels).astype(np.float32)
    return HeadScan(Volume(voxels, volume.affine), brain, scan.landmarks)


ALTERATIONS: dict[str, Callable[[HeadScan], HeadScan]] = {
    "none": lambda scan: scan,
    "6 mm axial": lambda scan: thick(scan, 6),
    "5 mm coronal": lambda scan: thick(scan, 5, "front"),
    "oblique, 4 mm": lambda scan: thick(oblique(scan), 4),
    "chin up 30°": lambda scan: tilted(scan, 30, 8, 10),
    "chin down 25°, turned 30°": lambda scan: tilted(scan, -25, -10, 30),
    "noise 15%": lambda scan: noisy(scan, np.random.default_rng(0), 0.15),
    "front 5 times darker": lambda scan: biased(scan, 5),
    "chin 5 times darker": lambda scan: biased(scan, 5, "bottom"),
    "ghost 15%": lambda scan: ghosted(scan, 0.15),
    "ghost 15% sideways": lambda scan: ghosted(scan, 0.15, 40, "right"),
    "bright air": _bright_air,
    "craniectomy": _without_bone,
    "no mouth in view": lambda scan: cropped(scan, scan.landmarks["al_l"]),
    "no nose tip in view": lambda scan: cropped(scan, _nose_base(scan), "front"),
    "one eye in view": lambda scan: cropped(scan, scan.landmarks["en_r"], "right"),
    "no vault in view": lambda scan: cropped(scan, scan.landmarks["en_l"] + [0, 0, 35], "top"),
    "wrapped nose": lambda scan: wrapped(scan, _nose_base(scan)),
}
_MR_ONLY = [name for name in ALTERATIONS if any(word in name for word in ("dark", "ghost", "bright", "wrapped"))]


def scans() -> Iterator[tuple[str, HeadScan]]:
    yield from ((name, real_head(name).scan) for name in REAL)
    for seed, (modality, infancy) in enumerate(SIMULATED):
        scan = simulate_volume(np.random.default_rng([4, seed]), modality, spacing=1.5, infancy=infancy)
        yield f"simulated {modality}{' infant' * bool(infancy)}", scan


def faults(original: HeadScan, alteration: str) -> dict[str, str]:
    """What went wrong, judged by the true brain and points rather than by the product's own checks."""
    scan = ALTERATIONS[alteration](original)
    try:
        mask = Volume(deface(scan.volume).mask, scan.volume.affine)
    except Refusal as refusal:
        return {"Refused": str(refusal)}
    found = {}
    if lost := np.count_nonzero(mask.voxels & scan.brain):
        found["Brain cut"] = f"{lost} voxels"
    points = {name: scan.landmarks[name] for name in FEATURE_POINTS if name in scan.landmarks}
    if left := [
        n for n, p in points.items() if room_in_view(mask, p) > 2 and not nearest_values(mask, p + _NEAR).any()
    ]:
        found["A feature left"] = " ".join(left)
    if alteration == "wrapped nose" and (share := _wrapped_left(original, replace(scan, volume=mask))) > 0.1:
        found["Wrapped nose left"] = f"{share:.0%}"
    return found


def _wrapped_left(original: HeadScan, cut: HeadScan) -> float:
    """Of the wrapped signal that landed in air, the share that is still there."""
    plain, folded = (alter(original, _nose_base(original), "front").volume for alter in (cropped, wrapped))
    air, tissue = _levels(original)
    faint = air + 0.25 * (tissue - air)
    landed = np.argwhere((folded.voxels > 2 * faint - air) & (plain.voxels < faint))
    return float(1 - cut.volume.voxels[tuple(landed.T)].mean()) if len(landed) > 20 else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ALTERATIONS, default=list(ALTERATIONS))
    alterations = parser.parse_args().only
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, scan in scans():
        for alteration in alterations:
            if alteration in _MR_ONLY and ("CT" in name or "PET" in name):
                continue
            counts[alteration]["Scans"] += 1
            for fault, detail in faults(scan, alteration).items():
                counts[alteration][fault] += 1
                print(f"- {name}, {alteration}: {fault.lower()}: {detail}", flush=True)
    rows = ([name, *(counts[name][column] for column in ("Scans", *FAULTS))] for name in alterations)
    print_table(["Alteration", "Scans", *FAULTS], rows)


if __name__ == "__main__":
    main()
