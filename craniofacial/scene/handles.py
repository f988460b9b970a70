"""Named points that the finder places and the user may move."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import slicer

from craniofacial.arrays import Floats
from craniofacial.scene.nodes import points_of, set_points, style_points
from craniofacial.scene.results import Results, facts_of, store_facts
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps
from craniofacial.surface.mesh import transform_points

Points = Mapping[str, Floats]
_COLOUR = (1.0, 0.75, 0.1)
_SIZE_MM = 3.5


class Handles:
    """A point list that remembers where the finder put each point, and so knows which ones are the user's."""

    def __init__(self, source: Source, results: Results, role: str) -> None:
        self._source, self._results, self._role = source, results, role

    @property
    def node(self) -> slicer.vtkMRMLMarkupsFiducialNode | None:
        return self._results.find(self._role)

    def moved(self) -> dict[str, Floats]:
        """The points that the user has moved or placed, in world coordinates."""
        node = self.node
        found = facts_of(node).get("found", {})
        return {
            label: transform_points(self._source.to_world, point)
            for label, point in points_of(node).items()
            if label not in found or not np.allclose(point, found[label], rtol=0, atol=1e-6)
        }

    def settle(self, call: Callable[[Points], Callable[[], Any]]) -> Steps[tuple[Points, Any]]:
        """Run `call(moved points)` in the child, and again if a point moves meanwhile. Gives points and result."""
        while True:
            given = self.moved()
            result = yield call(given)
            self._source.check_unchanged()
            now = self.moved()
            if now.keys() == given.keys() and all(np.array_equal(now[label], given[label]) for label in now):
                return given, result

    def show(
        self, found: Points, given: Points, unseen: Iterable[str] = (), millimetre: float = 1.0
    ) -> slicer.vtkMRMLMarkupsFiducialNode:
        """Place the points, all in world coordinates. The user's stay where they were put; `unseen` are grey."""
        local = {label: self._source.to_local(point) for label, point in {**found, **given}.items()}
        node = self._results.node(self._role, "vtkMRMLMarkupsFiducialNode")
        style_points(node, _COLOUR, _SIZE_MM * millimetre, labelled=True)
        set_points(node, np.array(list(local.values())), list(local), np.isin(list(local), list(unseen)))
        self._source.carry(node)
        store_facts(node, found={label: point.tolist() for label, point in local.items() if label not in given})
        return node

    def start_placing(self, labels: Iterable[str]) -> None:
        """Empty the list, and let the user's next clicks in a view place these points in turn."""
        scene, node = slicer.mrmlScene, self.show({}, dict.fromkeys(labels, np.full(3, np.nan)))
        node.GetDisplayNode().SetUseGlyphScale(True)  # the scan's unit is not known yet
        selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
        selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
        selection.SetActivePlaceNodeID(node.GetID())
        interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        interaction.SetPlaceModePersistence(1)
        interaction.SetCurrentInteractionMode(interaction.Place)
