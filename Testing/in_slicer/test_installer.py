"""Missing packages are installed on first use, with consent, and Slicer's own are left alone."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest

from Testing.in_slicer.host import user
from Testing.in_slicer.host.user import desk, slicer


@pytest.fixture
def pip(monkeypatch):
    """Slicer without scikit-learn. Records each call of pip_ensure, whose effect is `pip.outcome`."""

    def check(requirements):
        names = [each.name for each in (requirements if isinstance(requirements, list) else [requirements])]
        return ensure.installed or "scikit-learn" not in names

    def ensure(requirements, constraints, **options):
        ensure.calls.append(([each.name for each in requirements], Path(constraints).read_text(), options))
        if isinstance(ensure.outcome, Exception):
            raise ensure.outcome
        ensure.installed = ensure.outcome

    ensure.calls, ensure.installed, ensure.outcome = [], False, True
    monkeypatch.setattr(slicer.packaging, "pip_check", check)
    monkeypatch.setattr(slicer.packaging, "pip_ensure", ensure)
    return ensure


def test_the_first_job_installs_once_with_consent_and_pins_what_slicer_ships(pip, open_panel):
    panel = open_panel("PseudoLandmarks")
    assert pip.calls == []
    user.click(panel, "sampleButton")
    user.click(panel, "sampleButton")
    ((names, pins, options),) = pip.calls
    assert "scikit-learn" in names
    assert "python-gdcm" not in names  # pydicom would load it into Slicer, where it clashes with ITK's GDCM
    for shipped in ("vtk", "numpy", "scipy"):
        assert shipped not in names
        assert f"{shipped}=={importlib.metadata.version(shipped)}\n" in pins
    assert options["prompt_install"] is True


@pytest.mark.parametrize(
    ("outcome", "sentence"),
    [
        (RuntimeError("User declined package installation"), "were not installed: scikit-learn."),
        (False, "were not installed: scikit-learn."),
        (subprocess.CalledProcessError(1, "pip"), "could not be installed"),
    ],
)
def test_a_declined_skipped_or_failed_install_is_a_sentence(pip, open_panel, outcome, sentence):
    pip.outcome, panel = outcome, open_panel("PseudoLandmarks")
    assert sentence in user.click_for_error(panel, "sampleButton")
    assert panel.ui.sampleButton.enabled


def test_with_no_main_window_nothing_is_asked(pip, scene):
    from craniofacial.gui.packages import ensure_packages

    desk.main_window = None
    ensure_packages()
    options = pip.calls[0][2]
    assert (options["prompt_install"], options["prompt_restart"], options["show_progress"]) == (False, False, False)


def test_an_old_slicer_is_named(open_panel, monkeypatch):
    panel = open_panel("PseudoLandmarks")
    monkeypatch.delattr(slicer, "packaging")
    monkeypatch.setitem(sys.modules, "slicer.packaging", None)
    assert "5.12 or later" in user.click_for_error(panel, "sampleButton")
