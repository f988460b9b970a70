import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.errors import Refusal
from craniofacial.formats.markups import MARKUP_SUFFIXES, Markups, landmarks_off_mesh, read_markups, write_markups
from craniofacial.formats.meshes import read_mesh

IN_RAS = np.array([[-1.5, -2, 3], [np.nan] * 3, [4, -5, -6]])
FCSV = (
    "# Markups fiducial file version = 4.10\n# CoordinateSystem = {}\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
)


def fcsv(system, *rows):
    return FCSV.format(system) + "".join(f"id,{xyz},0,0,0,1,1,1,0,{label},,{status}\n" for xyz, label, status in rows)


def mrk(system, *points):
    return json.dumps({"markups": [{"type": "Fiducial", "coordinateSystem": system, "controlPoints": points}]})


SAME_POINTS = {
    "lps.mrk.json": mrk(
        "LPS",
        {"label": "n", "position": [1.5, 2, 3]},
        {"label": "prn", "position": "", "positionStatus": "missing"},
        {"label": "gn", "position": [-4, 5, -6], "positionStatus": "defined"},
    ),
    "RAS.MRK.JSON": mrk(
        "RAS",
        {"label": "n", "position": [-1.5, -2, 3]},
        {"label": "prn", "position": [0, 0, 0], "positionStatus": "undefined"},
        {"label": " gn", "position": [4, -5, -6]},
    ),
    "old.fcsv": fcsv(0, ("-1.5,-2,3", "n", ""), ("NA,NA,NA", "prn", ""), ("4,-5,-6", "gn", "")),
    "new.fcsv": fcsv("LPS", ("1.5,2,3", "n", ",2,0"), ("7,7,7", "prn", ",3,0"), ("-4,5,-6", '"gn"', ",2,0")),
    "through Excel.fcsv": fcsv("LPS,,,,", ("1.5,2,3", "n", ""), (",,", "prn", ""), ("-4,5,-6", "gn", "")) + ",,,\n",
    "plain.csv": "name,x,y,z\nn,1.5,2,3\nprn,NA,NA,NA\ngn,-4,5,-6\n",
    "european.csv": "Landmarks\nLabel;X (mm);Y (mm);Z (mm)\nn;1,5;2;3\nprn;9999;9999;9999\ngn;\u22124;5;-6\n",
    "from Slicer.csv": "label,r,a,s,defined\nn,-1.5,-2,3,1\nprn,0,0,0,0\ngn,4,-5,-6,1\n",
    "no header.tsv": "n\t1.5\t2\t3\nprn\tNA\tNA\tNA\ngn\t-4\t5\t-6\n",
}


def read(folder, name, text):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_markups(folder / name)


@pytest.mark.parametrize("name", SAME_POINTS)
def test_every_way_of_storing_landmarks_gives_those_points_in_ras(tmp_path, name):
    markups = read(tmp_path, name, SAME_POINTS[name])
    np.testing.assert_array_equal(markups.points, IN_RAS)
    assert markups.labels == ("n", "prn", "gn")
    assert list(markups.by_label()) == ["n", "gn"]


@pytest.mark.parametrize(("suffix", "kind"), [(".mrk.json", "Json"), (".fcsv", "Fiducial")])
def test_slicer_reads_ours_and_we_read_slicers(tmp_path, suffix, kind):
    slicer = pytest.importorskip("slicer")
    scene, path, labels = slicer.vtkMRMLScene(), tmp_path / f"顔{suffix}", ('a,"b', "prn", "顔")
    logic = slicer.vtkSlicerMarkupsLogic()
    logic.SetMRMLScene(scene)
    node = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    storage = scene.AddNewNodeByClass(f"vtkMRMLMarkups{kind}StorageNode")
    storage.SetFileName(str(path))
    write_markups(path, Markups(IN_RAS, labels, ("", "", "estimated")))
    assert storage.ReadData(node)
    assert tuple(map(node.GetNthControlPointLabel, range(3))) == labels
    assert [list(node.GetNthControlPointPosition(n)) for n in (0, 2)] == IN_RAS[[0, 2]].tolist()
    statuses = list(map(node.GetNthControlPointPositionStatus, range(3)))
    assert statuses == [node.PositionDefined, node.PositionMissing, node.PositionDefined]

    for system in (storage.CoordinateSystemLPS, storage.CoordinateSystemRAS):
        storage.SetCoordinateSystem(system)
        assert storage.WriteData(node)
        back = read_markups(path)
        np.testing.assert_array_equal(back.points, IN_RAS)
        assert (back.labels, back.descriptions) == (labels, ("", "", "estimated"))


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv", ".csv"])
def test_labels_that_look_like_formulas_are_kept(tmp_path, suffix):
    labels = ('="', '="a"', "'=a", "=a")
    write_markups(tmp_path / f"odd{suffix}", Markups(np.eye(4, 3), labels))
    assert read_markups(tmp_path / f"odd{suffix}").labels == labels


LABELS = st.text("ab1 ,;'\"=#%\\é顔", min_size=1, max_size=5).filter(lambda label: label == " ".join(label.split()))


@given(st.lists(LABELS, min_size=1, max_size=9), st.integers(0, 2**32), st.sampled_from(MARKUP_SUFFIXES))
def test_what_is_written_is_read_back(tmp_path_factory, labels, seed, suffix):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / f"round{suffix}"
    size = 10.0 ** rng.integers(-3, 4)
    points = rng.normal(scale=size, size=(len(labels), 3))
    points[rng.random(len(labels)) < 0.2] = np.nan
    write_markups(path, Markups(points, labels))
    back = read_markups(path)
    np.testing.assert_allclose(back.points, points, atol=1e-6 * size)
    assert suffix == ".tps" or list(back.labels) == labels


@given(st.data())
def test_a_damaged_file_is_refused_or_gives_labelled_points(tmp_path_factory, data):
    for name, text in SAME_POINTS.items():
        content, at = text.encode(), data.draw(st.integers(0, len(text)))
        damage = data.draw(st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"1e999", b"[]"]))
        try:
            markups = read(
                tmp_path_factory.getbasetemp(),
                name,
                content[:at] + damage + content[at + data.draw(st.sampled_from([0, 1, 999])) :],
            )
        except Refusal:
            continue
        assert markups.points.shape == (len(markups.labels), 3)
        assert not np.isinf(markups.points).any()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.mrk.json", "", "it is empty"),
        ("a.mrk.json", SAME_POINTS["lps.mrk.json"][:-9], "cut short"),
        ("a.mrk.json", '{"planes": 35}', "not a Slicer markups file"),
        ("a.mrk.json", mrk("LPS", {"position": [1, 2]}), "not a Slicer markups file"),
        ("a.mrk.json", mrk("LPS"), "no points"),
        ("a.fcsv", fcsv(2, ("1,2,3", "n", "")), "coordinate system is '2'"),
        ("a.fcsv", SAME_POINTS["new.fcsv"][:-26], "line 6 has"),
        ("a.csv", "id,sex\na,F\n", "no columns x, y and z"),
        ("a.csv", "name,x,y,z\nn,1,2,3 mm\n", "line 2 has '3 mm' where a number"),
        ("a.tps", "LM3=1\n1 2 3\nLM3=1\n1 2 3\n", "2 specimens"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(Refusal, match=f"^Cannot read {name}: .*{cause}"):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    "name", ["face3d_a.ply", "face3d_c.ply", "menpo_scan.obj", "meshmonk_demo.obj", "rvcg_humface.ply"]
)
def test_landmarks_off_their_mesh_are_reported_with_the_cause(shared, name):
    path = shared / "data/meshes" / name
    mesh, markups = read_mesh(path), read_markups(path.with_suffix(".landmarks.csv"))
    assert landmarks_off_mesh(markups, mesh) is None
    assert "LPS and the other RAS" in landmarks_off_mesh(Markups(markups.points * [-1, -1, 1], markups.labels), mesh)
    markups.points[1, 2] += 60
    report = landmarks_off_mesh(markups, mesh)
    assert report.startswith("1 of ") and report.endswith(f"({markups.labels[1]}).")
