"""CMake installs every file, and the modules work from that flat layout with the checkout out of reach."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from Testing.in_slicer.host.application import CHECKOUT

MODULES = ("PseudoLandmarks", "LassoClassifier", "MinimalDeface")


def files_under(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in found if not any(part[0] == "." or part == "__pycache__" for part in path.parts)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not (shutil.which("cmake") and shutil.which("make")):
        pytest.skip("needs cmake and make")
    folder = tmp_path_factory.mktemp("cmake")
    # Slicer's extensions enable C and C++. Nothing here is compiled, so any program will do for the compilers.
    compilers = [
        f"-DCMAKE_{language}_COMPILER{setting}" for language in ("C", "CXX") for setting in ("=true", "_FORCED=1")
    ]
    configure = ["-S", CHECKOUT, "-B", folder / "build", f"-DSlicer_DIR={Path(__file__).parent / 'host/cmake'}"]
    subprocess.run(["cmake", *configure, *compilers], check=True)
    subprocess.run(["cmake", "--install", folder / "build", "--prefix", folder], check=True)
    return folder / "qt-scripted-modules"


def test_cmake_installs_every_file_once(installed):
    expected = [Path("pyproject.toml")]
    expected += [name / path for name in ("craniofacial", "SlicerScripts") for path in files_under(CHECKOUT / name)]
    expected += [path for name in MODULES for path in files_under(CHECKOUT / name) if path.name != "CMakeLists.txt"]
    assert sorted(files_under(installed)) == sorted(expected)
    assert sorted(path.stem for path in installed.glob("*.py")) == sorted(MODULES)


def test_the_installed_modules_load_in_a_fresh_slicer_and_work(installed, tmp_path):
    host = tmp_path / "Testing/in_slicer/host"
    shutil.copytree(Path(__file__).parent / "host", host)
    packages = [entry for entry in sys.path if entry.endswith("-packages")]
    command = [sys.executable, "-I", "-S", host / "start_installed.py", installed, tmp_path, *packages]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        "Placed 1225 points on SampleHead.",
        "Made SampleMRI defaced. The 3D view shows before and after.",
        str(installed),
        str(installed),
    ]


@pytest.mark.parametrize("name", MODULES)
def test_a_module_can_be_dropped_on_slicer(name):
    assert [path.name for path in (CHECKOUT / name).glob("*.py")] == [f"{name}.py"]
    assert f"class {name}(ScriptedLoadableModule)" in (CHECKOUT / name / f"{name}.py").read_text("utf-8")
    with Image.open(CHECKOUT / name / f"Resources/Icons/{name}.png") as icon:
        assert icon.size == (128, 128)


def test_the_index_entry_has_the_fields_that_its_schema_requires():
    assert {"$schema", "category", "scm_url"} <= json.loads((CHECKOUT / "Craniofacial.json").read_text()).keys()
