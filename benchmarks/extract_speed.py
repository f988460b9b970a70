"""`extract` beside MeshMonk, and Procrustes analysis beside ktch, on one core each."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import CRANIOFACIAL, make_cohort, print_table, scratch, time_call, time_command
from benchmarks.meshmonk_peer import meshmonk_fit, meshmonk_mask
from craniofacial.arrays import Floats
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.formats.markups import read_markups
from craniofacial.formats.meshes import read_mesh
from craniofacial.landmarks.procrustes import align_to, generalised_procrustes
from craniofacial.landmarks.recipe import Recipe
from craniofacial.simulate.scans import random_pose, simulate_head
from craniofacial.surface.align import similarity
from craniofacial.surface.closest import Locator
from craniofacial.surface.depth import depth_map
from craniofacial.surface.mesh import Mesh, transform_points

HEADS, PEER_HEADS = 40, 2


def closeness(scan: Mesh, mask: Mesh, truth: Mapping[str, Floats]) -> tuple[float, float]:
    """Mean millimetres from the mask's vertices to the scan, and from the scan's visible central face to the mask."""
    mean = landmarks_of(load_prior().mean)
    upright = similarity(np.array([truth[label] for label in mean]), np.array(list(mean.values())))
    xs, ys = np.arange(-40.0, 41), np.arange(-95.0, 21)
    seen = np.dstack([*np.meshgrid(xs, ys), depth_map(scan.transformed(upright), xs, ys)]).reshape(-1, 3)
    central = transform_points(np.linalg.inv(upright), seen)
    to_scan, to_mask = Locator(scan).closest(mask.points, 16), Locator(mask).closest(central, 16)
    return float(to_scan.distances.mean()), float(to_mask.distances.mean())


def extraction_rows(folder: Path) -> Iterator[list[Any]]:
    make_cohort(folder, HEADS, seed=1)
    files = sorted((folder / "meshes").iterdir())[:PEER_HEADS]
    truths = [read_markups(folder / "landmarks" / f"{path.stem}.csv").by_label() for path in files]
    rng, fitted = np.random.default_rng(0), list[Floats]()

    def run_peer() -> None:
        fitted.extend(meshmonk_fit(read_mesh(path), truth, rng) for path, truth in zip(files, truths, strict=True))

    def mean_closeness(masks: list[Mesh]) -> list[float]:
        each = [closeness(read_mesh(f), mask, t) for f, mask, t in zip(files, masks, truths, strict=True)]
        return np.array(each).mean(axis=0).round(3).tolist()

    peer = time_call(run_peer)
    cpu, masks = peer.cpu / PEER_HEADS, [Mesh(points, meshmonk_mask().faces) for points in fitted]
    yield ["MeshMonk, from five points", len(fitted[0]), cpu, peer.wall / PEER_HEADS, 1.0, *mean_closeness(masks)]
    for method in ("grid", "landmarks", "dense", "mask"):
        recipe, out = Recipe(method), folder / method
        ours = time_command([*CRANIOFACIAL, "extract", folder / "meshes", "-o", out, "--method", method, "-j", 1])
        gaps: list[Any] = ["", ""]
        if method in ("dense", "mask") and (faces := recipe.triangles) is not None:
            gaps = mean_closeness([Mesh(read_markups(out / f"{path.stem}.mrk.json").points, faces) for path in files])
        yield [
            f"extract, {method}",
            len(recipe.labels),
            ours.cpu / HEADS,
            ours.wall / HEADS,
            cpu * HEADS / ours.cpu,
            *gaps,
        ]


def procrustes_rows() -> Iterator[list[Any]]:
    from ktch.landmark import GeneralizedProcrustesAnalysis

    rng = np.random.default_rng(0)
    shapes = np.array([transform_points(random_pose(rng), simulate_head(rng).points[:1225]) for _ in range(500)])
    for scale in (True, False):
        # ktch may reflect, so it gets shapes that face one way; ours are the same ones.
        faced = align_to(shapes, shapes[0], scale=False)
        theirs = GeneralizedProcrustesAnalysis(n_dim=3, scaling=scale)
        flat = faced.reshape(len(faced), -1)
        peer = time_call(lambda: theirs.fit_transform(flat), 2)  # noqa: B023
        ours = time_call(lambda: generalised_procrustes(faced, scale=scale), 3)  # noqa: B023
        expected, aligned = (
            theirs.fit_transform(flat).reshape(-1, 3),
            generalised_procrustes(shapes, scale=scale).shapes,
        )
        turned = align_to(aligned.reshape(1, -1, 3), expected, scale=False)[0]  # one turn of the whole cohort
        difference = f"{np.abs(turned - expected).max():.0e}"
        yield [
            "removed" if scale else "kept",
            ours.cpu,
            ours.wall,
            peer.cpu,
            peer.wall,
            peer.cpu / ours.cpu,
            difference,
        ]


def main() -> None:
    with threadpool_limits(1), scratch() as folder:
        header = ["Size", "CPU s", "Wall s", "ktch CPU s", "ktch wall s", "Times faster", "Largest difference"]
        print_table(header, procrustes_rows())
        header = ["Tool", "Points", "CPU s a head", "Wall s", "Times faster", "Mask to scan, mm", "Scan to mask, mm"]
        print_table(header, extraction_rows(folder))


if __name__ == "__main__":
    main()
