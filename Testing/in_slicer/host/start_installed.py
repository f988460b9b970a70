"""Opens the three panels from an installed folder, as a fresh Slicer would, then runs one job. Run as a script."""

import importlib.metadata
import sys
from pathlib import Path

SLICER_HAS = {"numpy", "scipy", "vtk", "pydicom", "simpleitk", "pillow", "packaging", "slicer-core"}


class FreshSlicer:
    """Hides every package that Slicer does not ship."""

    def __init__(self):
        owners = importlib.metadata.packages_distributions()
        self.hidden = {name for name, each in owners.items() if not SLICER_HAS & {one.lower() for one in each}}
        self.hidden -= {"craniofacial", "PySide6", "shiboken6"}
        for name in [name for name in sys.modules if name.partition(".")[0] in self.hidden]:
            del sys.modules[name]

    def find_spec(self, name, _path, _target=None):
        if name.partition(".")[0] in self.hidden:
            raise ModuleNotFoundError(f"Slicer lacks {name}")


def main(installed, *search):
    sys.path += map(str, search)  # with no .pth file read, so an editable install is out of reach
    from Testing.in_slicer.host import application, user

    sys.meta_path.insert(0, fresh := FreshSlicer())
    modules = [application.load_module(path.stem, installed) for path in sorted(installed.glob("*.py"))]
    assert "scipy" not in sys.modules, "loading the modules slows Slicer's start"
    widgets = {module.__name__: application.open_widget(module) for module in modules}
    for module in ("landmarks", "review", "classifier", "deface", "detector", "samples"):  # what a Logic imports
        importlib.import_module(f"craniofacial.scene.{module}")

    sys.meta_path.remove(fresh)
    for name in ("PseudoLandmarks", "MinimalDeface"):
        user.click(widgets[name], "sampleButton")
        print(user.click(widgets[name], "applyButton"))

    def where():
        return (yield lambda: sys.modules["craniofacial"].__file__)

    from craniofacial.scene.task import run

    print(Path(run(where())).parents[1], Path(sys.modules["craniofacial"].__file__).parents[1], sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
