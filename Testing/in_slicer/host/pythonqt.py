"""PySide6 behind PythonQt's manners. The product only ever sees a `Wrapper`, never a PySide object.

Where PythonQt would fail silently (a misspelt signal, a float for an int), this raises.
"""

import inspect
import types

from PySide6 import QtCore, QtGui, QtWidgets

_wrappers = {}


def wrap(value):
    if isinstance(value, list | tuple):
        return tuple(map(wrap, value))
    if not isinstance(value, QtCore.QObject):
        return value
    if value not in _wrappers:
        _wrappers[value] = Wrapper(value)
    return _wrappers[value]


def unwrap(value):
    return object.__getattribute__(value, "_object") if isinstance(value, Wrapper) else value


def _positional(function):
    def call(*arguments, **keywords):
        if keywords:
            raise ValueError(f"PythonQt takes no keyword arguments: {sorted(keywords)}")
        return wrap(function(*map(unwrap, arguments)))

    return call


def _argument_count(slot, offered):
    """PythonQt passes as many of a signal's arguments as a function has parameters, over any defaults."""
    if not isinstance(slot, types.FunctionType | types.MethodType):
        return offered
    parameters = inspect.signature(slot).parameters.values()
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return offered
    return min(offered, len(parameters))


class Wrapper:
    """Properties are attributes, signals are connected by signature, and no attribute can be added."""

    def __init__(self, qobject):
        object.__setattr__(self, "_object", qobject)

    def _property(self, name):
        meta = self._object.metaObject()
        index = meta.indexOfProperty("objectName" if name == "name" else name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if found := self._property(name):
            return wrap(found.read(self._object))
        member = getattr(self._object, name) if not name.startswith("_") else None
        if not callable(member) or isinstance(member, QtCore.SignalInstance):
            raise AttributeError(f"{self.className()} has no property or method {name}")
        return _positional(member)

    def __setattr__(self, name, value):
        found = self._property(name)
        if found is None or not found.isWritable():
            raise AttributeError(f"{self.className()} has no writable property {name}")
        allowed = {"int": int, "double": int | float, "bool": bool, "QString": str}.get(found.typeName(), object)
        if not isinstance(value, allowed) or not found.write(self._object, unwrap(value)):
            raise TypeError(f"{self.className()}.{name} is a {found.typeName()}, not {value!r}")

    def className(self):
        return self._object.metaObject().className()

    def connect(self, signature, slot):
        if self._object.metaObject().indexOfSignal(signature) < 0:
            raise AttributeError(f"{self.className()} has no signal {signature}")
        name, listed = signature.removesuffix(")").split("(")
        count = _argument_count(slot, len(listed.split(",")) if listed else 0)
        getattr(self._object, name).connect([lambda: slot(), lambda value: slot(value)][count])
        return True


class _Class:
    """A Qt class: its constructor, its static functions and its enumerations."""

    def __init__(self, cls):
        self._class = cls

    def __call__(self, *arguments, **keywords):
        return _positional(self._class)(*arguments, **keywords)

    def __getattr__(self, name):
        member = getattr(self._class, name)
        return _positional(member) if inspect.isroutine(member) else member


def qt_module(**replacements):
    """The module that Slicer calls `qt`."""
    module = types.ModuleType("qt")

    def look_up(name):
        for kit in (QtCore, QtGui, QtWidgets):
            if name.startswith("Q") and hasattr(kit, name):
                return _Class(getattr(kit, name))
        raise AttributeError(f"qt has no {name}")

    vars(module).update({name: _Class(cls) for name, cls in replacements.items()}, __getattr__=look_up)
    return module
