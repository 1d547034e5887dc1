"""Convolutions along a line that stay in float take the Toom-Cook form."""

import numpy as np
import pytest
from checks import assert_same_bits_everywhere
from onnx_graphs import Graph, assert_close, node, normal, run_onnxruntime

from benchmarks import programs

# No layer in int8 is this exact.
STRICT = ("--quantize", "auto", "--max-error", 0.001, "--dim", "length=1:4000")
# The taps and dilation of each residual layer. No tile has as many points as the last has taps.
LAYERS = ((3, 1), (5, 2), (7, 12), (19, 3))


def vocoder(channels=40):
    """A transposed convolution, residual layers after leaky ReLUs, and one channel of sound."""
    constants = {"up": normal(24, channels, 4) / 7, "three": np.float32(3)}
    nodes = [node("ConvTranspose", ["x", "up"], ["y0"], "up", strides=[2], pads=[1, 1])]
    for i, (taps, dilation) in enumerate(LAYERS):
        constants[f"w{i}"] = normal(channels, channels, taps) / (channels * taps) ** 0.5
        constants[f"b{i}"] = normal(channels, seed=i)
        window = {"dilations": [dilation], "pads": [(taps - 2) * dilation, dilation]}
        nodes += [
            node("LeakyRelu", [f"y{i}"], [f"a{i}"], f"leaky{i}", alpha=0.1),
            node("Conv", [f"a{i}", f"w{i}", f"b{i}"], [f"c{i}"], f"conv{i}", **window),
            node("Add", [f"c{i}", f"y{i}"], [f"y{i + 1}"]),
        ]
    constants["slopes"] = normal(channels, 1)
    constants["last"] = normal(16, channels, 7) / 16
    nodes += [
        node("Div", [f"y{len(LAYERS)}", "three"], ["mean"], "mean"),
        node("PRelu", ["mean", "slopes"], ["a"], "prelu"),
        node("Conv", ["a", "last"], ["c"], "last", pads=[3, 3]),
        node("Tanh", ["c"], ["y"]),
    ]
    return Graph(nodes, {"x": normal(2, 24, 333)}, constants, axes={"x": {2: "length"}})


def in_toom_cook_form(operators):
    return {op["name"] for op in operators if op.get("kernel") == "toom-cook"}


def test_float_layers_take_the_form_and_keep_their_results(tmp_path):
    graph = vocoder()
    model = graph.convert(tmp_path, *STRICT)
    operators = programs.inspect(model)["operators"]
    assert in_toom_cook_form(operators) >= {"conv1", "conv2", "conv3", "last"}
    assert not {"leaky1", "leaky2", "leaky3", "mean", "prelu"} & {op["name"] for op in operators}
    for length in (1, 2, 37, 333):
        inputs = {"x": normal(2, 24, length)}
        expected = run_onnxruntime(graph.model(), inputs)
        assert_close(programs.run(model, inputs), expected, tolerance=5e-4)
    assert_same_bits_everywhere(model, graph.inputs)


@pytest.mark.parametrize(
    "flags",
    [
        ("--quantize", "none", *STRICT[4:]),
        ("--quantize", "auto", "--max-error", 1e-6, *STRICT[4:]),
        (*STRICT, "--keep-float", "*"),
    ],
)
def test_whoever_asks_for_float_rounding_gets_the_direct_form(flags):
    assert not in_toom_cook_form(vocoder().operators(*flags))
