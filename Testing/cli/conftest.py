"""A small simulated study, under the names that the docs' examples use."""

import shutil

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.tables import write_table
from craniofacial.formats.volumes import write_volume
from craniofacial.simulate.cohort import simulate_cohort
from craniofacial.simulate.volumes import simulate_volume


@pytest.fixture(scope="session")
def _first_study(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("study"), np.random.default_rng(0), []
    for number, (_, _, scan) in enumerate(simulate_cohort(rng, 20)):
        name = f"head_{number:02d}"
        write_mesh(folder / f"scans/{name}.ply", scan.mesh)
        points = np.array(list(scan.landmarks.values()))
        write_markups(folder / f"landmarks/{name}.mrk.json", Markups(points, tuple(scan.landmarks)))
        rows.append(
            [name, ("female", "male")[number % 2], round(rng.uniform(18, 70), 1), "AB"[number // 10], f"s{number}"]
        )
    write_table(folder / "labels.csv", ["id", "sex", "age", "site", "subject"], rows)
    write_volume(folder / "head.nii.gz", simulate_volume(rng, spacing=2.0).volume)
    (folder / "volumes").mkdir()
    for source, copy in (("scans/head_00.ply", "scan.ply"), *(("head.nii.gz", f"volumes/{n}.nii.gz") for n in "ab")):
        shutil.copy(folder / source, folder / copy)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["extract", "scans", "-o", "results"]) == 0
        assert main(["train", "results", "--labels", "labels.csv", "--column", "sex", "-o", "model.json"]) == 0
    return folder


@pytest.fixture
def sample_study(_first_study, tmp_path, monkeypatch):
    """The working folder, and the home folder, hold a fresh copy of the study."""
    folder = shutil.copytree(_first_study, tmp_path / "study")
    monkeypatch.chdir(folder)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return folder
