"""Runs the real modules outside the application: slicer-core's real scene, and stand-ins for what it lacks.

Importing this package installs `qt`, `slicer.app`, `slicer.i18n`, `slicer.packaging`, `SampleData` and
`slicer.ScriptedLoadableModule`, or skips the importing test module if slicer-core or Qt cannot be loaded.
"""

import os

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"
pytest.importorskip("slicer_core", reason="needs slicer-core (Python 3.11 or 3.12)", exc_type=ImportError)
pytest.importorskip("PySide6.QtWidgets", reason="needs PySide6 and its graphics libraries", exc_type=ImportError)

from Testing.in_slicer.host import application

application.start()
