"""Asking the user."""

from pathlib import Path

import qt
import slicer


def ask_to_save(title: str, name: str, kinds: str) -> Path | None:
    """None if the user cancels. The dialog itself asks before replacing a file."""
    chosen = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, name, kinds)
    return Path(chosen) if chosen else None


def ask_to_open(title: str, kinds: str) -> Path | None:
    chosen = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, "", kinds)
    return Path(chosen) if chosen else None


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question, textFormat=qt.Qt.PlainText))
