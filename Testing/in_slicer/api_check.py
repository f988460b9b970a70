"""Checks Python source and .ui files against the description of Slicer's API in shared/slicer/api.json."""

import ast
import json
from xml.etree import ElementTree

import slicer
from PySide6 import QtCore, QtGui, QtWidgets


def _qt_class(name):
    return next((getattr(kit, name) for kit in (QtCore, QtGui, QtWidgets) if hasattr(kit, name)), None)


class Api:
    def __init__(self, path):
        described = json.loads(path.read_text())
        self.classes, self.modules = described["qt_classes"], described["python"]

    def knows(self, name):
        return name in self.classes or (name.startswith("Q") and _qt_class(name) is not None)

    def members(self, name, kind):
        """The "properties", "methods" or "signals" of a class and its bases. Qt's own come from PySide."""
        if name in self.classes:
            inherited = (self.members(base, kind) for base in self.classes[name]["bases"])
            return set(self.classes[name][kind]).union(*inherited)
        if (cls := _qt_class(name)) is None:
            return set()
        meta = cls.staticMetaObject
        if kind == "properties":
            return {meta.property(index).name() for index in range(meta.propertyCount())}
        if kind == "methods":
            return {"className", *dir(cls)} - self.members(name, "properties")
        signals = (meta.method(index) for index in range(meta.methodCount()))
        return {bytes(one.methodSignature()).decode() for one in signals if one.methodType() == one.MethodType.Signal}


def widgets_of(form):
    """The class of each widget in the text of a .ui file, by name."""
    return {widget.get("name"): widget.get("class") for widget in ElementTree.fromstring(form).iter("widget")}


def form_faults(api, form):
    faults = []
    for widget in ElementTree.fromstring(form).iter("widget"):
        cls = widget.get("class")
        if not api.knows(cls):
            faults.append(f"no class {cls}")
        names = {each.get("name") for each in widget.findall("property")}
        faults += [f"{cls} has no property {name}" for name in names - api.members(cls, "properties")]
    return faults


def source_faults(api, source, widgets):
    """What `source` uses that Slicer lacks. `widgets` gives the classes of `ui.<name>`.

    Other objects are known by their annotations, such as `view: slicer.qMRMLSliceWidget`.
    """
    tree = ast.parse(source)
    checker = _Checker(api, widgets, tree)
    for node in ast.walk(tree):
        checker.check(node)
    return checker.faults


class _Checker:
    def __init__(self, api, widgets, tree):
        self.api, self.widgets, self.faults = api, widgets, []
        self.calls = {node.func: node for node in ast.walk(tree) if isinstance(node, ast.Call)}
        self.imported, self.annotated = {}, {}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in ("slicer", "SampleData"):
                self.imported |= {name.asname or name.name: f"{node.module}.{name.name}" for name in node.names}
            elif isinstance(node, ast.AnnAssign | ast.arg) and node.annotation:
                name = node.arg if isinstance(node, ast.arg) else ast.unparse(node.target)
                if (cls := ast.unparse(node.annotation).rpartition(".")[2]) in api.classes:
                    self.annotated[name] = cls

    def path(self, node):
        first, dot, rest = ast.unparse(node).partition(".")
        return self.imported.get(first, first) + dot + rest

    def class_of(self, node):
        if self.path(node) == "slicer.app":
            return "qSlicerApplication"
        if isinstance(node, ast.Attribute) and ast.unparse(node.value).rpartition(".")[2].lstrip("_") == "ui":
            return self.widgets.get(node.attr)
        return self.annotated.get(ast.unparse(node))

    def check(self, node):
        if isinstance(node, ast.ImportFrom):
            for name in node.names:
                self.check_path(f"{node.module}.{name.name}", None)
        if isinstance(node, ast.Name) and node in self.calls and node.id in self.imported:
            self.check_path(self.path(node), self.calls[node])
        if not isinstance(node, ast.Attribute):
            return
        self.check_path(self.path(node), self.calls.get(node))
        if ast.unparse(node.value).rpartition(".")[2].lstrip("_") == "ui" and node.attr not in self.widgets:
            self.faults.append(f"the form has no {node.attr}")
        if cls := self.class_of(node.value):
            self.check_member(cls, node.attr, self.calls.get(node))

    def check_member(self, cls, name, call):
        if name not in self.api.members(cls, "methods" if call else "properties"):
            self.faults.append(f"{cls} has no {'method' if call else 'property'} {name}")
        elif call and call.keywords:
            self.faults.append(f"{cls}.{name} takes no keywords")
        elif name == "connect" and call.args[0].value not in self.api.members(cls, "signals"):
            self.faults.append(f"{cls} has no signal {call.args[0].value}")

    def check_path(self, path, call):
        owner, _, name = path.rpartition(".")
        if owner in ("qt", "ctk") or (owner == "slicer" and name.startswith("q")):
            known = self.api.knows(name) or name == "Qt"
        elif owner == "slicer":
            known = name in ("app", "modules", "mrmlScene") or path in self.api.modules or hasattr(slicer, name)
        else:
            module = next((each for each in self.api.modules if path.startswith(f"{each}.")), None)
            known = module is None or self.check_function(module, path.removeprefix(f"{module}."), call)
        if not known:
            self.faults.append(f"no {path}")

    def check_function(self, module, name, call):
        if "(" in name:  # a member of what a function returned
            return True
        functions = self.api.modules[module]
        parameters = functions.get(name, functions.get(f"{name}.__init__"))
        if parameters is None:
            return False
        for keyword in call.keywords if call else ():
            boxed = name.endswith("Display") and keyword.arg in self.api.members("ctkMessageBox", "properties")
            if keyword.arg not in parameters and not boxed:
                self.faults.append(f"{module}.{name} has no keyword {keyword.arg}")
        return True
