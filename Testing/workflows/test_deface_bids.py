import gzip
import json

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.bids.metadata import clean_table, is_identifying
from craniofacial.formats.tables import read_table
from craniofacial.formats.volumes import read_volume, write_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume

SCANNER = {
    "Manufacturer": "Siemens",
    "ShimSetting": [1, 2],
    "PatientName": "PLANTED",
    "PatientWeight": 61,
    "InstitutionName": "PLANTED",
    "DeviceSerialNumber": "PLANTED",
    "SeriesDescription": "PLANTED",
    "AcquisitionDateTime": "2019-03-04T10:15:00",
    "StudyDate": 20190304,
    "Instructions": "Read out on 2019-03-04",
    "global": {"const": {"PatientID": "PLANTED"}},
    "Sources": ["/home/PLANTED/scan"],
}
BOLD, LOST_BOLD = "sub-01/func/sub-01_task-rest_run-1_bold.nii.gz", "sub-01/func/sub-01_task-rest_run-2_bold.nii.gz"
EEG = {"TaskName": "rest", "EEGReference": "Cz", "SamplingFrequency": 250, "PowerLineFrequency": 50}


def make_dataset(root):
    """One participant with a whole visit, one with no face, and one whose scan was never fetched."""
    t1, t2 = (simulate_volume(np.random.default_rng(1), kind, spacing=2.0) for kind in ("T1", "T2"))
    affine, noise = t2.volume.affine, np.random.default_rng(0).integers(1, 4096, t2.brain.shape).astype("i2")
    moved = affine + np.outer([0, 0, 12, 0], [0, 0, 0, 1])
    series = np.stack([t2.volume.voxels] * 2, axis=-1)
    stripped = Volume(t1.volume.voxels * t1.brain, affine)
    files = {
        "dataset_description.json": {
            "Name": "A",
            "BIDSVersion": "1.10.0",
            "SourceDatasets": [{"URL": "file:///PLANTED"}],
        },
        "README": "A simulated study.\n",
        "participants.tsv": "participant_id\tage\tname\n" + "".join(f"sub-0{n + 1}\t3{n}\tPLANTED\n" for n in range(3)),
        "T1w.json": {"DeidentificationMethod": ["dcm2niix -ba y"], "StationName": "PLANTED"},
        "task-rest_bold.json": {"TaskName": "rest", "RepetitionTime": 1, "B0FieldSource": "map"},
        ".git/annex/objects/PLANTED": t1.volume,
        "sub-01/anat/sub-01_T1w.json": SCANNER,
        "sub-01/anat/sub-01_T2w.nii.gz": Volume(t2.volume.voxels, moved),
        "sub-01/anat/sub-01_T2w.json": {"AnatomicalLandmarkCoordinates": {"AC": [1, 2, 3]}},
        "sub-01/anat/sub-01_T1w_PLANTED.nii.gz": t1.volume,
        "sub-01/fmap/sub-01_magnitude1.nii.gz": t2.volume,
        "sub-01/fmap/sub-01_phasediff.nii.gz": Volume(noise, affine),
        "sub-01/fmap/sub-01_phasediff.json": {
            **{"EchoTime1": 0.004, "EchoTime2": 0.006, "B0FieldIdentifier": "map"},
            "IntendedFor": [f"bids::{BOLD}", LOST_BOLD.removeprefix("sub-01/")],
        },
        BOLD: Volume(series, affine),
        LOST_BOLD: "not a volume",
        "sub-01/func/sub-01_task-rest_run-2_bold.json": SCANNER,
        "sub-01/func/sub-01_task-rest_run-2_events.tsv": "onset\tduration\n0\t1\n",
        "sub-01/func/sub-01_task-rest_run-1_physio.json": {
            "SamplingFrequency": 1,
            "StartTime": 0,
            "Columns": ["cardiac"],
        },
        "sub-01/eeg/sub-01_task-rest_eeg.edf": "0       recording",
        "sub-01/eeg/sub-01_task-rest_eeg.json": {**EEG, "SoftwareFilters": "n/a", "InstitutionName": "PLANTED"},
        "sub-01/eeg/sub-01_photo.jpg": "PLANTED",
        "sub-01/meg/sub-01_headshape.pos": "PLANTED",
        "sub-01/sub-01_scans.tsv": "filename\tacq_time\toperator\tquality\n"
        + "".join(f"{name[7:]}\t2019-03-04T10:15:00\tPLANTED\tgood\n" for name in (BOLD, LOST_BOLD)),
        "sub-02/anat/sub-02_T1w.nii.gz": stripped,
        "sub-03/anat/sub-03_T1w.json": SCANNER,
        **dict.fromkeys(("sourcedata/a.dcm", "derivatives/a/b.txt", "code/ids.py", "notes.txt"), "PLANTED"),
    }
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Volume):
            write_volume(root / "new.nii.gz", content)
            (root / "new.nii.gz").rename(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    (root / "sub-01/anat/sub-01_T1w.nii.gz").symlink_to("../../.git/annex/objects/PLANTED")
    (root / "sub-03/anat/sub-03_T1w.nii.gz").symlink_to("../../.git/annex/objects/absent")
    with gzip.open(root / "PLANTED.gz", "wb") as packed:
        packed.write(b"1\n2\n")
    (root / "PLANTED.gz").rename(root / "sub-01/func/sub-01_task-rest_run-1_physio.tsv.gz")
    return t1


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bids")
    t1 = make_dataset(folder / "in")
    assert main(["deface", str(folder / "in"), "-o", str(folder / "out"), "-j", "1"]) == 1
    table = read_table(folder / "out-private" / "status.csv")
    return folder / "in", folder / "out", {row[1]: (row[2], row[3]) for row in table.rows}, t1


def sidecar(out, name):
    return json.loads((out / name).read_text())


def changed(source, out, name):
    return read_volume(source / name).values != read_volume(out / name).values


def test_every_file_has_a_status_and_only_the_cleared_are_written(run):
    source, out, rows, _ = run
    written = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert written == {name for name, (status, _) in rows.items() if status not in ("withheld", "refused")}
    for path in source.rglob("*"):
        name = path.relative_to(source)
        assert path.is_dir() or name.as_posix() in rows or name.parts[0] in rows
    assert {name for name, (status, _) in rows.items() if status == "refused"} == {
        LOST_BOLD,
        "sub-03/anat/sub-03_T1w.nii.gz",
    }
    assert "link to a file that is missing" in rows["sub-03/anat/sub-03_T1w.nii.gz"][1]
    assert rows["sub-01/eeg/sub-01_task-rest_eeg.edf"][0] == "unexamined"
    assert rows["sub-02/anat/sub-02_T1w.nii.gz"][0] == "copied"
    assert not [name for name in written if "run-2" in name or "sub-03" in name or (out / name).is_symlink()]


def test_nothing_planted_and_no_date_survives(run):
    for path in run[1].rglob("*"):
        data = path.name.encode() + (b"" if path.is_dir() else path.read_bytes())
        assert not any(text in data for text in (b"PLANTED", b"2019-03-04", b"20190304", b"PatientWeight")), path


def test_a_visit_shares_one_cut_and_a_moved_head_gets_its_own(run):
    source, out, rows, t1 = run
    cut = changed(source, out, "sub-01/fmap/sub-01_phasediff.nii.gz")  # noise throughout, so this is the whole cut
    assert cut.any()
    assert not (cut & t1.brain).any()
    assert not read_volume(out / "sub-01/fmap/sub-01_magnitude1.nii.gz").values[cut].any()
    nose = tuple(np.rint(transform_points(np.linalg.inv(t1.volume.affine), t1.landmarks["prn"])).astype(int))
    assert cut[nose]
    assert not read_volume(out / BOLD).values[nose].any()
    assert "sub-01_T1w" in rows[BOLD][1]
    assert rows["sub-01/anat/sub-01_T2w.nii.gz"] == ("defaced", "")
    assert not (changed(source, out, "sub-01/anat/sub-01_T2w.nii.gz") & t1.brain).any()


def test_sidecars_gain_the_method_and_only_absent_landmarks(run):
    _, out, _, t1 = run
    first, second = (sidecar(out, f"sub-01/anat/sub-01_{kind}.json") for kind in ("T1w", "T2w"))
    assert set(first) == {"Manufacturer", "ShimSetting", "DeidentificationMethod", "AnatomicalLandmarkCoordinates"}
    assert first["DeidentificationMethod"][0] == "dcm2niix -ba y"
    assert "minimal" in first["DeidentificationMethod"][1]
    nasion = transform_points(t1.volume.affine, np.array(first["AnatomicalLandmarkCoordinates"]["NAS"]))
    assert np.linalg.norm(nasion - t1.landmarks["se"]) < 6
    assert second["AnatomicalLandmarkCoordinates"] == {"AC": [1, 2, 3]}
    assert "No face found" in sidecar(out, "sub-02/anat/sub-02_T1w.json")["DeidentificationMethod"][1]


def test_references_to_omissions_are_repaired(run):
    out = run[1]
    assert sidecar(out, "sub-01/fmap/sub-01_phasediff.json")["IntendedFor"] == [f"bids::{BOLD}"]
    assert sidecar(out, "task-rest_bold.json")["B0FieldSource"] == "map"
    assert (out / "sub-01/sub-01_scans.tsv").read_text() == f"filename\tquality\n{BOLD[7:]}\tgood\n"
    assert (out / "participants.tsv").read_text() == "participant_id\tage\nsub-01\t30\nsub-02\t31\n"


def test_as_a_bids_app_it_does_the_chosen_participants_and_forgets_what_is_later_refused(run, tmp_path):
    source, out = run[0], tmp_path / "out"
    command = ["deface", str(source), str(out), "participant", "--participant-label"]
    assert main([*command, "sub-02"]) == 0
    assert sorted(path.name for path in out.glob("sub-*")) == ["sub-02"]
    assert (out / "participants.tsv").read_text() == "participant_id\tage\nsub-02\t31\n"
    assert not (out / "task-rest_bold.json").exists()
    assert main([*command, "03"]) == 1
    assert "sub-02" in (out / "participants.tsv").read_text()
    assert (out / "T1w.json").exists()
    (source / "sub-02/anat/sub-02_T1w.nii.gz").write_bytes(b"")
    assert main([*command, "02", "03", "-j", "1"]) == 1
    assert not list(out.glob("sub-*"))
    assert main([*command, "04"]) == 1


@pytest.mark.parametrize("name", ["PatientID", "acq_time", "date_of_birth", "DOB", "SeriesInstanceUID", "First Name"])
def test_identifying_names_are_told_in_any_style(name):
    assert is_identifying(name)


@pytest.mark.parametrize("name", ["PatientPosition", "TaskName", "AcquisitionDuration", "validated", "birth_weight"])
def test_harmless_names_stay(name):
    assert not is_identifying(name)


@pytest.mark.parametrize("cell", ["2019-03-04", "4.3.2019", "03/04/19", "20190304", "on 2019/3/4", r"C:\Users\a"])
def test_a_column_that_holds_a_date_or_a_path_goes_whatever_its_name(cell):
    assert clean_table([["a", "b", "c"], ["1.5", "n/a", "1/2"], ["2019", cell, "3.1.4"]])[0] == ["a", "c"]
