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
        if (node := self.node) is None:
            return {}
        points, found = points_of(node), facts_of(node).get("found", {})
        still = [label for label in points if label in found and np.allclose(points[label], found[label], 0, 1e-6)]
        if not still and len(found) > 1:  # all moved at once: a transform was hardened into the list
            still = list(found)
        to_world = self._source.to_world_of(node)
        return {
            label: transform_points(to_world, point) for label, point in self.placed().items() if label not in still
        }

    def placed(self) -> dict[str, Floats]:
        """Every placed point, in the list's own coordinates."""
        return points_of(self.node)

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
