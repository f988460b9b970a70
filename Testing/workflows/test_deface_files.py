import subprocess
import sys

import nibabel as nib
import numpy as np
import pydicom
import pytest

from craniofacial.cli.main import main
from craniofacial.errors import Refusal
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.tables import read_table
from craniofacial.formats.volumes import read_volume, write_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume
from craniofacial.workflows.deface import deface_files
from craniofacial.workflows.deface_options import Options
from craniofacial.workflows.export import export_cut
from Testing.formats.dicom_samples import leaks, save, slices


@pytest.fixture(scope="module")
def head():
    return simulate_volume(np.random.default_rng(1), "T1", spacing=2.0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, head):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_volume("in/a.nii.gz", head.volume)


def run(line):
    return main(line.split())


def at(head, path, landmark):
    """The values in a small block around a landmark."""
    index = np.rint(transform_points(np.linalg.inv(head.volume.affine), head.landmarks[landmark])).astype(int)
    return read_volume(path).volume.voxels[tuple(slice(i - 1, i + 2) for i in index)]


def test_one_file_loses_its_face_only_and_loads_nothing_that_it_does_not_need(head, tmp_path):
    script = (
        "import sys; from craniofacial.cli.main import main; main(['deface', 'in/a.nii.gz', '-o', 'out/a.nii.gz']);"
        "print([m for m in ('nibabel', 'pydicom', 'SimpleITK', 'matplotlib', 'sklearn', 'joblib') if m in sys.modules])"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert [line.split()[0] for line in printed.splitlines()] == ["nasion", "lpa", "rpa", "[]"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.nii.gz", "a.nii.gz", "in", "out"]
    assert not at(head, "out/a.nii.gz", "prn").any()
    assert np.array_equal(read_volume("out/a.nii.gz").values[head.brain], head.volume.voxels[head.brain])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("in/a.nii.gz -o in/a.nii.gz --overwrite", 1, "an input"),
        ("in/a.nii.gz -o link.nii.gz --overwrite", 1, "an input"),
        ("in -o in", 1, "an input"),
        ("in -o .", 1, "an input"),
        ("in/a.nii.gz -o taken.nii", 1, "--overwrite"),
        ("in -o out --review out/review", 1, "--review may not lie inside"),
        ("in -o out --key out/key", 1, "--key may not lie inside"),
        ("in/a.nii.gz -o out.txt", 1, "must end in"),
        ("in/b.nii.gz -o out.nii", 1, "no file or folder"),
        ("taken.nii -o out.nii", 1, "not a NIfTI file"),
        ("in -o out --participant-label 01", 1, "needs a BIDS dataset"),
        ("in taken.nii -o out --protect link.nii.gz", 1, "not named after the id"),
        ("in -o out --keep hair", 2, "Cannot keep"),
        ("in -o out --retain names", 2, "Cannot retain"),
        ("in", 2, "Give the output"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(tmp_path, capsys, arguments, status, message):
    (tmp_path / "link.nii.gz").symlink_to("in/a.nii.gz")
    (tmp_path / "taken.nii").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert run(f"deface {arguments}") == status
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_folder_resumes_refuses_the_faceless_and_keeps_faces_to_the_review(head, tmp_path, capsys):
    write_volume("in/deep/a.nrrd", Volume(head.volume.voxels * head.brain, head.volume.affine))
    (tmp_path / "in" / "notes.txt").write_text("PLANTED")
    command = "deface in -o in/out --review review -j 1"

    assert run(command) == 1
    made = (tmp_path / "in/out/a.nii.gz").stat().st_mtime_ns
    assert run(command) == 1

    assert "2 kept from an earlier run" in capsys.readouterr().err
    assert [(path.name, path.stat().st_mtime_ns) for path in (tmp_path / "in/out").rglob("*")] == [("a.nii.gz", made)]
    rows = read_table("in/out-private/status.csv").rows
    assert [row[1:3] for row in rows] == [
        ("a.nii.gz", "defaced"),
        ("deep/a.nrrd", "refused"),
        ("notes.txt", "withheld"),
    ]
    assert "data:image" in (tmp_path / "review/review.html").read_text()
    assert sum(path.stat().st_size for path in (tmp_path / "in/out-private").rglob("*.*")) < 5000  # no pictures

    assert run("audit in -o audit.csv -j 1") == 0
    verdicts = dict(row[:2] for row in read_table("audit.csv").rows)
    assert [verdicts[name] for name in ("a.nii.gz", "deep/a.nrrd", "out/a.nii.gz")] == ["face", "none", "none"]
    assert (run("audit in/a.nii.gz --strict"), run("audit in/out --strict")) == (1, 0)


def test_keep_protect_and_points_reach_the_cut(head, capsys):
    around = np.moveaxis(np.indices(head.brain.shape), 0, -1)
    near_lip = np.linalg.norm(transform_points(head.volume.affine, around) - head.landmarks["ch_l"], axis=-1) < 7
    write_volume("masks/a.nii.gz", Volume(near_lip, head.volume.affine))
    nasion = head.landmarks["se"] + [0, 0, 3]
    write_markups("points.mrk.json", Markups(nasion[None], ["Sellion"]))
    assert run("deface in/a.nii.gz -o b.nii --keep nose,ears --protect masks --points points.mrk.json") == 0
    assert np.allclose([float(word) for word in capsys.readouterr().out.split()[1:4]], nasion, atol=0.06)
    for landmark in ("prn", "ch_l"):
        assert np.array_equal(at(head, "b.nii", landmark), at(head, "in/a.nii.gz", landmark))
    assert at(head, "b.nii", "ch_r")[1, 1, 1] == 0


def test_the_papers_detector_can_place_the_features(head):
    assert run("deface in/a.nii.gz -o b.nii --detector paper --method squares") == 0
    assert not at(head, "b.nii", "sn").any()


def test_cut_from_serves_a_scan_with_too_little_face_unless_the_head_moved(head, capsys):
    other = simulate_volume(np.random.default_rng(1), "PET", spacing=2.0).volume
    write_volume("pet.nii", other)
    write_volume("moved.nii", Volume(other.voxels, other.affine + np.outer([0, 9, 0, 0], [0, 0, 0, 1])))
    assert run("deface pet.nii moved.nii --cut-from in/a.nii.gz -o out -j 1") == 1
    assert "moved.nii: refused: The cut of a does not serve: The head has moved by" in capsys.readouterr().err
    assert not at(head, "out/pet.nii", "prn").any()
    assert np.array_equal(read_volume("out/pet.nii").values[head.brain], other.voxels[head.brain])


def test_a_dicom_study_comes_out_under_pseudonyms_that_do_not_depend_on_the_run(head, tmp_path):
    volume = Volume(head.volume.voxels.astype("i2"), head.volume.affine)
    slab = Volume(volume.voxels[..., ::3], volume.affine * [1, 1, 3, 1])
    study = slices(volume) + slices(slab, 2) + slices(slab, 3, SeriesDescription="AAHead_Scout")[:8]
    save(study, tmp_path / "dicom" / "PLANTED")

    whole = deface_files(tmp_path / "dicom", tmp_path / "out")
    one = deface_files(min(tmp_path.glob("dicom/*/PLANTED1_*")), tmp_path / "again")

    assert [(row.id[:5], row.status) for row in whole.rows] == [
        ("MR001", "defaced"),
        ("MR002", "defaced"),
        ("", "withheld"),
    ]
    assert whole.rows[0].id in whole.rows[1].reason
    assert not leaks(tmp_path / "out")
    assert (tmp_path / "home/.craniofacial/key").exists()
    series = tmp_path / "out" / whole.rows[0].output
    assert not at(head, series, "prn").any()
    assert pydicom.dcmread(series / "00001.dcm").RecognizableVisualFeatures == "NO"
    for path in series.iterdir():
        assert path.read_bytes() == (tmp_path / "again" / one.rows[0].output / path.name).read_bytes()


def test_export_lays_a_mask_with_turned_axes_on_the_source(head, tmp_path):
    cut = np.random.default_rng(0).random(head.brain.shape) < 0.3
    affine = head.volume.affine.copy()
    affine[:, 3] += affine[:, 2] * (cut.shape[2] - 1)
    mask = Volume(cut[:, :, ::-1].transpose(2, 0, 1), (affine * [1, 1, -1, 1])[:, [2, 0, 1, 3]])
    export_cut(tmp_path / "in/a.nii.gz", tmp_path / "b.nii", mask, 7.0)
    assert np.array_equal(read_volume("b.nii").values, np.where(cut, 7, head.volume.voxels))
    with pytest.raises(Refusal, match="does not lie on the grid"):
        export_cut(tmp_path / "in/a.nii.gz", tmp_path / "c.nii", Volume(cut, affine), 0.0)


def test_export_of_one_dicom_file_writes_its_series(tmp_path):
    volume = Volume(np.ones((8, 9, 10), "i2"), np.diag([-1.0, -1, 2, 1]))
    source = save(slices(volume), tmp_path / "dicom") / "PLANTED1_3"
    cut = np.random.default_rng(0).random((8, 9, 10)) < 0.3
    export_cut(source, tmp_path / "out", Volume(cut, volume.affine), 0.0, Options(key=tmp_path / "key"))
    assert np.array_equal(read_volume("out").volume.voxels == 0, cut)
    assert not leaks(tmp_path / "out")


def test_a_series_with_no_orientation_is_solved_from_the_head_and_cut_in_every_frame(head, capsys):
    frames = np.stack([head.volume.voxels, head.volume.voxels // 2], axis=-1)[::-1].transpose(2, 0, 1, 3)
    image = nib.Nifti1Image(frames, None)
    image.header.set_zooms((2, 2, 2, 1))
    image.to_filename("bare.nii")
    assert run("deface bare.nii -o b.nii") == 0
    assert "no orientation" in capsys.readouterr().err
    result = nib.load("b.nii")
    assert result.header["qform_code"] == result.header["sform_code"] == 0
    voxels = np.asarray(result.dataobj).transpose(1, 2, 0, 3)[::-1]
    write_volume("second.nii", Volume(voxels[..., 1], head.volume.affine))
    assert not at(head, "second.nii", "prn").any()
    assert np.array_equal(voxels[head.brain, 0], head.volume.voxels[head.brain])


def test_a_derived_ct_series_takes_its_sources_cut_and_is_filled_with_air(head, tmp_path):
    ct = simulate_volume(np.random.default_rng(1), "CT", spacing=2.0).volume
    thick = Volume(ct.voxels[..., ::2].astype("i2"), ct.affine * [1, 1, 2, 1])
    kind = {"SOPClassUID": pydicom.uid.CTImageStorage, "Modality": "CT", "ProtocolName": "head"}
    save(slices(thick, 1, **kind) + slices(thick, 2, ImageType=["DERIVED", "SECONDARY"], **kind), tmp_path / "dicom")
    first, second = (
        read_volume(tmp_path / "out" / row.output) for row in deface_files(tmp_path / "dicom", tmp_path / "out").rows
    )
    assert np.array_equal(first.values, second.values)
    assert np.median(second.volume.voxels[second.volume.voxels != thick.voxels]) < -950
