"""Slicer --no-main-window --python-script predict.py -- ARGUMENTS, with the arguments of `craniofacial predict`."""

import sys
from pathlib import Path

import slicer

status = 1
try:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from craniofacial.gui.headless import run_command

    status = run_command("predict", sys.argv[1:])
finally:
    slicer.util.exit(status)  # Slicer would otherwise keep running
