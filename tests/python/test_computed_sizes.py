"""Sizes that a model computes from its data, against the model's own runtime."""

import re

import numpy as np
import onnx
import pytest
import tflite_graphs as tflite
import torch
import torch.nn.functional as F  # noqa: N812
import torchvision
from onnx_graphs import Graph, assert_close, node, normal, run_onnxruntime
from test_pt2_edges import check

from benchmarks import programs

INT64, FLOAT = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT


def ints(*numbers):
    return np.array(numbers, np.int64)


def others(graph, name, *values):
    dtype = graph.inputs[name].dtype
    return [graph.inputs | {name: np.array(value, dtype)} for value in values]


def summary(graph, folder, *flags):
    onnx.save(graph.model(), folder / "model.onnx")
    return programs.call("convert", folder / "model.onnx", "-o", folder / "model.rtm", *flags)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32])
def test_range(dtype):
    def given(*numbers):
        return {name: np.array(x, dtype) for name, x in zip("abc", numbers, strict=True)}

    graph = Graph([node("Range", [*"abc"], ["y"])], given(2, 9, 3))
    graph.check(also=[given(9, -4, -2), given(5, 1, 1), given(100_000, 100_003, 1)])


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slice_between_any_positions(step):
    graph = Graph(
        [node("Slice", ["x", "start", "end", "axes", "steps"], ["y"])],
        {"x": normal(2, 7), "start": ints(1), "end": ints(5)},
        {"axes": ints(1), "steps": ints(step)},
        axes={"x": {1: "n"}},
    )
    ends = [(-3, 2**62), (5, -(2**62)), (-99, -1), (6, 2), (0, 0)]
    also = [graph.inputs | {"start": ints(a), "end": ints(b)} for a, b in ends]
    graph.check("--dim", "n=1:9", also=also)


def test_the_parts_of_an_axis_add_up_to_it():
    nodes = [
        node("Slice", ["x", "n", "far"], ["tail"]),
        node("Slice", ["x", "zero", "n"], ["head"]),
        node("Concat", ["tail", "head"], ["rolled"], axis=0),
        node("Add", ["rolled", "x"], ["y"]),
    ]
    graph = Graph(nodes, {"x": normal(6), "n": ints(2)}, {"zero": ints(0), "far": ints(99)})
    graph.check(also=others(graph, "n", [0], [6], [-1]))


def test_a_window_at_a_computed_start_feeds_a_layer():
    nodes = [
        node("Add", ["n", "width"], ["end"]),
        node("Slice", ["x", "n", "end"], ["window"]),
        node("MatMul", ["window", "w"], ["y"]),
    ]
    graph = Graph(nodes, {"x": normal(20), "n": ints(2)}, {"width": ints(4), "w": normal(4, 3)})
    graph.check(also=others(graph, "n", [0], [16]))


def test_one_length_sets_many_shapes():
    nodes = [
        node("Concat", ["n", "three"], ["shape"], axis=0),
        node("ConstantOfShape", ["shape"], ["zeros"]),
        node("Expand", ["x", "shape"], ["expanded"]),
        node("Concat", ["n", "one"], ["repeats"], axis=0),
        node("Tile", ["x", "repeats"], ["tiled"]),
        node("Sum", ["zeros", "expanded", "tiled"], ["sum"]),
        node("Mul", ["n", "three"], ["elements"]),
        node("Reshape", ["sum", "elements"], ["flat"]),
        node("Concat", ["one", "n"], ["pads"], axis=0),
        node("Pad", ["flat", "pads"], ["y"]),
    ]
    graph = Graph(nodes, {"x": normal(1, 3), "n": ints(4)}, {"one": ints(1), "three": ints(3)})
    graph.check(also=others(graph, "n", [1], [1024]))


def test_reshape_to_computed_sizes():
    graph = Graph(
        [node("Reshape", ["x", "shape"], ["y"])], {"x": normal(24), "shape": ints(2, 3, 4)}
    )
    graph.check(also=others(graph, "shape", [24, 1, 1], [1, 2, 12]))


def test_top_k_is_bounded_by_its_axis(tmp_path):
    graph = Graph([node("TopK", ["x", "k"], ["y", "i"])], {"x": normal(2, 9), "k": ints(3)})
    graph.check(also=others(graph, "k", [1], [9]))
    assert "--dim" not in summary(graph, tmp_path)


def test_a_mask_is_bounded_by_the_axis_that_it_masks(tmp_path):
    nodes = [
        node("ReduceMax", ["lengths"], ["longest"], keepdims=0),
        node("Div", ["longest", "two"], ["frames"]),
        node("Range", ["zero", "frames", "one"], ["places"]),
        node("Cast", ["places"], ["ramp"], to=FLOAT),
        node("Mul", ["x", "ramp"], ["y"]),
    ]
    constants = {"zero": np.int64(0), "one": np.int64(1), "two": np.int64(2)}
    graph = Graph(nodes, {"x": normal(2, 5), "lengths": ints(3, 10)}, constants)
    graph.axes = {"x": {1: "t"}}
    longest = {"x": normal(2, 3000), "lengths": ints(6000, 1)}
    graph.check("--dim", "t=1:3000", also=[longest])
    assert "--dim" not in summary(graph, tmp_path, "--dim", "t=1:3000")
    message = graph.refusal("--dim", "t=1:3000", "--dim", "computed1=50")
    assert "(Binary)" in message
    assert "leave out --dim computed1" in message


def speech(activation):
    """Each of 64 tokens lasts for some frames, and a large layer follows."""
    nodes = [
        node("MatMul", ["x", "first"], ["hidden"], name="durations"),
        node("ReduceMean", ["hidden", "one"], ["mean"]),
        node(activation, ["mean"], ["positive"]),
        node("Mul", ["positive", "speed"], ["scaled"]),
        node("Ceil", ["scaled"], ["frames"]),
        node("ReduceSum", ["frames"], ["total"], keepdims=0),
        node("Range", ["start", "total", "step"], ["time"], name="clock"),
        node("Unsqueeze", ["time", "one"], ["column"]),
        node("Mul", ["column", "pitches"], ["phases"]),
        node("Sin", ["phases"], ["waves"]),
        node("MatMul", ["waves", "second"], ["y"], name="decoder"),
    ]
    constants = {"first": normal(256, 256) / 4, "second": normal(256, 512), "one": ints(1)}
    constants |= {"start": np.float32(0), "step": np.float32(1), "pitches": normal(256)}
    return Graph(nodes, {"x": normal(64, 256), "speed": np.float32([1])}, constants)


def test_the_graph_bounds_a_sum_of_durations(tmp_path):
    graph = speech("Sigmoid")
    del graph.inputs["speed"]
    graph.constants["speed"] = np.float32(40)
    graph.check(tolerance=1e-3)
    assert "--dim" not in summary(graph, tmp_path, "--quantize", "none")
    assert programs.inspect(tmp_path / "model.rtm")["outputs"][0]["shape"] == [64 * 40, 512]


def test_a_default_bound_is_printed_and_its_flag_raises_it(tmp_path):
    graph = speech("Exp")
    printed = summary(graph, tmp_path, "--quantize", "none")
    assert re.search("clock .* up to 1024; --dim computed1=MAX", printed)
    (slow,) = others(graph, "speed", [30])
    with pytest.raises(RuntimeError, match=r"clock.*bound is 1024.*--dim computed1=MAX"):
        programs.run(tmp_path / "model.rtm", slow)
    graph.check("--dim", "computed1=4000", also=[slow], tolerance=1e-3)
    assert "computes no such size" in graph.refusal("--dim", "computed2=4000")


def test_layers_that_set_a_size_stay_in_float(tmp_path):
    graph = speech("Exp")
    model = graph.convert(tmp_path, "--quantize", "auto")
    layers = [each for each in programs.inspect(model)["operators"] if each["type"] == "Linear"]
    assert [each["precision"] == "int8" for each in layers] == [False, True]
    expected = run_onnxruntime(graph.model(), graph.inputs)
    assert_close(programs.run(model, graph.inputs), expected, tolerance=0.04)


def test_an_axis_from_data_is_refused_with_a_remedy_that_works():
    graph = Graph([node("Unsqueeze", ["x", "at"], ["y"])], {"x": normal(3), "at": ints(1)})
    assert "--fix" in graph.refusal()
    assert graph.operators("--fix", "at=1")


def test_the_counts_of_many_classes_add_up():
    nodes, constants = [], {}
    for i in range(300):
        constants[f"limit{i}"] = np.float32(i / 100 - 1.5)
        nodes.append(node("Greater", ["x", f"limit{i}"], [f"mask{i}"]))
        nodes.append(node("Compress", ["x", f"mask{i}"], [f"kept{i}"]))
    nodes.append(node("Concat", [f"kept{i}" for i in range(300)], ["y"], axis=0))
    Graph(nodes, {"x": normal(5)}, constants).check()


def test_tflite(tmp_path):
    count = tflite.Tensor(np.int32([3]), fed=True)
    x = tflite.Tensor(normal(8), fed=True)
    nodes = [
        tflite.Node("SLICE", x, count, count),
        tflite.Node("SLICE", x, count, [-1]),
        tflite.Node("TILE", x, count),
        tflite.Node("FILL", count, 1.5),
    ]
    tflite.Model(([], nodes, nodes)).check(tmp_path)


def test_pytorch(tmp_path):
    def function(x, counts):
        n = counts.sum().item()
        torch._check(n >= 1)
        torch._check(n <= 9)
        rows, columns = torch.where(x > 0)
        return {
            "arange": torch.arange(n),
            "zeros": x.new_zeros(n // 2 + 1, 2),
            "slice": x[:, :n],
            "narrow": x.narrow(1, n, 1),
            "topk": x.topk(n).values,
            "pad": F.pad(x, (0, n)),
            "repeat": x.repeat_interleave(counts, 0),
            "positions": torch.repeat_interleave(counts),
            "rows": rows,
            "columns": columns,
        }

    x = normal(3, 10)
    check(
        function, tmp_path, x, ints(2, 0, 3), also=[(-x, ints(0, 9, 0)), (-abs(x), ints(1, 0, 0))]
    )
    assert programs.inspect(tmp_path / "model.rtm")["outputs"][0]["shape"] == [9]


def boxes_in(side, count):
    corners = np.random.default_rng(count).uniform(-2, side, (count, 2, 2))
    return np.sort(corners, 1).reshape(count, 4).astype(np.float32)


def test_torchvision(tmp_path):
    def function(boxes, scores, classes, image):
        rois = torch.cat([classes[:, None] % 2, boxes], 1)
        return {
            "nms": torchvision.ops.nms(boxes, scores, 0.3),
            "batched": torchvision.ops.batched_nms(boxes, scores, classes, 0.1),
            "even": torchvision.ops.roi_align(image, rois, (2, 3), 0.5, 2),
            "adaptive": torchvision.ops.roi_align(image, rois, (2, 3), 0.7),
            "aligned": torchvision.ops.roi_align(image, rois, 2, aligned=True),
        }

    boxes = boxes_in(20, 40)
    boxes[0] = [12, 12, 3, 3]
    inputs = boxes, normal(40).round(1), np.arange(40) % 3, normal(2, 3, 12, 14)
    check(function, tmp_path, *inputs, atol=1e-5)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("corners", ["half_pixel", "output_half_pixel"])
def test_roi_align_with_adaptive_sampling(mode, corners):
    how = {"mode": mode, "coordinate_transformation_mode": corners}
    nodes = [node("RoiAlign", ["x", "r", "i"], ["y"], output_height=2, output_width=3, **how)]
    inputs = {"x": normal(2, 3, 9, 11), "r": boxes_in(15, 6), "i": np.arange(6) % 2}
    inputs["r"][0] = [4, 4, 4, 4]
    graph = Graph(nodes, inputs, axes={"r": {0: "n"}, "i": {0: "n"}})
    none = inputs | {"r": inputs["r"][:0], "i": inputs["i"][:0]}
    graph.check("--dim", "n=0:8", also=[none])
