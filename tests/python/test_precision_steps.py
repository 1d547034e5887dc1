"""The steps that the search has between one scale for a tensor and float."""

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs


def convert(graph, folder, draw, *flags):
    onnx.save(graph.model(), folder / "model.onnx")
    np.savez(folder / "data.npz", x=np.concatenate([draw(seed) for seed in range(1, 17)]))
    flags += ("--calibration", folder / "data.npz", "-o", folder / "model.rtm")
    return programs.call("convert", folder / "model.onnx", *flags)


def products(folder):
    operators = programs.inspect(folder / "model.rtm")["operators"]
    return [op["precision"] for op in operators if op["multiply_adds"] > 0]


def true_error(graph, folder, x):
    [expected] = run_onnxruntime(graph.model(), {"x": x})
    [actual] = programs.run(folder / "model.rtm", {"x": x})
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


@pytest.mark.parametrize(
    ("window", "attributes"),
    [
        ((1, 1), {}),
        ((1, 1), {"strides": [2, 3]}),
        ((1, 3), {"strides": [1, 2]}),
        ((3, 2), {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 2, 0, 1]}),
        ((2, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ],
)
def test_a_convolution_of_loud_and_quiet_places_stays_in_int8(tmp_path, window, attributes):
    """Half of each image is a hundred times as loud, and the output does not show it."""

    def draw(seed, width=24):
        x = normal(1, 64, 9, width, seed=seed)
        x[..., width // 2 :] *= 100
        return x

    nodes = [
        node("Conv", ["x", "w"], ["h"], name="conv", **attributes),
        node("LpNormalization", ["h"], ["y"], axis=1),
    ]
    weights = {"w": normal(128, 64, *window)}
    graph = Graph(nodes, {"x": draw(0)}, weights, axes={"x": {3: "width"}})
    summary = convert(graph, tmp_path, draw, "--dim", "width=8:32", "--max-error", "0.06")
    assert "conv: dynamic by position" in summary or "conv: blocks" in summary
    assert products(tmp_path) == ["int8"]
    for width in (24, 17):
        assert true_error(graph, tmp_path, draw(99, width)) < 0.06


def test_quiet_places_get_no_bias_correction_from_loud_ones(tmp_path):
    """The inputs have a mean, for whose product a correction would be far above the quiet half."""

    def draw(seed):
        x = np.abs(normal(1, 64, 9, 24, seed=seed))
        x[..., 12:] *= 1000
        return x

    nodes = [node("Conv", ["x", "w"], ["h"]), node("LpNormalization", ["h"], ["y"], axis=1)]
    graph = Graph(nodes, {"x": draw(0)}, {"w": normal(128, 64, 1, 1)})
    convert(graph, tmp_path, draw)
    assert products(tmp_path) == ["int8"]
    assert true_error(graph, tmp_path, draw(99)) < 0.04


@pytest.mark.parametrize("kind", ["linear", "grouped convolution"])
def test_a_layer_that_needs_float_inputs_keeps_int8_weights(tmp_path, kind):
    """Huge inputs that no weight reads spoil the scale of every block."""
    linear = kind == "linear"

    def draw(seed):
        x = normal(*((1, 70, 401) if linear else (1, 128, 9, 9)), seed=seed)
        (x if linear else np.moveaxis(x, 1, -1))[..., ::16] *= 1000
        return x

    if linear:
        w = normal(401, 277)
        w[::16] = 0
        layer = node("MatMul", ["x", "w"], ["y"], name="layer")
    else:
        w = normal(2 * 69, 64, 3, 3)
        w[:, ::16] = 0
        layer = node("Conv", ["x", "w"], ["y"], name="layer", group=2, pads=[1] * 4)
    graph = Graph([layer], {"x": draw(0)}, {"w": w})
    assert "layer: stored" in convert(graph, tmp_path, draw)
    assert products(tmp_path) == ["float32"]
    assert (tmp_path / "model.rtm").stat().st_size < 0.4 * w.nbytes
    assert 0 < true_error(graph, tmp_path, draw(99)) < 0.02

    inputs = {"x": draw(99)}
    [scalar] = programs.run(tmp_path / "model.rtm", inputs, "--isa", "scalar")
    np.testing.assert_array_equal(programs.run(tmp_path / "model.rtm", inputs)[0], scalar)
