"""LSTM, GRU and RNN against ONNX Runtime."""

import numpy as np
import pytest
from onnx_graphs import MICROSOFT, Graph, node, normal, run_onnxruntime

STEPS, BATCH, INPUTS, WIDTH = 5, 3, 6, 19
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]


def layer(kind, *, full=True, **attributes):
    """A full layer has every optional input."""
    count = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[kind] * WIDTH
    inputs = {"x": normal(STEPS, BATCH, INPUTS)}
    constants = {"w": normal(count, rows, INPUTS) / 2, "r": normal(count, rows, WIDTH) / 4}
    names = ["x", "w", "r"]
    if full:
        constants["b"] = normal(count, 2 * rows) / 2
        inputs |= {"lengths": np.int32([5, 2, 0]), "h": normal(count, BATCH, WIDTH)}
        names += ["b", "lengths", "h"]
    if full and kind == "LSTM":
        inputs["c"] = normal(count, BATCH, WIDTH, seed=1)
        constants["p"] = normal(count, 3 * WIDTH)
        names += ["c", "p"]
    outputs = ["y", "y_h", "y_c"] if kind == "LSTM" else ["y", "y_h"]
    return Graph([node(kind, names, outputs, hidden_size=WIDTH, **attributes)], inputs, constants)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("kind", "attributes"), CELLS)
def test_every_input(kind, attributes, direction):
    layer(kind, direction=direction, **attributes).check()


@pytest.mark.parametrize(("kind", "attributes"), CELLS)
def test_clip_at_any_length(kind, attributes):
    graph = layer(kind, full=False, direction="bidirectional", clip=0.7, **attributes)
    graph.axes = {"x": {0: "steps"}}
    graph.check("--dim", "steps=1:9", also=[{"x": normal(n, BATCH, INPUTS)} for n in (1, 9)])


@pytest.mark.parametrize(("kind", "attributes"), CELLS)
def test_int8(kind, attributes):
    graph = layer(kind, direction="bidirectional", **attributes)
    graph.check("--quantize", "dynamic", tolerance=0.06)
    operators = graph.operators("--quantize", "dynamic")
    assert [op["precision"] for op in operators if op["multiply_adds"]] == ["int8"] * 4


@pytest.mark.parametrize("per_channel", [False, True])
def test_an_lstm_that_arrives_quantized(per_channel):
    """ONNX Runtime has one scale for the state of the whole batch, and librt one for each row."""
    graph = layer("LSTM", direction="bidirectional", domain=MICROSOFT)
    graph.nodes[0].op_type = "DynamicQuantizeLSTM"
    for name in "wr":
        weights = graph.constants[name].swapaxes(1, 2)
        largest = np.abs(weights).max(axis=1 if per_channel else (1, 2))
        scale = largest / 63  # With more, the sums of its AVX2 kernels can saturate.
        graph.constants |= {
            name: np.rint(weights / scale.reshape(2, 1, -1)).astype(np.int8),
            f"{name}_scale": scale,
            f"{name}_zero": np.zeros(scale.shape, np.int8),
        }
        graph.nodes[0].input.extend([f"{name}_scale", f"{name}_zero"])
    graph.check(tolerance=0.03)
    assert [op["precision"] for op in graph.operators() if op["multiply_adds"]] == ["int8"] * 4


def test_each_direction_has_its_activation():
    layer("RNN", direction="bidirectional", activations=["Relu", "Tanh"]).check()


def test_batch_first():
    """ONNX Runtime has no such layout, so it runs the usual one."""
    usual = layer("LSTM", direction="bidirectional")
    y, *states = run_onnxruntime(usual.model(), usual.inputs)
    expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    graph = layer("LSTM", direction="bidirectional", layout=1)
    for name in "xhc":
        graph.inputs[name] = graph.inputs[name].swapaxes(0, 1)
    graph.check(reference=lambda *_: expected)


def test_other_activations_are_refused():
    assert "softsign" in layer("GRU", activations=["Sigmoid", "Softsign"]).refusal()


def test_a_length_beyond_the_input_is_an_error():
    graph = layer("GRU")
    graph.inputs["lengths"] = np.int32([1, 6, 1])
    with pytest.raises(RuntimeError, match="length of 6"):
        graph.run()
