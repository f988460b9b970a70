"""Where results live in the scene: one folder for each module and input, and one node for each role in it."""

import json
from typing import Any

import slicer

from craniofacial.errors import Refusal

SCENE_FORMAT = 1
NEWER_SCENE = "This scene was saved by a newer Craniofacial (scene format {}). Update the extension."

_ROLE, _FACTS, _OWNER = "Craniofacial.Role", "Craniofacial.Facts", "craniofacialOwner"


class Results:
    """What a module has made from one node, or with no `owner`, from files.

    The results point to their owner, which is never altered. They are found again after a rename, a move to
    another folder, and saving and loading the scene.
    """

    def __init__(self, module: str, owner: slicer.vtkMRMLNode | None = None) -> None:
        self._module, self._owner = module, owner

    def nodes(self) -> dict[str, slicer.vtkMRMLNode]:
        """Every result that is in the scene, by role."""
        found = {}
        for node in slicer.mrmlScene.GetNodes():
            module, _, role = (node.GetAttribute(_ROLE) or "").partition("/")
            if module == self._module_tag() and node.GetNodeReference(_OWNER) is self._owner:
                found[role] = node
        return found

    def find(self, role: str) -> slicer.vtkMRMLNode | None:
        return self.nodes().get(role)

    def node(self, role: str, class_name: str, name: str | None = None) -> slicer.vtkMRMLNode:
        """The node with this role, made if need be. Unless given, its name is the owner's and the role."""
        scene, present = slicer.mrmlScene, self.nodes()
        scene.Modified()  # so that the panels follow what the console does
        if role in present:
            return present[role]
        if name is None:
            name = f"{self._owner.GetName()} {role}" if self._owner else role.capitalize()
        node = scene.AddNewNodeByClass(class_name, name)
        node.SetAttribute(_ROLE, f"{self._module_tag()}/{role}")
        if self._owner:
            node.SetNodeReferenceID(_OWNER, self._owner.GetID())
        tree = scene.GetSubjectHierarchyNode()
        folder = _folder_of(list(present.values()))
        if not folder:
            title = f"{self._owner.GetName()} {self._module}" if self._owner else self._module
            folder = tree.CreateFolderItem(tree.GetSceneItemID(), title)
            tree.SetItemAttribute(folder, _ROLE, self._module)
        if item := tree.GetItemByDataNode(node):
            tree.SetItemParent(item, folder)
        else:
            tree.CreateItem(folder, node)
        return node

    def remove(self, *roles: str) -> None:
        self._remove([node for role, node in self.nodes().items() if role in roles])

    def remove_all(self, but: tuple[str, ...] = ()) -> None:
        self._remove([node for role, node in self.nodes().items() if role not in but])

    def _remove(self, nodes: list[slicer.vtkMRMLNode]) -> None:
        tree, folder = slicer.mrmlScene.GetSubjectHierarchyNode(), _folder_of(nodes)
        for node in nodes:
            remove_node(node)
        if folder and not tree.GetNumberOfItemChildren(folder):
            tree.RemoveItem(folder)

    def _module_tag(self) -> str:
        """Results whose owner was deleted must not pass for those that never had one."""
        return self._module if self._owner else f"{self._module}.Files"


def is_result(node: slicer.vtkMRMLNode | None) -> bool:
    return bool(node and node.GetAttribute(_ROLE))


def _folder_of(nodes: list[slicer.vtkMRMLNode]) -> int:
    """The results folder that holds one of these nodes; 0 if there is none."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    parents = (tree.GetItemParent(item) for node in nodes if (item := tree.GetItemByDataNode(node)))
    return next((parent for parent in parents if tree.GetItemAttribute(parent, _ROLE)), 0)


def remove_node(node: slicer.vtkMRMLNode) -> None:
    """Take a node out of the scene with its display nodes and its row in the subject hierarchy."""
    scene, tree = slicer.mrmlScene, slicer.mrmlScene.GetSubjectHierarchyNode()
    count = node.GetNumberOfDisplayNodes() if node.IsA("vtkMRMLDisplayableNode") else 0
    parts = [node, *(node.GetNthDisplayNode(index) for index in range(count))]
    if item := tree.GetItemByDataNode(node):
        tree.RemoveItem(item, False, False)
    for part in parts:
        if part is not None and scene.IsNodePresent(part):
            scene.RemoveNode(part)


def store_facts(node: slicer.vtkMRMLNode, **facts: Any) -> None:
    """Keep JSON values with a node, in saved scenes too."""
    node.SetAttribute(_FACTS, json.dumps({"format": SCENE_FORMAT, **facts}))


def facts_of(node: slicer.vtkMRMLNode | None) -> dict[str, Any]:
    """What `store_facts` kept; empty if nothing."""
    facts = json.loads((node and node.GetAttribute(_FACTS)) or "{}")
    if (version := facts.pop("format", SCENE_FORMAT)) > SCENE_FORMAT:
        raise Refusal(NEWER_SCENE.format(version))
    return dict(facts)
