"""Other defacers, each giving the voxels that it removes. Their answers are kept between runs."""

import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import nibabel
import numpy as np
from quickshear import quickshear

from benchmarks.heads import CACHE
from benchmarks.recognition import package_file
from craniofacial.arrays import Bools, Floats
from craniofacial.errors import Refusal
from craniofacial.formats.volumes import read_volume, write_volume
from craniofacial.simulate.volumes import HeadScan
from craniofacial.surface.volume import Volume

_QUICKSHEAR_BUFFER = 10.0  # its default of 10 voxels, as millimetres, so that it does not depend on the spacing


def niimath_command(source: Path, target: Path) -> list[str]:
    template, mask = (package_file("pydeface", f"data/{name}.nii.gz") for name in ("mean_reg2mean", "facemask"))
    return ["niimath", str(source), "-deface", str(template), str(mask), str(target)]


def niimath_cut(scan: HeadScan) -> Bools:
    return _niimath_cut(scan.volume.voxels, scan.volume.affine, version("niimath"))


@CACHE.cache
def _niimath_cut(voxels: Floats, affine: Floats, release: str) -> Bools:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.nii"), Path(folder, "out.nii.gz")
        write_volume(source, Volume(voxels, affine))
        if subprocess.run(niimath_command(source, target), capture_output=True).returncode:
            raise Refusal(f"niimath {release} failed.")
        return np.asarray(read_volume(target).volume.voxels != voxels)


def quickshear_cut(scan: HeadScan) -> Bools:
    if not scan.brain.any():
        raise Refusal("Quickshear needs a brain mask.")
    affine = scan.volume.affine
    ones, brain = (
        nibabel.Nifti1Image(mask.astype(np.uint8), affine) for mask in (np.ones_like(scan.brain), scan.brain)
    )
    upward = np.abs(affine[2, :3] / scan.volume.spacing).argmax()
    return np.asarray(quickshear(ones, brain, _QUICKSHEAR_BUFFER / scan.volume.spacing[upward]).dataobj) == 0
