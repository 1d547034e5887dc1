"""Scattering, sorting, and sizes that depend on data, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_graphs import Graph, node, normal, run_reference

from benchmarks import programs


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def whole(low, high, *shape, dtype=np.int64):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min", "mean"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_scatter(reduction, dtype):
    nodes = [
        node("ScatterElements", ["x", "i", "u"], ["y"], axis=-2, reduction=reduction),
        node("ScatterND", ["x", "j", "v"], ["z"], reduction=reduction),
    ]
    inputs = {
        "x": whole(-9, 9, 3, 4, 5, dtype=dtype),
        "i": whole(-4, 4, 2, 6, 3),
        "u": whole(-9, 9, 2, 6, 3, dtype=dtype),
        "j": whole(-3, 3, 2, 4, 2),
        "v": whole(-9, 9, 2, 4, 5, dtype=dtype),
    }
    Graph(nodes, inputs, outputs=["y", "z"], opset=29).check(reference=run_reference)


@pytest.mark.parametrize("index", [[3], [-4], [0, 4]])
def test_scatter_refuses_an_index_outside_its_axis(index):
    inputs = {"x": normal(3, 4), "i": ints(index), "u": normal(1, *(3, 4)[len(index) :])}
    with pytest.raises(RuntimeError, match="is outside an axis of size"):
        Graph([node("ScatterND", ["x", "i", "u"], ["y"])], inputs).run()


@pytest.mark.parametrize(("mode", "starts"), [("linear", [0, 3]), ("circular", [4, 7])])
def test_tensor_scatter(mode, starts):
    inputs = {"cache": normal(2, 3, 5, 4), "new": normal(2, 3, 2, 4), "at": ints(*starts)}
    nodes = [node("TensorScatter", list(inputs), ["y"], mode=mode)]
    Graph(nodes, inputs, opset=24).check(reference=run_reference)


@pytest.mark.parametrize("shape", [{}, {"shape": ints(1, 2, 5, 5)}])
def test_max_unpool(shape):
    inputs = {"x": normal(1, 2, 2, 2), "i": ints(5, 2, 8, 15, 16, 23, 29, 26).reshape(1, 2, 2, 2)}
    nodes = [node("MaxUnpool", [*inputs, *shape], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    Graph(nodes, inputs, shape).check()


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(
    ("x", "k", "axis"),
    [
        (normal(2, 50000), 40, -1),
        (np.arange(3000, dtype=np.float32), 7, 0),
        (whole(-5, 5, 300, 3, dtype=np.float32), 50, 0),
        (whole(-(2**62), 2**62, 2, 99), 99, 1),
    ],
)
def test_top_k(x, k, axis, largest):
    nodes = [node("TopK", ["x", "k"], ["y", "i"], axis=axis, largest=largest)]
    Graph(nodes, {"x": x}, {"k": ints(k)}).check()


@pytest.mark.parametrize(("largest", "first"), [(1, [90, 150, 120, 0]), (0, [180, 0, 1, 2])])
def test_top_k_puts_nan_above_all_and_zeros_level(largest, first):
    x = np.zeros(200, np.float32)
    x[[1, 90, 120, 150, 180]] = -0.0, -np.nan, np.inf, np.nan, -np.inf
    nodes = [node("TopK", ["x", "k"], ["y", "i"], largest=largest)]
    assert Graph(nodes, {"x": x}, {"k": ints(4)}).run()[1].tolist() == first


def detections(batches, classes, count):
    corners = normal(batches, count, 2) * 3
    boxes = np.concatenate([corners, corners + normal(batches, count, 2, seed=1) * 2], -1)
    return {"boxes": boxes, "scores": normal(batches, classes, count)}


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("given", [2, 3, 4, 5])
@pytest.mark.parametrize("most", [5, 2**63 - 1])
def test_non_max_suppression(centered, given, most):
    limits = {"most": ints(most), "overlap": floats(0.3), "threshold": floats(-0.5)}
    names = ["boxes", "scores", *limits][:given]
    nodes = [node("NonMaxSuppression", names, ["y"], center_point_box=centered)]
    Graph(nodes, detections(2, 3, 300), limits).check()


def test_detector_tail():
    nodes = [
        node("NonMaxSuppression", ["boxes", "scores", "most", "overlap", "threshold"], ["kept"]),
        node("Gather", ["kept", "two"], ["column"], axis=1),
        node("Reshape", ["column", "flat"], ["box"]),
        node("Slice", ["kept", "one", "two", "one"], ["label"]),
        node("Cast", ["label"], ["real_label"], to=1),
        node("GatherND", ["scores", "kept"], ["score"]),
        node("Squeeze", ["boxes", "zero"], ["all"]),
        node("Gather", ["all", "box"], ["corners"]),
        node("Concat", ["corners", "real_label"], ["rows"], axis=1),
        node("Shape", ["score"], ["count"]),
        node("Concat", ["count", "limit"], ["both"], axis=0),
        node("ReduceMin", ["both"], ["k"]),
        node("TopK", ["score", "k"], ["best", "order"]),
        node("Gather", ["rows", "order"], ["result"]),
        node("Greater", ["best", "sure"], ["is_sure"]),
        node("Compress", ["result", "is_sure"], ["sure_rows"], axis=0),
    ]
    constants = {"most": ints(50), "overlap": floats(0.5), "threshold": floats(1), "flat": ints(-1)}
    constants |= {"zero": ints(0), "one": ints(1), "two": ints(2), "limit": ints(10)}
    constants |= {"sure": floats(2)}
    many = detections(1, 3, 200)
    none = many | {"scores": many["scores"] - 9}
    outputs = ["result", "best", "count", "sure_rows"]
    graph = Graph(nodes, many, constants, outputs, axes={"boxes": {1: "n"}, "scores": {2: "n"}})
    graph.check("--dim", "n=1:200", also=[none, detections(1, 3, 9)])


@pytest.mark.parametrize("shape", [(9,), (2, 3, 4), (3, 0)])
def test_non_zero(shape):
    x = whole(-1, 2, *shape, dtype=np.float32) / 2
    Graph([node("NonZero", ["x"], ["y"])], {"x": x}).check(also=[{"x": x * 0}, {"x": x + 2}])


def test_a_count_that_only_a_shape_uses():
    nodes = [node("NonZero", ["x"], ["found"]), node("Shape", ["found"], ["y"])]
    Graph(nodes, {"x": ints(0, 3, 0, 1)}).check()


def test_one_mask_gives_one_dimension(tmp_path):
    nodes = [node("Compress", [name, "mask"], [name * 2], axis=0) for name in "ab"]
    inputs = {"a": normal(5, 2), "b": normal(5), "mask": np.array([True, False, True, True])}
    graph = Graph(nodes, inputs, outputs=["aa", "bb"])
    graph.check()
    a, b = programs.inspect(graph.convert(tmp_path))["outputs"]
    assert (a["min_shape"], a["shape"]) == ([0, 2], [4, 2])
    assert a["dimensions"][0] == b["dimensions"][0] is not None


def test_constant_selections_fold():
    nodes = [node("NonZero", ["mask"], ["i"]), node("Gather", ["x", "i"], ["y"])]
    graph = Graph(nodes, {"x": normal(4)}, {"mask": ints(1, 0, 0, 2)})
    graph.check()
    assert [each["type"] for each in graph.operators()] == ["Gather"]


@pytest.mark.parametrize("ascending", [0, 1])
@pytest.mark.parametrize("axis", [{}, {"axis": 1}])
def test_unique(ascending, axis):
    nodes = [node("Unique", ["x"], ["y", "first", "inverse", "counts"], sorted=ascending, **axis)]
    Graph(nodes, {"x": whole(-1, 2, 2, 20, dtype=np.float32)}).check()
