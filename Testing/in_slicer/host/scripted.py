"""Stand-ins for the Python modules that only the application has."""

import importlib.metadata
import sys
import tomllib
import types
import unittest
from pathlib import Path

import slicer
from packaging.requirements import Requirement


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__

    def resourcePath(self, filename):
        return str(Path(self.parent.path).parent / "Resources" / filename)


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.parent, self.layout = parent, parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")

    def resourcePath(self, filename):
        return str(Path(sys.modules[self.moduleName].__file__).parent / "Resources" / filename)

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        pass


def load_pyproject_dependencies(path):
    return [Requirement(line) for line in tomllib.loads(Path(path).read_text())["project"]["dependencies"]]


def pip_check(req, _seen=None):
    for requirement in req if isinstance(req, list) else [req]:
        if not list(importlib.metadata.distributions(name=requirement.name)):
            return False
    return True


def pip_ensure(requirements, **_options):
    raise AssertionError(f"A test would have installed {requirements}")


def tr(text):
    return text


def translate(context, text):
    return text


SAMPLES = {}


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(category, sampleName, uris, thumbnailFileName, customDownloader):
        assert isinstance(uris, str), "Slicer takes the length of `uris`, even with a custom downloader"
        assert Path(thumbnailFileName).is_file()
        SAMPLES[sampleName] = customDownloader


MODULES = {
    "slicer.ScriptedLoadableModule": [
        ScriptedLoadableModule,
        ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic,
        ScriptedLoadableModuleTest,
    ],
    "slicer.packaging": [load_pyproject_dependencies, pip_check, pip_ensure],
    "slicer.i18n": [tr, translate],
    "SampleData": [SampleDataLogic],
}


def install():
    for name, members in MODULES.items():
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update({member.__name__: member for member in members})
        if name.startswith("slicer."):
            setattr(slicer, name.removeprefix("slicer."), module)
