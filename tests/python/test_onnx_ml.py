"""The domain ai.onnx.ml, in the forms that skl2onnx writes, beside ONNX Runtime."""

from functools import partial

import numpy as np
import pytest
from onnx import TensorProto
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs

ml = partial(node, domain="ai.onnx.ml")
NAMES = ["cat", "dog", "émeu, big"]
X = normal(6, 4) * np.float32([[1]] * 5 + [[0]])
WHOLE = np.array([[1, 7], [3, 1], [0, 4]])


def floats(count):
    return normal(count).tolist()


class MlGraph(Graph):
    def model(self):
        model = super().model()
        for opset in model.opset_import[1:]:
            opset.version = 2
        return model


def classifier(**attributes):
    weights = {"coefficients": floats(12), "intercepts": floats(3)}
    return ml("LinearClassifier", ["x"], ["label", "scores"], **weights, **attributes)


@pytest.mark.parametrize(
    ("op", "x", "attributes"),
    [
        ("Scaler", X, {"offset": floats(4), "scale": [1.0, 2.0, 3.0, 4.0]}),
        ("Scaler", WHOLE, {"offset": [1.0], "scale": [0.5]}),
        *[("Normalizer", X, {"norm": norm}) for norm in ("MAX", "L1", "L2")],
        ("Binarizer", X, {"threshold": 0.2}),
        (
            "Imputer",
            np.where(X > 0, np.nan, X),
            {"imputed_value_floats": floats(4), "replaced_value_float": np.nan},
        ),
        ("Imputer", WHOLE, {"imputed_value_int64s": [9], "replaced_value_int64": 1}),
        ("OneHotEncoder", WHOLE, {"cats_int64s": [1, 3, 7]}),
        ("OneHotEncoder", WHOLE, {"cats_int64s": [0, 1, 3, 4, 7], "zeros": 0}),
        ("LabelEncoder", WHOLE, {"keys_int64s": [7, 1], "values_floats": [0.5, 2.0]}),
        ("LabelEncoder", WHOLE, {"keys_int64s": [7, 1], "values_int64s": [0, 1]}),
        ("FeatureVectorizer", X, {"inputdimensions": [5]}),
        ("LinearRegressor", X, {"coefficients": floats(4), "intercepts": [2.0]}),
        ("LinearRegressor", X, {"coefficients": floats(8), "intercepts": floats(2), "targets": 2}),
    ],
)
def test_an_operator_of_one_input(op, x, attributes):
    MlGraph([ml(op, ["x"], ["y"], **attributes)], {"x": x}).check()


@pytest.mark.parametrize("x", [X, X[0]])
def test_extracting_features(x):
    Graph([ml("ArrayFeatureExtractor", ["x", "i"], ["y"])], {"x": x}, {"i": [[3], [0]]}).check()


def test_an_unknown_category_can_fail_the_run():
    graph = Graph([ml("OneHotEncoder", ["x"], ["y"], cats_int64s=[1, 3], zeros=0)], {"x": WHOLE})
    with pytest.raises(RuntimeError, match="rt run"):
        graph.run()


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
def test_a_linear_classifier(transform):
    Graph([classifier(classlabels_ints=[5, -1, 9], post_transform=transform)], {"x": X}).check()


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
def test_two_classes_from_one_row_of_coefficients(transform):
    attributes = {"coefficients": floats(4), "intercepts": [0.1], "post_transform": transform}
    Graph(
        [ml("LinearClassifier", ["x"], ["label", "scores"], classlabels_ints=[5, 9], **attributes)],
        {"x": X},
    ).check()


def named_by_linear_model():
    return [classifier(classlabels_strings=NAMES, post_transform="SOFTMAX")], {}


def named_by_network():
    nodes = [
        node("MatMul", ["x", "w"], ["scores"]),
        node("ArgMax", ["scores"], ["best"], axis=1),
        ml("ArrayFeatureExtractor", ["classes", "best"], ["row"]),
        node("Reshape", ["row", "shape"], ["label"]),
    ]
    return nodes, {"w": normal(4, 3), "classes": np.array(NAMES, object), "shape": [-1]}


@pytest.mark.parametrize("make", [named_by_linear_model, named_by_network])
def test_the_names_of_classes_become_labels(make, tmp_path):
    nodes, constants = make()
    nodes += [
        node("Cast", ["label"], ["name"], to=TensorProto.STRING),
        ml("ZipMap", ["scores"], ["by_name"], classlabels_strings=NAMES),
    ]
    graph = Graph(nodes, {"x": X}, constants, ["name", "by_name"])
    rtm = graph.convert(tmp_path)
    indices, scores = programs.run(rtm, graph.inputs)
    names, maps = run_onnxruntime(graph.model(), graph.inputs)
    assert "\n".join(NAMES).encode() + b"\0" in rtm.read_bytes()
    assert [NAMES[index] for index in indices] == names.tolist()
    np.testing.assert_allclose(scores, [[row[name] for name in NAMES] for row in maps], atol=1e-5)


def test_computing_on_names_is_refused():
    nodes = [classifier(classlabels_strings=["7", "8", "9"]), node("Cast", ["label"], ["y"], to=1)]
    assert "computes on the names of classes" in Graph(nodes, {"x": X}).refusal()


def test_trees_are_refused_by_name():
    graph = Graph([ml("TreeEnsembleRegressor", ["x"], ["y"], name="forest")], {"x": X})
    assert "ai.onnx.ml.TreeEnsembleRegressor, at node 'forest'" in graph.refusal()
