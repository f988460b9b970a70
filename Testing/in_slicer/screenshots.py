"""Remakes the tutorials' pictures from the sample data: python -m Testing.in_slicer.screenshots [FOLDER]"""

import sys
from pathlib import Path

from PIL import Image, ImageQt
from PySide6 import QtWidgets

from Testing.in_slicer.host import application, rendering, user
from Testing.in_slicer.host.pythonqt import unwrap, wrap

HEIGHT = 620


def save(path, widget, *pictures):
    """The panel, with views beside it."""
    user.settle(widget)
    window = unwrap(widget.parent)
    window.setUpdatesEnabled(True)
    window.resize(430, HEIGHT)
    user.settle(widget)
    parts = [ImageQt.fromqpixmap(window.grab()).convert("RGB"), *pictures]
    sheet = Image.new("RGB", (sum(part.width for part in parts), max(part.height for part in parts)), "white")
    for number, part in enumerate(parts):
        sheet.paste(part, (sum(earlier.width for earlier in parts[:number]), 0))
    sheet.save(path, quality=85, subsampling=0)


def opened(name):
    user.close_scene()
    widget = application.open_widget(application.load_module(name))
    user.click(widget, "sampleButton")
    return widget


def main(folder):
    application.desk.main_window = wrap(QtWidgets.QMainWindow())
    view = rendering.view_3d()
    folder.mkdir(parents=True, exist_ok=True)

    widget = opened("PseudoLandmarks")
    user.click(widget, "applyButton")
    save(folder / "slicer-landmarks.jpg", widget, view.picture(580, HEIGHT))
    application.close_widget(widget)

    widget = opened("LassoClassifier")
    user.click(widget, "trainButton")
    save(folder / "slicer-train.jpg", widget, view.picture(580, HEIGHT))
    widget.ui.surfaceSelector.setCurrentNode(user.node("NewHead"))
    user.click(widget, "showButton")
    save(folder / "slicer-weights.jpg", widget, view.picture(580, HEIGHT))
    application.close_widget(widget)

    widget = opened("MinimalDeface")
    user.click(widget, "detectButton")
    save(
        folder / "slicer-detect.jpg",
        widget,
        rendering.picture_of_slice("Green", 400, HEIGHT),
        view.picture(440, HEIGHT),
    )
    user.click(widget, "applyButton")
    save(folder / "slicer-deface.jpg", widget, view.picture(700, HEIGHT))
    application.close_widget(widget)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else application.CHECKOUT / "docs/images")
