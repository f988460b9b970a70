"""How reliably and how accurately the finder and the grid work: `python -m benchmarks.finder [SECTION...]`."""

import csv
import sys
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from benchmarks import hard_scans
from benchmarks.common import SHARED, print_table
from benchmarks.hard_scans import Head, decimated, draw_head, hard_scan, subdivided
from benchmarks.meshmonk_peer import SEVEN, meshmonk_fit, meshmonk_landmarks
from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.finder import find_face
from craniofacial.face.found import MILLIMETRES_PER_UNIT
from craniofacial.formats.meshes import read_mesh
from craniofacial.landmarks.grid import Grid, sample_grid
from craniofacial.simulate.scans import random_pose
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh, transform_points

POSES = 20
HARD_SEEDS = range(10_000, 10_500)  # none of which the finder was tuned on
WRONG = 5.0  # mm, the mean over eye corners, nose tip and mouth corners
Rows = Iterator[list[str]]


@cache
def real_heads() -> dict[str, Head]:
    """Each public mesh with its publisher's points, if any, in RAS."""
    folder, heads = SHARED / "data/meshes", {}
    for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
        points = list(csv.reader((folder / row["landmarks"]).read_text().splitlines()))[1:] if row["landmarks"] else []
        landmarks = {label: np.array(place, float) * [-1, -1, 1] for label, *place in points}
        heads[row["file"].split(".")[0]] = Head(read_mesh(folder / row["file"]), landmarks)
    return heads


def _grid(mesh: Mesh) -> Floats:
    return sample_grid(mesh, find_face(mesh), Grid()).points


def _apart(first: Floats, second: Floats) -> float:
    return float(np.linalg.norm(first - second, axis=1).mean())


def _shuffled(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """The same surface in another pose, winding and order of vertices and triangles."""
    order = rng.permutation(len(mesh.points))
    moved = transform_points(random_pose(rng), mesh.points[order])
    return Mesh(moved, rng.permutation(np.argsort(order)[mesh.faces])[:, :: rng.choice([-1, 1])])


def stability() -> Rows:
    yield ["Mesh", "Quality", "Found", "Grid moves, mean (mm)", "Worst pose (mm)", "At half density (mm)"]
    rng = np.random.default_rng(0)
    for name, head in real_heads().items():
        face, reference, moves = find_face(head.mesh), _grid(head.mesh), []
        for _ in range(POSES):
            unit = (
                rng.choice(list(MILLIMETRES_PER_UNIT.values())) / MILLIMETRES_PER_UNIT[face.units] if face.units else 1
            )
            try:
                moves.append(_apart(reference, _grid(_shuffled(Mesh(head.mesh.points / unit, head.mesh.faces), rng))))
            except Refusal:
                continue
        halved = _apart(reference, _grid(decimated(head.mesh, 0.5)))
        found = f"{sum(move < WRONG for move in moves)} of {POSES}"
        yield [name, f"{face.quality:.2f}", found, f"{np.mean(moves):.2f}", f"{max(moves):.2f}", f"{halved:.2f}"]


def accuracy() -> Rows:
    yield ["Mesh", "Points", "No clicks (mm)", "MeshMonk from five points (mm)"]
    rng, errors = np.random.default_rng(0), []
    for name, head in real_heads().items():
        if labels := [label for label in SEVEN if label in head.landmarks]:
            truth, face = np.array([head.landmarks[label] for label in labels]), find_face(head.mesh)
            ours = face.to_scan(np.array([face.landmarks[label] for label in labels]))
            theirs = meshmonk_landmarks(meshmonk_fit(head.mesh, head.landmarks, rng))
            errors.append([_apart(ours, truth), _apart(np.array([theirs[label] for label in labels]), truth)])
            yield [name, str(len(labels)), *(f"{error:.2f}" for error in errors[-1])]
    yield ["Mean", "", *(f"{error:.2f}" for error in np.mean(errors, axis=0))]


def robustness() -> Rows:
    yield ["Simulated scans", "Count", "Found", "Refused", "Wrong, flagged", "Wrong, silent", "Median error (mm)"]
    results: dict[str, list[tuple[float, bool]]] = {"all": []}
    for seed in HARD_SEEDS:
        head, millimetres, done = hard_scan(np.random.default_rng(seed))
        try:
            face = find_face(head.mesh)
            found = face.to_scan(np.array([face.landmarks[label] for label in SEVEN]))
            error = millimetres * _apart(found, np.array([head.landmarks[label] for label in SEVEN]))
            right_unit = face.units is not None and MILLIMETRES_PER_UNIT[face.units] == millimetres
            result = error if right_unit else np.inf, bool(face.flags)
        except Refusal:
            result = np.nan, True
        for kind in ("all", *done):
            results.setdefault(kind, []).append(result)
    for kind, pairs in sorted(results.items()):
        errors, flagged = np.array(pairs).T
        wrong = errors >= WRONG
        counts = np.isnan(errors), wrong & (flagged > 0), wrong & (flagged == 0)
        row = [kind.replace("_", " "), str(len(errors)), f"{np.mean(errors < WRONG):.1%}"]
        yield [*row, *(str(count.sum()) for count in counts), f"{np.nanmedian(errors):.1f}"]


def surviving_share(head: Head, field: hard_scans.Field) -> float:
    """How much of a planted change of depth shows in the grid, each head in its own frame.

    The deformed head's grid is compared with the plain head's surface. The share is the slope of that difference
    on the true one, which is the same comparison with both heads in one frame.
    """
    plain, deformed = head.mesh, head.warped(field).mesh
    plain_face, face = find_face(plain), find_face(deformed)
    points = sample_grid(deformed, face, Grid()).points
    before = DepthMap.of(plain.transformed(plain_face.pose), np.arange(-80, 80, 0.4), np.arange(-140, 60, 0.4))
    seen, true = (
        p[:, 2] - before.sample(p[:, 0], p[:, 1])[0]
        for p in (points, transform_points(plain_face.pose, face.to_scan(points)))
    )
    _, across, up = before.sample(points[:, 0], points[:, 1])
    gentle = (np.hypot(across, up) < 2) & (np.abs(true - seen) < 5) & (np.abs(true) < 20)  # not over the nose's edge
    return float(seen[gentle] @ true[gentle] / (true[gentle] @ true[gentle]))


def survival() -> Rows:
    yield ["Planted", "Survives, mean of 20 heads", "Least"]
    for plant in (hard_scans.bump, *hard_scans.DEFORMITIES):
        rng, shares = np.random.default_rng(1), []
        for _ in range(20):
            head = draw_head(rng)
            shares.append(surviving_share(Head(subdivided(head.mesh), head.landmarks), plant(head, rng)))
        yield [plant.__name__.replace("_", " "), f"{np.mean(shares):.0%}", f"{min(shares):.0%}"]


SECTIONS: dict[str, Callable[[], Rows]] = {part.__name__: part for part in (stability, accuracy, robustness, survival)}


def main() -> None:
    for name in sys.argv[1:] or SECTIONS:
        header, *rows = SECTIONS[name]()
        print_table(header, rows)


if __name__ == "__main__":
    main()
