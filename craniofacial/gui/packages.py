"""Installs what Slicer lacks, on first use. The one list of packages is in pyproject.toml."""

import importlib
import importlib.metadata
import subprocess
import tempfile
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from craniofacial.errors import Refusal

PACKAGE_LIST = Path(__file__).resolve().parents[2] / "pyproject.toml"  # in a checkout and in a built extension alike
# Slicer is built against these, so pip may not change them.
SHIPPED = ("numpy", "pillow", "pydicom", "scipy", "vtk")


def ensure_packages() -> None:
    """Install the missing packages. With a main window the user is asked first."""
    try:
        from slicer import packaging
    except ImportError:
        raise Refusal(_("Craniofacial needs 3D Slicer 5.12 or later.")) from None

    listed = packaging.load_pyproject_dependencies(PACKAGE_LIST)
    needed = [requirement for requirement in listed if requirement.name.lower() not in SHIPPED]
    if packaging.pip_check(needed):
        return
    ask = slicer.util.mainWindow() is not None
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "constraints.txt")
        pins.write_text("".join(f"{name}=={importlib.metadata.version(name)}\n" for name in SHIPPED), "utf-8")
        try:
            packaging.pip_ensure(
                needed,
                constraints=pins,
                requester="Craniofacial",
                prompt_install=ask,
                prompt_restart=ask,
                show_progress=ask,
            )
        except subprocess.CalledProcessError:
            raise Refusal(
                _("The Python packages could not be installed. Check the network, and see the log.")
            ) from None
        except RuntimeError:
            pass  # declined: reported below, as is Slicer's skipping the install under --testing
    importlib.invalidate_caches()
    if missing := [requirement.name for requirement in needed if not packaging.pip_check(requirement)]:
        message = _("These Python packages are needed and were not installed: {names}.")
        raise Refusal(message.format(names=", ".join(missing)))
