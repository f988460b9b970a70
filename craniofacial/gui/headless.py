"""The command line, for `Slicer --no-main-window --python-script`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import slicer

from craniofacial.errors import Refusal
from craniofacial.gui.packages import ensure_packages
from craniofacial.workflows.child import start_python


def run_command(command: str, arguments: list[str]) -> int:
    """Run `craniofacial COMMAND ARGUMENTS` in Slicer's Python, pass on what it prints, and return its exit status."""
    try:
        ensure_packages()
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return 1
    with start_python(
        ["-m", "craniofacial", command, *(arguments[1:] if arguments[:1] == ["--"] else arguments)],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        cwd=slicer.app.startupWorkingPath,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        # Slicer replaces sys.stdout and sys.stderr by objects that only its main thread may use.
        assert process.stdout is not None and process.stderr is not None
        with ThreadPoolExecutor(1) as pool:
            results = pool.submit(process.stdout.read)
            for line in process.stderr:
                print(line.decode(errors="replace"), end="", file=sys.stderr)
            print(results.result().decode(errors="replace"), end="")
    return process.returncode if process.returncode >= 0 else 1
