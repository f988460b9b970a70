"""LassoClassifier: classifying one head, and finding heads like it."""

from slicer.i18n import tr as _

from craniofacial.gui.classifier_training import TrainingSection, lacks_model
from craniofacial.gui.panel import Panel, offer, region_choices, show_table
from craniofacial.scene import classifier
from craniofacial.scene.results import Results, facts_of
from craniofacial.scene.task import Steps


class HeadSection:
    def __init__(self, panel: Panel, training: TrainingSection) -> None:
        self.ui, self._training = panel.ui, training
        ui = panel.ui
        offer(ui.regionBox, region_choices())
        panel.remember(ui.headSelector, ui.regionBox)
        panel.job_on_click(ui.classifyButton, self._classify, lambda: lacks_model() or self._lacks_head())
        panel.job_on_click(ui.similarButton, self._find_similar, lambda: training.lacks_shapes() or self._lacks_head())
        panel.on_refresh(self._refresh)

    def _lacks_head(self) -> str:
        return "" if self.ui.headSelector.currentNode() else _("Choose a model of a head.")

    def _classify(self) -> Steps[str]:
        node = self.ui.headSelector.currentNode()
        predictions, _flags = yield from classifier.classify(node, self._training.labels())
        return _("{name}: {label}, with probability {probability:.2f}.").format(
            name=node.GetName(), label=predictions.labels[0], probability=predictions.probabilities.max()
        )

    def _find_similar(self) -> Steps[str]:
        node, region = self.ui.headSelector.currentNode(), self.ui.regionBox.currentData
        ranking, _flags = yield from classifier.find_similar(node, self._training.shapes(), region)
        return _("The head most like {name} is {id}.").format(name=node.GetName(), id=ranking.ids[0])

    def _refresh(self) -> None:
        node = self.ui.headSelector.currentNode()
        answer = node and Results(classifier.MODULE, node).find(classifier.ANSWER)
        show_table(self.ui.headView, answer)
        self.ui.doubtsLabel.text = "\n".join(facts_of(answer).get("flags", []))
