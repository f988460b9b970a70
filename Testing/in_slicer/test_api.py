"""The product, and the stand-ins that its tests run on, use only what Slicer 5.12 has."""

import inspect
import re

import pytest

from Testing.in_slicer.host import application, pythonqt, scripted, widgets  # isort: skip
from Testing.in_slicer.api_check import Api, form_faults, source_faults, widgets_of

ROOT = application.CHECKOUT
MODULES = {"landmarks": "PseudoLandmarks", "classifier": "LassoClassifier", "deface": "MinimalDeface"}
FORMS = {name: (ROOT / name / f"Resources/UI/{name}.ui").read_text("utf-8") for name in MODULES.values()}
SOURCES = sorted(
    path
    for folder in ("craniofacial/gui", "craniofacial/scene", "SlicerScripts", *FORMS)
    for path in (ROOT / folder).rglob("*.py")
)


@pytest.fixture(scope="module")
def api(shared):
    return Api(shared / "slicer/api.json")


def widgets_for(path):
    """A section's own form; for shared code, the widgets that all three forms have."""
    if name := MODULES.get(path.stem.split("_")[0]):
        return widgets_of(FORMS[name])
    return dict(set.intersection(*(set(widgets_of(form).items()) for form in FORMS.values())))


def test_the_product_uses_only_what_slicer_has(api):
    from craniofacial.gui.remembered import KINDS

    faults = {path.name: source_faults(api, path.read_text("utf-8"), widgets_for(path)) for path in SOURCES}
    faults |= {name: form_faults(api, form) for name, form in FORMS.items()}
    assert {name: found for name, found in faults.items() if found} == {}
    for cls, (value, signals) in KINDS.items():
        assert value in api.members(cls, "properties")
        assert set(signals) <= api.members(cls, "signals")


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("craniofacial/gui/landmarks_scan.py", "inputSelector.currentNode()", "inputSelector.currentNod()"),
        ("craniofacial/gui/landmarks_scan.py", "ui.aboveSpin.value >=", "ui.aboveSpin.value() >="),
        ("craniofacial/gui/landmarks_scan.py", "ui.sampleButton", "ui.samplesButton"),
        ("craniofacial/gui/classifier_face.py", "thresholdSlider.maximum", "thresholdSlider.maximun"),
        ("craniofacial/gui/panel.py", 'cancelButton.connect("clicked()"', 'cancelButton.connect("cliked()"'),
        ("craniofacial/gui/panel.py", "view.setMRMLTableNode", "view.setMrmlTableNode"),
        ("craniofacial/gui/panel.py", "textFormat=", "textformat="),
        ("craniofacial/gui/panel.py", "slicer.util.loadUI", "slicer.util.loadUi"),
        ("craniofacial/gui/panel.py", "ctk.ctkPathLineEdit", "ctk.ctkPathEdit"),
        ("craniofacial/gui/packages.py", "prompt_install=", "prompt="),
        ("craniofacial/gui/module.py", "customDownloader=", "downloader="),
        ("craniofacial/gui/module.py", "startupCompleted()", "startupComplete()"),
        ("craniofacial/gui/module.py", "module.helpText", "module.help"),
        ("craniofacial/gui/module.py", "import translate", "import translator"),
        ("craniofacial/gui/views.py", "manager.sliceWidget", "manager.sliceView"),
        ("craniofacial/gui/headless.py", "startupWorkingPath", "workingPath"),
        ("craniofacial/scene/charts.py", "vtkMRMLPlotSeriesNode.", "vtkMRMLPlotSerieNode."),
    ],
)
def test_a_planted_misspelling_is_caught(api, file, right, wrong):
    source = (ROOT / file).read_text("utf-8")
    assert right in source
    assert source_faults(api, source.replace(right, wrong), widgets_for(ROOT / file))


@pytest.mark.parametrize(("right", "wrong"), [("nodeTypes", "nodeType"), ("ctkPathLineEdit", "ctkPathEdit")])
def test_a_planted_misspelling_in_a_form_is_caught(api, right, wrong):
    assert form_faults(api, FORMS["MinimalDeface"].replace(right, wrong))


@pytest.mark.parametrize("stand_in", [*widgets.STAND_INS, *application.STAND_INS], ids=lambda cls: cls.__name__)
def test_a_stand_in_offers_nothing_that_the_real_class_lacks(api, stand_in):
    name, meta = stand_in.__name__, stand_in.staticMetaObject
    assert api.members(stand_in.__base__.__name__, "properties") <= api.members(name, "properties")
    own = {meta.property(index).name() for index in range(meta.propertyOffset(), meta.propertyCount())}
    assert own <= api.members(name, "properties")
    signals = {bytes(meta.method(i).methodSignature()).decode() for i in range(meta.methodOffset(), meta.methodCount())}
    assert signals <= api.members(name, "signals")
    methods = {key for key, value in vars(stand_in).items() if inspect.isfunction(value) and key[0] != "_"}
    assert methods <= api.members(name, "methods")


def test_the_stand_in_modules_offer_nothing_that_slicers_lack(api):
    for module, members in scripted.MODULES.items():
        functions = {each.__name__: each for each in members if inspect.isfunction(each)}
        for cls in filter(inspect.isclass, members):
            functions |= {f"{cls.__name__}.{name}": getattr(cls, name) for name in vars(cls)}
        for name, function in functions.items():
            if inspect.isfunction(function):
                assert set(inspect.getfullargspec(function).args) <= set(api.modules[module][name]), name


def test_the_stand_in_for_qt_is_as_strict_as_pythonqt():
    import qt

    button, heard = qt.QPushButton("x"), []
    for mistake, error in [
        (lambda: button.text(), TypeError),
        (lambda: qt.QComboBox().count(), TypeError),
        (lambda: setattr(qt.QComboBox(), "count", 1), AttributeError),
        (lambda: setattr(button, "txet", "y"), AttributeError),
        (lambda: setattr(qt.QSpinBox(), "value", 2.7), TypeError),
        (lambda: qt.QPushButton(text="x"), ValueError),
        (lambda: button.connect("cliked()", print), AttributeError),
    ]:
        with pytest.raises(error):
            mistake()
    button.connect("clicked()", lambda *given: heard.append(given))
    button.connect("clicked(bool)", lambda given="default": heard.append(given))
    button.connect("clicked(bool)", lambda: heard.append("none"))
    pythonqt.unwrap(button).click()
    assert sorted(heard, key=str) == [(), False, "none"]


def test_an_exception_in_a_slot_or_an_observer_is_not_lost(scene, swallowed):
    import qt

    button, node = qt.QPushButton(), scene.AddNewNodeByClass("vtkMRMLTextNode")
    button.connect("clicked()", lambda: 1 / 0)
    node.AddObserver("ModifiedEvent", lambda *_: [][0])
    button.click()
    node.Modified()
    assert [type(swallowed.pop()) for _ in range(2)] == [IndexError, ZeroDivisionError]


def test_the_product_knows_nothing_of_the_test_host():
    assert [path.name for path in SOURCES if re.search("PySide|slicer_core|pytest", path.read_text("utf-8"))] == []


@pytest.mark.parametrize("name", FORMS)
def test_every_control_has_a_tooltip(open_panel, name):
    ui, passive = open_panel(name).ui, re.compile("QLabel|QWidget|QTabWidget|QGroupBox|QProgressBar|ctkCollapsible")
    controls = [control for control, cls in widgets_of(FORMS[name]).items() if not passive.match(cls)]
    assert len(controls) > 20
    assert [control for control in controls if not getattr(ui, control).toolTip] == []
