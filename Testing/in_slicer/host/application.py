"""The application around the scene: module logics, views, dialogs and the module loader."""

import atexit
import importlib.util
import sys
import tempfile
import types
from pathlib import Path

import slicer
import slicer.util
import vtk
from PySide6 import QtCore, QtWidgets
from PySide6.QtCore import Property, Signal

from Testing.in_slicer.host import pythonqt, scripted, widgets
from Testing.in_slicer.host.pythonqt import wrap

CHECKOUT = Path(__file__).resolve().parents[3]
LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Cameras": "vtkSlicerCamerasModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Models": "vtkSlicerModelsLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Volumes": "vtkSlicerVolumesLogic",
}

# What the user was shown, and what the user will answer.
desk = types.SimpleNamespace(errors=[], pages=[], paths=[], answers=[], exits=[], main_window=None)


class qMRMLSliceWidget(QtWidgets.QWidget):
    def __init__(self, name):
        super().__init__()
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(app_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.AddSliceNode(name).SetDefaultOrientation("Axial")
        app_logic.GetSliceLogics().AddItem(self._logic)

    def sliceLogic(self):
        return self._logic

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()

    def fitSliceToBackground(self):
        self._logic.ResizeSliceNode(420, 420)
        self._logic.FitSliceToBackground()


class qSlicerLayoutManager(QtCore.QObject):
    def __init__(self):
        super().__init__()
        self._slices = {name: qMRMLSliceWidget(name) for name in ("Red", "Green")}

    def sliceWidget(self, name):
        return self._slices.get(name)

    def mrmlSliceLogics(self):
        return app_logic.GetSliceLogics()


class qSlicerApplication(QtCore.QObject):
    startupCompleted = Signal()
    startupWorkingPath = Property(str, lambda self: str(Path.cwd()))

    def layoutManager(self):
        return self._layout_manager if desk.main_window else None

    def setOverrideCursor(self, _cursor):
        pass

    def restoreOverrideCursor(self):
        pass


class qSlicerScriptedLoadableModule(QtCore.QObject):
    path = Property(str, lambda self: self._path)
    title = widgets._stored(str, "_title", "")
    helpText = widgets._stored(str, "_help", "")
    acknowledgementText = widgets._stored(str, "_thanks", "")
    categories = widgets._stored("QStringList", "_categories", ())
    contributors = widgets._stored("QStringList", "_contributors", ())
    dependencies = widgets._stored("QStringList", "_dependencies", ())


class QFileDialog:
    """Answers with the next of `desk.paths`."""

    @staticmethod
    def getSaveFileName(parent, caption, start, filters):
        return str(desk.paths.pop(0))

    getOpenFileName = getSaveFileName


class QDesktopServices:
    @staticmethod
    def openUrl(url):
        desk.pages.append(Path(url.toLocalFile()))


STAND_INS = (qMRMLSliceWidget, qSlicerLayoutManager, qSlicerApplication, qSlicerScriptedLoadableModule)
qt_app = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
app_logic = slicer.vtkSlicerApplicationLogic()


@vtk.calldata_type(vtk.VTK_OBJECT)
def _list_in_hierarchy(scene, _event, node):
    """The application's subject hierarchy plug-ins give each data node a row, and take it away again."""
    if node.IsA("vtkMRMLStorableNode") and not node.GetHideFromEditors() and not scene.IsBatchProcessing():
        tree = scene.GetSubjectHierarchyNode()
        tree.CreateItem(tree.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _drop_from_hierarchy(scene, _event, node):
    if not scene.IsClosing() and not node.IsA("vtkMRMLSubjectHierarchyNode"):
        tree = scene.GetSubjectHierarchyNode()
        if item := tree.GetItemByDataNode(node):
            tree.RemoveItem(item, False, False)


def start():
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    files = slicer.vtkDataIOManager()
    files.SetCacheManager(slicer.vtkCacheManager())
    files.GetCacheManager().SetRemoteCacheDirectory(scratch.name)
    scene.SetDataIOManager(files)
    scene.SetCacheManager(files.GetCacheManager())
    app_logic.SetTemporaryPath(scratch.name)
    app_logic.SetSliceLogics(vtk.vtkCollection())
    app_logic.SetViewLogics(vtk.vtkCollection())
    app_logic.SetMRMLScene(scene)
    scene.AddNode(slicer.vtkMRMLCrosshairNode())
    slicer.modules = types.ModuleType("slicer.modules")
    vtk.vtkObject.GlobalWarningDisplayOff()  # slicer-core has no colour files, and says so
    for name, class_name in LOGICS.items():
        logic = getattr(slicer, class_name)()
        logic.SetMRMLApplicationLogic(app_logic)
        logic.SetMRMLScene(scene)
        app_logic.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
    vtk.vtkObject.GlobalWarningDisplayOn()

    scene.AddObserver(scene.NodeAddedEvent, _list_in_hierarchy)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _drop_from_hierarchy)
    scene.AddNode(slicer.vtkMRMLLayoutNode())
    view = slicer.vtkMRMLViewLogic()
    view.SetMRMLApplicationLogic(app_logic)
    view.SetMRMLScene(scene)
    view.AddViewNode("1")
    app_logic.GetViewLogics().AddItem(view)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    application = qSlicerApplication()
    application._layout_manager = qSlicerLayoutManager()
    slicer.app = wrap(application)
    for stand_in in (*STAND_INS, *widgets.STAND_INS):
        if stand_in.__name__.startswith("q"):
            setattr(slicer, stand_in.__name__, stand_in)

    sys.modules["qt"] = pythonqt.qt_module(
        QUiLoader=widgets.QUiLoader, QFileDialog=QFileDialog, QDesktopServices=QDesktopServices
    )
    sys.modules["ctk"] = types.ModuleType("ctk")
    vars(sys.modules["ctk"]).update({each.__name__: each for each in widgets.STAND_INS if each.__name__[0] == "c"})
    scripted.install()
    slicer.util.mainWindow = lambda: desk.main_window
    slicer.util.errorDisplay = lambda text, **_options: desk.errors.append(text)
    slicer.util.confirmOkCancelDisplay = lambda _text, **_options: desk.answers.pop(0)
    slicer.util.exit = desk.exits.append


def load_module(name, folder=None):
    """Load a scripted module as Slicer does: by its file, which gives its name. Returns the Python module."""
    path = (folder or CHECKOUT / name) / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    parent = qSlicerScriptedLoadableModule()
    parent._path = str(path)
    setattr(slicer.modules, f"{name}Instance", getattr(module, name)(wrap(parent)))
    return module


def open_widget(module):
    parent = QtWidgets.QWidget()
    QtWidgets.QVBoxLayout(parent)
    widget = getattr(module, f"{module.__name__}Widget")(wrap(parent))
    widget.setup()
    parent.resize(440, 600)
    parent.setUpdatesEnabled(False)  # painting would take a third of the tests' time
    parent.show()
    return widget


def close_widget(widget):
    widget.cleanup()
    window = pythonqt.unwrap(widget.parent)
    for selector in window.findChildren(widgets.qMRMLNodeComboBox):
        selector.setMRMLScene(None)
    window.hide()
