"""Which parts of a face are there: how closely the skin's relief follows a face's, part by part."""

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.face.head_fit import HeadFit

_LEAST_IN_VIEW = 0.25  # of a part, for it to be judged
_NEAR, _FAR = 2.0, 12.0  # mm between skin and model: a match, and no longer the same surface


def part_regions(head: HeadFit) -> dict[str, Bools]:
    """Each part's pixels on the lattice of `head.front`."""
    x, y = np.meshgrid(head.front.xs, head.front.ys)
    at, size = head.landmarks, head.size

    def oval(centre: Floats, half_width: float, half_height: float) -> Bools:
        return np.asarray(((x - centre[0]) / half_width) ** 2 + ((y - centre[1]) / half_height) ** 2 < 1)

    return {
        "right eye": oval(0.6 * at["en_r"] + 0.4 * at["ex_r"], 27 * size, 21 * size),
        "left eye": oval(0.6 * at["en_l"] + 0.4 * at["ex_l"], 27 * size, 21 * size),
        "nose": oval(0.7 * at["sn"] + 0.3 * at["se"], 27 * size, max(0.42 * (at["se"][1] - at["sn"][1]), 8)),
        "mouth": oval(0.5 * (at["sto"] + at["li"]), 33 * size, max(0.5 * (at["sn"][1] - at["sl"][1]), 8)),
    }


def likeness_of_parts(head: HeadFit) -> dict[str, float]:
    """For each part in view, from 1 where the skin has the fitted face's relief to 0 where it has none of it.

    Relief is depth less its best quadric, since any round object matches a quadric.
    """
    model, skin = head.model_front.depths, head.front.depths
    x, y = np.meshgrid(head.front.xs, head.front.ys)
    in_view = head.room(np.stack([x, y, model], axis=-1)) > 2
    slope_y, slope_x = np.gradient(model, head.front.ys, head.front.xs)
    gap = np.abs(skin - model)
    near = gap < _NEAR * np.sqrt(1 + slope_x**2 + slope_y**2)
    likeness = {}
    for name, region in part_regions(head).items():
        visible = region & in_view
        if visible.sum() <= _LEAST_IN_VIEW * region.sum():
            continue
        here = visible & (gap < _FAR)
        likeness[name] = 0.0
        if here.sum() > 30:
            match = _concordance(x[here], y[here], model[here], skin[here])
            likeness[name] = max(match, 0) * min(float(near[visible].mean()) / 0.65, 1)
    return likeness


def _concordance(x: Floats, y: Floats, first: Floats, second: Floats) -> float:
    u, v = x - x.mean(), y - y.mean()
    quadrics = np.linalg.qr(np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=1))[0]
    a, b = (depths - quadrics @ (quadrics.T @ depths) for depths in (first, second))
    return float(2 * a @ b / (a @ a + b @ b + 1e-9))
