"""What a gaze bundle's graph may be: one operator, of trees in which every path ends."""

import numpy as np

from cactus_edge.onnx_file import read_model
from cactus_edge.zips import Unsound

DOMAIN, OPERATOR = "ai.onnx.ml", "TreeEnsembleClassifier"
NODE_FIELDS = (
    "treeids nodeids featureids truenodeids falsenodeids missing_value_tracks_true values hitrates modes".split()
)
LEAF_FIELDS = "treeids nodeids ids weights".split()
LARGEST_TREE = 255
"""Nodes. onnxruntime loads a tree by recursion."""


def check_forest(content: bytes, features: int) -> None:
    model = read_model(content)
    graph = model.graph
    if (
        [(node.domain, node.operator) for node in graph.nodes] != [(DOMAIN, OPERATOR)]
        or {opset.version for opset in model.opsets if opset.domain == DOMAIN} != {1}
        or graph.constants
    ):
        raise Unsound(f"its graph is not one {OPERATOR}")
    attributes = graph.nodes[0].attributes
    given = {each.name: each.numbers or each.floats or each.texts or [each.text] for each in attributes}
    nodes, leaves = [f"nodes_{name}" for name in NODE_FIELDS], [f"class_{name}" for name in LEAF_FIELDS]
    if (
        sorted(each.name for each in attributes) != sorted([*nodes, *leaves, "classlabels_int64s", "post_transform"])
        or any(sum(map(bool, (each.numbers, each.floats, each.texts, each.text))) != 1 for each in attributes)
        or any(len({len(given[name]) for name in names}) != 1 for names in (nodes, leaves))
        or (given["classlabels_int64s"], given["post_transform"]) != ([0, 1], ["NONE"])
        or not _are_trees(given, features)
    ):
        raise Unsound("its graph's trees are not sound")


def _are_trees(given: dict[str, list], features: int) -> bool:
    """Trees and nodes are numbered in order, a node has one parent, which comes before it, and a leaf one vote."""
    tree, node, feature, *children = (np.array(given[f"nodes_{name}"], np.int64) for name in NODE_FIELDS[:5])
    leaf, roots = np.array([mode == "LEAF" for mode in given["nodes_modes"]]), node == 0
    places = np.arange(len(node))
    root = np.maximum.accumulate(places * roots)
    led_to = np.array(children)[:, ~leaf] + root[~leaf]
    return bool(
        set(given["nodes_modes"]) <= {"LEAF", "BRANCH_LEQ"}
        and np.array_equal([tree, node], [roots.cumsum() - 1, places - root])
        and node.max() < LARGEST_TREE
        and feature.max() < features
        and np.array_equal(np.sort(led_to, None), places[~roots])
        and (led_to > places[~leaf]).all()
        and (tree[led_to] == tree[~leaf]).all()
        and np.array_equal([given["class_treeids"], given["class_nodeids"]], [tree[leaf], node[leaf]])
        and set(given["class_ids"]) == {0}
        and all(0 <= weight <= 1 for weight in np.array(given["class_weights"], float))
    )
