"""Conversions with no flags and no data. They are measured on generated inputs, and checked here on
inputs that `convert` never saw."""

import re

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs


def attempt(graph, folder, *flags):
    onnx.save(graph.model(), folder / "model.onnx")
    return programs.attempt("convert", folder / "model.onnx", "-o", folder / "model.rtm", *flags)


def summary_of(graph, folder, *flags):
    return programs.succeeded(attempt(graph, folder, *flags)).stdout


def true_error(graph, folder):
    [expected] = run_onnxruntime(graph.model(), graph.inputs)
    [actual] = programs.run(folder / "model.rtm", graph.inputs)
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


def float_layers(folder):
    operators = programs.inspect(folder / "model.rtm")["operators"]
    return [op["name"] for op in operators if op["multiply_adds"] and op["precision"] != "int8"]


def perceptron(*tail, width=64, output="y", gain=1):
    nodes = [
        node("MatMul", ["x", "a"], ["b"], "first"),
        node("Relu", ["b"], ["c"]),
        node("MatMul", ["c", "d"], ["e" if tail else output], "second"),
        *tail,
    ]
    constants = {"a": normal(64, 64) / 8, "d": gain * normal(64, width) / 8}
    return Graph(nodes, {"x": normal(16, 64, seed=3)}, constants)


def with_outlier(*tail):
    """One hidden channel is far larger than the others, and the next layer hardly reads it."""
    graph = perceptron(*tail)
    graph.constants["a"][:, 5] *= 300
    graph.constants["d"][5] /= 300
    return graph


def test_a_sound_model_is_all_int8(tmp_path):
    result = attempt(perceptron(), tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert float_layers(tmp_path) == []
    assert true_error(perceptron(), tmp_path) < 0.04


def test_the_sensitive_layer_is_found_and_the_same_file_comes_each_time(tmp_path):
    graph = with_outlier()
    assert "second: float" in summary_of(graph, tmp_path)
    assert float_layers(tmp_path) == ["second"]
    assert true_error(graph, tmp_path) < 0.04
    first = (tmp_path / "model.rtm").read_bytes()
    summary_of(graph, tmp_path)
    assert (tmp_path / "model.rtm").read_bytes() == first


def test_a_fixed_mode_is_measured_too(tmp_path):
    result = attempt(with_outlier(), tmp_path, "--quantize", "dynamic")
    assert "warning: output 'y' has an error above the bound" in result.stderr
    assert true_error(with_outlier(), tmp_path) > 0.2


def test_a_tighter_bound_is_met(tmp_path):
    summary_of(perceptron(), tmp_path, "--max-error", "0.01")
    assert true_error(perceptron(), tmp_path) < 0.011


def test_generated_inputs_fix_no_range(tmp_path):
    graph = perceptron()
    graph.inputs["x"] *= 1e4
    summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("joined", [False, True])
def test_sensor_readings_in_their_own_units(tmp_path, folded, joined):
    mean = np.float32([101325, 21, 0.45, 3.3, 900, 0.002, 50, 12])
    deviation = np.float32([800, 5, 0.1, 0.05, 300, 0.001, 0.2, 4])
    weights, last = normal(8, 32) / 3, normal(32, 1) / 4
    if folded:
        nodes = [node("Gemm", ["x", "w", "b"], ["h"])]
        constants = {"w": weights / deviation[:, None], "b": -(mean / deviation) @ weights}
    else:
        nodes = [
            node("Sub", ["x", "mean"], ["centred"]),
            node("Div", ["centred", "deviation"], ["z"]),
            node("MatMul", ["z", "w"], ["h"]),
        ]
        constants = {"mean": mean, "deviation": deviation, "w": weights}
    nodes += [node("Relu", ["h"], ["r"]), node("MatMul", ["r", "last"], ["y"])]
    x = mean + deviation * normal(200, 8)
    inputs = {"x": x}
    if joined:
        inputs = {"pressure": x[:, :1].astype(np.int64), "others": x[:, 1:]}
        widening = node("Cast", ["pressure"], ["p"], to=onnx.TensorProto.FLOAT)
        nodes = [widening, node("Concat", ["p", "others"], ["x"], axis=1), *nodes]
    graph = Graph(nodes, inputs, constants | {"last": last})
    assert "as the first layer suggests" in summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


def test_a_large_offset_is_no_proof_of_the_units(tmp_path):
    # The first layer suggests an input near -10000, but the real one is near 0.
    offset, weights = np.zeros(64, np.float32), normal(64, 64) / 8
    offset[5] = 10000
    weights[5] /= 10000
    nodes = [node("Add", ["x", "offset"], ["z"]), node("MatMul", ["z", "w"], ["y"])]
    graph = Graph(nodes, {"x": normal(16, 64, seed=3)}, {"offset": offset, "w": weights})
    summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


def test_an_output_far_from_zero_is_judged_by_its_deviation(tmp_path):
    graph = with_outlier(node("Add", ["e", "offset"], ["y"]))
    graph.constants["offset"] = np.float32(1e4)
    summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


@pytest.mark.parametrize("shown", [False, True])
def test_a_mask_is_tried_both_ways(tmp_path, shown):
    choices = ["e", "zero"] if shown else ["zero", "e"]
    graph = with_outlier(node("Where", ["mask", *choices], ["y"]))
    graph.constants["zero"] = np.float32(0)
    graph.inputs["mask"] = np.full((16, 1), shown)
    summary_of(graph, tmp_path)
    assert float_layers(tmp_path) == ["second"]


def test_padding_with_a_large_number_spoils_no_other_element(tmp_path):
    nodes = [
        node("Where", ["mask", "x", "filler"], ["a"]),
        node("Conv", ["a", "w"], ["b"]),
        node("Where", ["mask", "b", "zero"], ["y"]),
    ]
    inputs = {"x": normal(1, 64, 32), "mask": np.arange(32).reshape(1, 1, 32) < 24}
    constants = {"filler": np.float32(-1e4), "zero": np.float32(0), "w": normal(64, 64, 1) / 8}
    graph = Graph(nodes, inputs, constants)
    summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


def test_a_length_and_columns_of_categories_get_values_that_fit(tmp_path):
    nodes = [
        node("Split", ["ids"], ["a", "b"], axis=1, num_outputs=2),
        node("Gather", ["large", "a"], ["c"]),
        node("Gather", ["small", "b"], ["d"]),
        node("Sum", ["c", "d", "x"], ["e"]),
        node("GRU", ["e", "w", "r", "", "lengths"], ["y"], hidden_size=32),
    ]
    inputs = {"x": normal(9, 1, 80), "ids": np.ones((9, 2), np.int64), "lengths": np.int32([9])}
    constants = {"large": normal(1000, 80), "small": normal(7, 80)}
    constants |= {"w": normal(1, 96, 80) / 16, "r": normal(1, 96, 32) / 6}
    result = attempt(Graph(nodes, inputs, constants), tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_result_in_16_bit_integers_is_no_sign_of_a_quantized_model(tmp_path):
    graph = perceptron(node("Cast", ["e"], ["y"], to=onnx.TensorProto.INT16), gain=1000)
    summary_of(graph, tmp_path)
    assert float_layers(tmp_path) == []


def test_the_faint_bands_of_a_log_spectrum_are_kept(tmp_path):
    turns = np.outer(np.arange(1, 33), np.arange(128)) * 2 * np.pi / 128
    bank = np.hanning(128) * np.concatenate([np.cos(turns), np.sin(turns)])
    nodes = [
        node("Conv", ["x", "bank"], ["bands"], strides=[32]),
        node("Mul", ["bands", "bands"], ["squares"]),
        node("Conv", ["squares", "pairs"], ["power"]),
        node("Add", ["power", "floor"], ["floored"]),
        node("Log", ["floored"], ["y"]),
    ]
    constants = {
        "bank": bank[:, None].astype(np.float32),
        "pairs": np.tile(np.eye(32, dtype=np.float32), 2)[..., None],
        "floor": np.float32(1e-6),
    }
    sound = 0.5 * np.sin(np.arange(4096, dtype=np.float32) / 3) + 1e-3 * normal(1, 1, 4096)
    graph = Graph(nodes, {"x": sound}, constants)
    assert "generated samples: sound" in summary_of(graph, tmp_path)
    assert true_error(graph, tmp_path) < 0.04


def test_images_and_tokens_are_told_apart(tmp_path):
    nodes = [node("Conv", ["x", "w"], ["y"])]
    image = Graph(nodes, {"x": normal(1, 3, 32, 32)}, {"w": normal(16, 3, 3, 3) / 5})
    assert "generated samples: images (0 to 1" in summary_of(image, tmp_path)

    nodes = [node("Gather", ["table", "ids"], ["x"]), node("MatMul", ["x", "w"], ["y"])]
    constants = {"table": normal(100, 64), "w": normal(64, 48)}
    text = Graph(nodes, {"ids": np.zeros((1, 12), np.int64)}, constants)
    assert "generated samples: random tokens" in summary_of(text, tmp_path)

    floats = {"floats": np.zeros((1, 12), np.float32)}
    nodes = [node("Cast", ["floats"], ["ids"], to=onnx.TensorProto.INT32), *nodes]
    assert "samples: random tokens" in summary_of(Graph(nodes, floats, constants), tmp_path)

    text.constants["w"] = normal(64, 100) / 8
    assert "generated samples: text that the model wrote" in summary_of(text, tmp_path)


@pytest.mark.parametrize(
    ("graph", "figure"),
    [
        (perceptron(), "y: values, relative RMS"),
        (perceptron(width=1, gain=5), "y: values, relative RMS"),
        (perceptron(width=4, gain=5), "y: values, relative RMS"),
        (perceptron(node("Sigmoid", ["e"], ["y"])), "y: values, relative RMS"),
        (perceptron(node("Softmax", ["e"], ["y"])), "y: scores, KL"),
        (perceptron(output="logits"), "logits: scores, KL"),
        (perceptron(node("LpNormalization", ["e"], ["y"])), "y: features, cosine"),
        (perceptron(output="embedding"), "embedding: features, cosine"),
        (perceptron(output="embedding", width=3), "embedding: values, relative RMS"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_kind_of_an_output_follows_the_evidence(tmp_path, graph, figure):
    assert re.search(f"    {figure} .*plain RMS", summary_of(graph, tmp_path))


def test_a_flag_changes_the_kind(tmp_path):
    summary = summary_of(perceptron(), tmp_path, "--output-kind", "y=scores")
    assert re.search(r"y: scores, KL .* \(at most 0.015\), top-1 agreement", summary)
    summary = summary_of(perceptron(), tmp_path, "--output-kind", "y=features")
    assert "(at least 0.9950)" in summary
    assert "name one of y" in attempt(perceptron(), tmp_path, "--output-kind", "z=values").stderr
    assert attempt(perceptron(), tmp_path, "--output-kind", "y=logits").returncode == 2


@pytest.mark.parametrize("function", ["Log", "Relu"])
def test_a_model_that_cannot_be_measured_stays_in_float(tmp_path, function):
    graph = perceptron(node("Sub", ["e", "far"], ["f"]), node(function, ["f"], ["y"]))
    graph.constants["far"] = np.float32(1e8)
    graph.outputs = ["y", "e"]
    result = attempt(graph, tmp_path)
    assert result.returncode == 0
    assert "cannot be measured on generated inputs, so the model stays in float" in result.stderr
    assert float_layers(tmp_path) == ["first", "second"]
