"""What the command line writes opens in Slicer's scene, on the mesh that it came from."""

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.meshes import write_mesh
from Testing.in_slicer.host import user
from Testing.in_slicer.host.user import slicer

MESHES = ["lps.ply", "lps_vtp.vtp", "lps_stl.stl", "untagged.obj", "untagged_ply.ply", "ras.obj", "ras_vtk.vtk"]


@pytest.fixture(scope="module")
def extracted(scan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in MESHES:
        write_mesh(path := folder / "in" / name, scan.mesh)
        tag = b"SPACE=RAS" if name.startswith("ras") else b"no system" if name.startswith("untagged") else b"SPACE=LPS"
        path.write_bytes(path.read_bytes().replace(b"SPACE=LPS", tag))
    assert main(["extract", str(folder / "in"), "-o", str(folder / "out"), "--meshes", "--jobs", "1"]) == 0
    return folder


@pytest.mark.parametrize("name", MESHES)
def test_the_points_lie_on_their_mesh(scene, extracted, scan, name):
    model, stem = user.open_model(extracted / "in" / name), name.split(".")[0]
    points = user.open_markups(extracted / f"out/{stem}.mrk.json")
    assert points.GetNumberOfControlPoints() == 1225
    assert user.distances_to(model, user.world_points(points)[::11]).max() < 0.01
    flip = [-1, -1, 1] if name.startswith("ras") else 1  # the tag alone says where those numbers lie
    named = user.open_markups(extracted / f"out/named/{stem}.mrk.json")
    assert np.linalg.norm(user.point(named, "ex_l") - scan.landmarks["ex_l"] * flip) < 5


def test_the_transform_takes_the_scan_to_its_normalised_mesh(scene, extracted):
    points = user.open_markups(extracted / "out/untagged.mrk.json")
    pose, storage = scene.AddNewNodeByClass("vtkMRMLTransformNode"), slicer.vtkMRMLTransformStorageNode()
    storage.SetFileName(str(extracted / "out/normalised/untagged.tfm"))
    assert storage.ReadData(pose)
    points.SetAndObserveTransformNodeID(pose.GetID())
    normalised = user.open_model(extracted / "out/normalised/untagged.ply")
    assert user.distances_to(normalised, user.world_points(points)[::11]).max() < 0.01
