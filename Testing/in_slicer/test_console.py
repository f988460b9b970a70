"""The Logic classes, self-tests, samples and batch scripts, with no main window."""

import inspect
import re
import runpy
import sys

import numpy as np
import pytest

from craniofacial.errors import Refusal
from craniofacial.formats.volumes import write_volume
from Testing.in_slicer.host import application, scripted, user
from Testing.in_slicer.host.user import desk, slicer

MODULES = ("PseudoLandmarks", "LassoClassifier", "MinimalDeface")


@pytest.fixture(autouse=True)
def headless(scene):
    desk.main_window = None


def logic_of(name):
    return getattr(application.load_module(name), f"{name}Logic")()


@pytest.mark.parametrize("name", MODULES)
def test_the_self_test_passes(name):
    case = getattr(application.load_module(name), f"{name}Test")
    (method,) = (each for each in dir(case) if "test" in each and callable(getattr(case, each)))  # as Slicer finds it
    getattr(case(), method)()


def test_a_sample_is_offered_once_slicer_has_started():
    application.load_module("MinimalDeface")
    application.pythonqt.unwrap(slicer.app).startupCompleted.emit()
    scripted.SAMPLES["SimulatedMRI"](None)
    assert user.node("SampleMRI").GetImageData().GetNumberOfPoints() > 1e6


@pytest.mark.parametrize("name", MODULES)
def test_every_method_of_a_logic_is_in_the_reference(name):
    page = (application.CHECKOUT / "docs/reference/slicer-logic.md").read_text("utf-8")
    section = re.search(rf"## {name}Logic\n(.*?)(\n## |\Z)", page, re.DOTALL)[1]
    methods = {key: value for key, value in vars(type(logic_of(name))).items() if inspect.isfunction(value)}
    assert set(re.findall(r"^\| `(\w+)\(", section, re.MULTILINE)) == set(methods)
    assert all(method.__doc__ for method in methods.values())


def test_the_references_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("craniofacial.scene.samples.COHORT_HEADS", 6)
    for name in MODULES:
        application.load_module(name)
    page = (application.CHECKOUT / "docs/reference/slicer-logic.md").read_text("utf-8")
    for example in re.findall(r"```python not-run\n(.*?)```", page, re.DOTALL):
        exec(example, {"slicer": slicer})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["defaced.nii.gz", "model.json"]


def test_mistakes_in_the_console_are_refusals(scene, scan, head_scan, tmp_path):
    landmarks, deface, empty = logic_of("PseudoLandmarks"), logic_of("MinimalDeface"), scene.AddNewNodeByClass
    head, volume = user.add_model(scan.mesh), user.add_volume(head_scan.volume)
    for mistake, cause in [
        (lambda: landmarks.extract(None), "Choose a model"),
        (lambda: landmarks.extract(empty("vtkMRMLModelNode")), "is empty"),
        (lambda: landmarks.extract(head, method="cloud"), "no method"),
        (lambda: landmarks.stand_upright(head), "not been measured"),
        (lambda: deface.deface(head), "only volumes"),
        (lambda: deface.export(volume, tmp_path / "out.nii"), "Apply first"),
        (lambda: logic_of("LassoClassifier").classify(head), "Train or load"),
    ]:
        with pytest.raises(Refusal, match=cause):
            mistake()
    deface.deface(volume, keep="ears")
    (taken := tmp_path / "taken.nii").write_text("mine")
    with pytest.raises(Refusal, match="already exists"):
        deface.export(volume, taken)
    assert taken.read_text() == "mine"


def test_nan_voxels_are_air_and_stay_as_they_were(head_scan):
    voxels = head_scan.volume.voxels.astype(np.float32)
    voxels[:3] = np.nan
    volume = user.add_volume(type(head_scan.volume)(voxels, head_scan.volume.affine))
    defaced = slicer.util.arrayFromVolume(logic_of("MinimalDeface").deface(volume)).T
    np.testing.assert_array_equal(defaced[head_scan.brain], voxels[head_scan.brain])
    assert np.isnan(defaced[:3, :, -5:]).all()


def run_script(name, *arguments):
    sys.argv[:] = [name, *map(str, arguments)]
    runpy.run_path(str(application.CHECKOUT / "SlicerScripts" / name))
    return desk.exits.pop()


def test_batch_scripts_exit_as_the_command_does(scan, head_scan, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.chdir(tmp_path)
    write_volume("head é.nii", head_scan.volume)
    assert run_script("deface.py", "--", "head é.nii", "-o", "out.nii.gz") == 0
    assert (tmp_path / "out.nii.gz").is_file()
    assert run_script("extract.py", "missing é.ply", "-o", "out") == 1
    assert "missing é.ply" in capsys.readouterr().err
    assert run_script("train.py", "--no-such-option") == 2


def test_there_is_a_batch_script_for_each_job_and_a_fault_in_it_still_exits(monkeypatch):
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr("craniofacial.gui.headless.run_command", lambda command, _: {}[command])
    for command in ("extract", "train", "predict", "compare", "deface", "audit"):
        with pytest.raises(KeyError, match=command):
            run_script(f"{command}.py")
        assert desk.exits.pop() == 1
