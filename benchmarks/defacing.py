"""Brain kept, tissue changed and faces still matched: `python -m benchmarks.defacing [--help]`.

Simulated heads, peers' cuts and embeddings are cached by their inputs in the system's temporary folder.
"""

import argparse
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest

from benchmarks import recognition, renders
from benchmarks.common import print_table
from benchmarks.defacing_peers import niimath_cut, quickshear_cut
from benchmarks.heads import CACHE, CHILDREN, GALLERY, Head, manifest, real_head, simulated_head
from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.deface.job import deface, deface_sighted, filled
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.face.in_volume import require_face
from craniofacial.surface.skin import find_skin
from craniofacial.surface.volume import Volume

OURS = {
    "minimal": Settings(),
    f"minimal, {'no ' * Settings().nasion}nasion patch": Settings(nasion=not Settings().nasion),
    "squares": Settings("squares"),
    "shear": Settings("shear"),
    "full": Settings("full"),
}
PEERS = {"quickshear": quickshear_cut, "niimath": niimath_cut}
TREATMENTS = ("untouched", *OURS, *PEERS)
_TUNED_ON = 5 * GALLERY  # the cut was designed on the simulated heads before this one
_JUDGE = inspect.getsource(recognition) + inspect.getsource(renders)


@dataclass(frozen=True, eq=False)
class Result:
    """One treatment of one head. `brain` counts voxels, and is None without a good mask."""

    head: str
    refusal: str = ""
    brain: int | None = None
    tissue: float = np.nan
    probe: Floats | None = None
    picture: Ints | None = None


@CACHE.cache
def _enrolled(volume: Volume, level: float, front: Floats, turned: Floats, judge: str) -> tuple[Floats, object]:
    """The gallery's embedding, and the points of the untouched probe, which align every treatment's."""
    skin = renders.isosurface(volume, level)
    picture = recognition.render(skin, front)
    points = recognition.alignment(recognition.render(skin, turned))
    return recognition.embedding(picture, recognition.alignment(picture)), points


@CACHE.cache
def _probed(volume: Volume, level: float, turned: Floats, points: object, judge: str) -> tuple[Floats, Ints]:
    picture = recognition.render(renders.isosurface(volume, level), turned)
    return recognition.embedding(picture, points), picture[..., 0]


def _cutter(head: Head) -> Callable[[str], tuple[Bools, float]]:
    """Each treatment's voxels and fill. Peers fill with air too, which spares them their block of water in CT."""
    volume = head.scan.volume
    sighting = cache(lambda: require_face(find_skin(volume)))

    def cut(treatment: str) -> tuple[Bools, float]:
        if treatment in OURS:
            defacing = deface_sighted(volume, sighting(), OURS[treatment])
            return defacing.mask, defacing.fill
        mask = PEERS[treatment](head.scan) if treatment in PEERS else np.zeros_like(head.scan.brain)
        return mask, -1000 if head.level < 0 else 0

    return cut


def treat(heads: Iterable[Head], treatments: Sequence[str]) -> tuple[Floats, dict[str, list[Result]]]:
    """The gallery (heads, 128), NaN for a head that is not in it, and each treatment's results."""
    gallery, results = [], dict[str, list[Result]]((name, []) for name in treatments)
    for head in heads:
        volume, brain, cut = head.scan.volume, head.scan.brain, _cutter(head)
        tissue = renders.tissue_mask(volume, head.level)
        enrolled = np.full(128, np.nan)
        if head.in_gallery:
            turned = head.view(recognition.PROBE_YAW, recognition.PROBE_PITCH)
            enrolled, points = _enrolled(volume, head.level, head.view(), turned, _JUDGE)
        gallery.append(enrolled)
        for name in treatments:
            try:
                mask, fill = cut(name)
            except Refusal as refusal:
                results[name].append(Result(head.name, str(refusal)))
                continue
            after = Volume(filled(volume.voxels, mask, fill), volume.affine)
            probe = _probed(after, head.level, turned, points, _JUDGE) if head.in_gallery else ()
            lost = int(np.count_nonzero(mask & brain)) if brain.any() else None
            changed = np.count_nonzero(mask & tissue) * abs(np.linalg.det(volume.affine)) / 1000
            results[name].append(Result(head.name, "", lost, changed, *probe))
    return np.array(gallery), results


def _ranks(gallery: Floats, results: Sequence[Result], size: int) -> Ints:
    """The rank of each released probe, in galleries of `size` people in a row."""
    probes = np.array([np.full(128, np.nan) if each.probe is None else each.probe for each in results])
    enrolled = np.flatnonzero(np.isfinite(gallery[:, 0]))
    groups = np.split(enrolled, range(size, len(enrolled), size))
    ranks = np.concatenate([recognition.ranks(gallery[group], probes[group]) for group in groups])
    return np.asarray(ranks[ranks > 0])


def report(title: str, gallery: Floats, results: dict[str, list[Result]], pictures: Path | None) -> None:
    size = min(GALLERY, np.isfinite(gallery[:, 0]).sum())
    print(f"\n{len(gallery)} {title} scans; galleries of {size} people, so chance is {1 / size:.1%}\n")
    rows, notes = [], []
    for name, each in results.items():
        ranks, lost = _ranks(gallery, each, size), [one.brain for one in each if one.brain is not None]
        matched = int(np.sum(ranks == 1))
        low, high = binomtest(matched, len(ranks)).proportion_ci(method="wilson")
        adults = [one.tissue for one in each if not one.refusal and one.head not in CHILDREN]
        rows.append(
            [
                name,
                sum(bool(one.refusal) for one in each),
                f"{sum(lost):,} in {np.count_nonzero(lost)} of {len(lost)}",
                f"{np.median(adults):.0f} ({min(adults):.0f}-{max(adults):.0f})",
                f"{matched}/{len(ranks)} = {matched / len(ranks):.1%} ({low:.0%}-{high:.0%})",
                f"{ranks.mean():.1f}",
            ]
        )
        troubled = [one for one in each if name in OURS and (one.refusal or one.brain)]
        notes += [f"- {name}, {one.head}: {one.refusal or f'{one.brain} brain voxels'}" for one in troubled]
        if pictures:
            _save_sheet(pictures / f"{title} {name}.png", [one.picture for one in each if one.picture is not None])
    header = ["Treatment", "Refused", "Brain voxels, in scans", "Tissue, cm³", "Matched (95% interval)", "Mean rank"]
    print_table(header, rows)
    print("\n".join(notes))


def _save_sheet(path: Path, pictures: Sequence[Ints]) -> None:
    height, width = pictures[0].shape
    sheet = Image.new("L", (6 * width, 4 * height))
    for number, picture in enumerate(pictures[:24]):
        sheet.paste(Image.fromarray(picture), (number % 6 * width, number // 6 * height))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def _verdict(name: str) -> str:
    try:
        return f"defaced, {deface(real_head(name).scan.volume).removed_cm3:.0f} cm³"
    except Refusal as refusal:
        return str(refusal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--galleries", type=int, default=5, help="how many simulated galleries")
    parser.add_argument("--no-real", action="store_true", help="leave out the real heads")
    parser.add_argument("--only", nargs="+", choices=TREATMENTS, default=TREATMENTS, help="these treatments")
    parser.add_argument("--pictures", type=Path, help="a folder for the probes, which show real faces")
    options = parser.parse_args()
    if not options.no_real:
        rendered = [name for name in manifest() if np.isfinite(real_head(name).level)]
        report("real", *treat(map(real_head, rendered), options.only), options.pictures)
        others = [name for name in manifest() if name not in rendered]
        print_table(["Scan", "Face in view", "minimal"], [[n, manifest()[n]["eyes"], _verdict(n)] for n in others])
    numbers = range(_TUNED_ON, _TUNED_ON + GALLERY * options.galleries)
    report("simulated", *treat(map(simulated_head, numbers), options.only), options.pictures)


if __name__ == "__main__":
    main()
