import numpy as np
import pytest
import SimpleITK

from craniofacial.errors import Refusal
from craniofacial.formats.corrections import Correction, correction_path, read_correction, write_correction
from craniofacial.formats.extraction import read_ids
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.transforms import write_transform
from craniofacial.simulate.scans import random_pose
from craniofacial.surface.mesh import transform_points


def test_a_correction_comes_back_and_an_empty_one_leaves_no_file(tmp_path):
    write_correction(tmp_path, "a", Correction({"prn": [1, 2, 3.5]}, ([0, 0, 1], [1, 0, 0]), "cm", True, True, "é"))
    read = read_correction(tmp_path, "a")
    assert (read.points["prn"].tolist(), np.array(read.plane).tolist()) == ([1, 2, 3.5], [[0, 0, 1], [1, 0, 0]])
    assert (read.units, read.mirror, read.exclude, read.note) == ("cm", True, True, "é")
    write_correction(tmp_path, "a", Correction())
    assert not correction_path(tmp_path, "a").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "version 2"),
        ('{"exclued": true}', "no setting exclued"),
        ('{"exclude": "no"}', "true or false"),
        ('{"points": {"prn": [1, 2]}}', "prn needs three numbers"),
        ('{"plane": [1, 2]}', "a point and a normal"),
        ('{"points": ', "not valid JSON"),
    ],
)
def test_a_faulty_correction_names_its_fault(tmp_path, text, cause):
    correction_path(tmp_path, "a").parent.mkdir()
    correction_path(tmp_path, "a").write_text(text)
    with pytest.raises(Refusal, match=cause):
        read_correction(tmp_path, "a")


def test_a_table_of_sides_is_not_taken_for_a_list_of_ids(tmp_path):
    path = tmp_path / "ids.csv"
    path.write_text("\ufeffID\r\n007\r\n\r\n b \r\n", encoding="utf-8")
    assert read_ids(path) == ["007", "b"]
    path.write_text("id,side\na,left\nb,right\n")
    with pytest.raises(Refusal, match="more than one column"):
        read_ids(path)


def test_itk_reads_the_transform_as_the_way_back_in_lps(tmp_path):
    matrix, point = random_pose(np.random.default_rng(0)), np.array([1.0, 2, 3])
    write_transform(tmp_path / "a.tfm", matrix)
    back = SimpleITK.ReadTransform(str(tmp_path / "a.tfm")).TransformPoint(transform_points(matrix, point) * LPS_TO_RAS)
    assert back == pytest.approx(point * LPS_TO_RAS)
